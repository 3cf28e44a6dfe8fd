package fileops

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// DetailsOf returns the rest of what the system said of a file.
func DetailsOf(info fs.FileInfo) Details {
	details := Details{Links: 1, RawMode: ModeOf(info.Mode()).Bits()}
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		details.Accessed, details.Changed = time.Unix(0, data.LastAccessTime.Nanoseconds()), time.Unix(0, data.CreationTime.Nanoseconds())
	}
	return details
}

func chmodNoFollow(path string, mode Mode) error { return os.Chmod(path, mode.FileMode()) }

func copyExtendedAttributes(string, *os.File) {}

// Mknod fails: this system has no such files.
func Mknod(path string, _ fs.FileMode, _, _ uint32, _ Perms) error {
	return fmt.Errorf("cannot make the special file %s on Windows", path)
}
