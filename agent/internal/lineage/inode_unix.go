//go:build unix

package lineage

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// inode names a file that never changes. Its time differs even in a copy that has got the same number.
func inode(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Ctim.Nano())
}
