//go:build linux || darwin

package fileops

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// DetailsOf returns the rest of what the system said of a file.
func DetailsOf(info fs.FileInfo) Details {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return Details{}
	}

	device := widen(stat.Rdev)
	details := Details{
		UID: int(stat.Uid), GID: int(stat.Gid), Inode: stat.Ino, Links: widen(stat.Nlink),
		RawMode: uint32(widen(stat.Mode)), Major: unix.Major(device), Minor: unix.Minor(device),
	}

	details.Accessed, details.Changed = timesOf(stat)
	return details
}

// widen takes a field whose width differs between systems.
func widen[N int32 | uint16 | uint32 | uint64](n N) uint64 { return uint64(n) }

// nodeTypes holds the bits by which mknod(2) knows each kind of special file.
var nodeTypes = map[fs.FileMode]uint32{
	fs.ModeNamedPipe:                  unix.S_IFIFO,
	fs.ModeDevice:                     unix.S_IFBLK,
	fs.ModeDevice | fs.ModeCharDevice: unix.S_IFCHR,
	fs.ModeSocket:                     unix.S_IFSOCK,
}

func (p *place) makeNode(kind fs.FileMode, major, minor uint32, perms Perms) error {
	const step = "make the special file"
	if err := cmp.Or(perms.Check(), p.requireFolder(step)); err != nil {
		return err
	}

	bits, ok := nodeTypes[kind]
	if !ok {
		return p.fail(step, errors.ErrUnsupported)
	}
	if err := p.folder.mknod(p.name, bits, int(unix.Mkdev(major, minor))); err != nil {
		return p.fail(step, err)
	}

	made, err := p.folder.placeOf(p.name)
	if err != nil {
		return err
	}
	if made.info == nil || made.info.Mode().Type() != kind {
		return p.fail(step, errSwapped)
	}
	return made.setPerms(perms)
}
