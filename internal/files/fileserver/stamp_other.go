//go:build !linux && !darwin

package fileserver

import (
	"io/fs"
	"syscall"
)

const openWithoutWaiting = syscall.O_NONBLOCK

func stampOf(info fs.FileInfo) stamp {
	modified := info.ModTime().UnixNano()
	return stamp{Size: info.Size(), Modified: modified, Changed: modified}
}
