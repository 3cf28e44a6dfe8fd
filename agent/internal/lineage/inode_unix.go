//go:build unix

package lineage

import "golang.org/x/sys/unix"

// inode returns a file's number, and when it or its attributes last changed.
func inode(path string) (number uint64, changed int64) {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return 0, 0
	}
	return stat.Ino, stat.Ctim.Nano()
}
