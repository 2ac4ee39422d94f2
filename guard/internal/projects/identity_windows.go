package projects

import (
	"os"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/system"
)

func identify(path string) identity {
	details, err := system.Describe(path)
	info, statErr := os.Lstat(path)
	if err != nil || statErr != nil {
		return identity{}
	}
	return newIdentity(details.ID, info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
