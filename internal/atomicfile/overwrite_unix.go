//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(file *os.File, from fs.FileInfo) error {
	if owner, ok := from.Sys().(*syscall.Stat_t); ok {
		return file.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}
