package system

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// Symlink makes a junction for a folder on a drive, as package managers do, since anyone may. Other links take
// Developer Mode or an administrator.
func Symlink(folder *os.Root, target, name string) error {
	target = filepath.FromSlash(target)
	info, err := os.Stat(target)
	isOnDrive := filepath.IsAbs(target) && !strings.HasPrefix(target, `\\`)
	if isOnDrive && err == nil && info.IsDir() {
		return junction(folder, target, name)
	}
	err = folder.Symlink(target, name)
	switch {
	case !errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD):
		return err
	case isOnDrive && info == nil: // without the privilege, the link that was saved must have been a junction
		return junction(folder, target, name)
	}
	return fmt.Errorf("%w (to make symlinks, turn on Developer Mode in Windows' settings)", err)
}

func junction(folder *os.Root, target, name string) error {
	if err := folder.Mkdir(name, 0o777); err != nil {
		return err
	}
	link, err := create(filepath.Join(folder.Name(), name), windows.GENERIC_WRITE, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT)
	if err == nil {
		data := mountPoint(target)
		err = windows.DeviceIoControl(windows.Handle(link.Fd()), windows.FSCTL_SET_REPARSE_POINT,
			&data[0], uint32(len(data)), nil, 0, new(uint32), nil)
		link.Close()
	}
	if err != nil {
		_ = folder.Remove(name)
		return &os.LinkError{Op: "junction", Old: target, New: name, Err: err}
	}
	return nil
}

// mountPoint encodes a REPARSE_DATA_BUFFER, which names the target twice: for the kernel, and for display.
func mountPoint(target string) []byte {
	const kernelPrefix = `\??\`
	names := utf16.Encode([]rune(kernelPrefix + target + "\x00" + target + "\x00"))
	shown := uint16(2 * len(utf16.Encode([]rune(target))))
	kernel := shown + uint16(2*len(kernelPrefix))
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	// The length of what follows the first two fields, a reserved field, and each name's offset and length.
	for _, field := range append([]uint16{uint16(8 + 2*len(names)), 0, 0, kernel, kernel + 2, shown}, names...) {
		data = binary.LittleEndian.AppendUint16(data, field)
	}
	return data
}
