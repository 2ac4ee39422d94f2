package system

import (
	"errors"
	"io/fs"
	"runtime"
	"syscall"
)

// invalidName is Windows' answer for a name that no file can have, such as a glob that matched nothing.
const invalidName = syscall.Errno(123)

// IsMissing reports whether an error says that there is no file at a path.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || runtime.GOOS == "windows" && errors.Is(err, invalidName)
}
