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
		details.Accessed = time.Unix(0, data.LastAccessTime.Nanoseconds())
		details.Changed = time.Unix(0, data.CreationTime.Nanoseconds()) // as Python's ctime is on Windows
	}
	return details
}

// copyAttributes has nothing to add to what package winacl copies.
func copyAttributes(_, _ *os.File, mode Mode) (Mode, error) { return mode, nil }

func removeLists(*os.File) error { return nil }

func plainMode(_ *os.File, mode Mode) (Mode, error) { return mode, nil }

func (p *place) makeNode(fs.FileMode, uint32, uint32, Perms) error {
	return fmt.Errorf("cannot make the special file %s on Windows", p.path())
}
