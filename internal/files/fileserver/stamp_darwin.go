package fileserver

import (
	"io/fs"
	"syscall"
)

const openWithoutWaiting = syscall.O_NONBLOCK

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if system, ok := info.Sys().(*syscall.Stat_t); ok {
		s.Changed, s.Inode = system.Ctimespec.Nano(), system.Ino
	}
	return s
}
