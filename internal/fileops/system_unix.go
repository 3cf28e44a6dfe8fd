//go:build linux || darwin

package fileops

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxAttribute is the most that an extended attribute, or the list of their names, can hold on Linux.
const maxAttribute = 64 << 10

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

// chmodNoFollow keeps a link, put in the file's place meanwhile, from leading elsewhere.
func chmodNoFollow(path string, mode Mode) error {
	err := unix.Fchmodat(unix.AT_FDCWD, path, mode.Bits(), unix.AT_SYMLINK_NOFOLLOW)
	if info, _ := Look(path); err != nil && !IsLink(info) { // Linux before 6.6 lacks the flag
		return os.Chmod(path, mode.FileMode())
	}
	return os.NewSyscallError("chmod "+path, err)
}

// copyExtendedAttributes copies what the file system and this process's rights allow.
func copyExtendedAttributes(from string, to *os.File) {
	const acl = "system.posix_acl_access"
	_ = unix.Fremovexattr(int(to.Fd()), acl) // one that the folder handed down
	if size, err := unix.Listxattr(from, nil); err != nil || size == 0 {
		return
	}
	buffer := make([]byte, maxAttribute)
	size, err := unix.Listxattr(from, buffer)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		switch name {
		case "", "security.capability", "security.ima", "security.evm": // these vouch for the old content
			continue
		}
		if size, err = unix.Getxattr(from, name, buffer); err != nil {
			continue
		}
		if name == acl {
			closeACL(buffer[:size])
		}
		_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
	}
}

// closeACL clears the entries of an access list that the group's and others'
// mode bits stand for, so that it grants nothing until the mode is set.
func closeACL(list []byte) {
	const headerSize, entrySize, maskTag, otherTag = 4, 8, 0x10, 0x20
	for at := headerSize; at+entrySize <= len(list); at += entrySize {
		if tag := binary.LittleEndian.Uint16(list[at:]); tag == maskTag || tag == otherTag {
			binary.LittleEndian.PutUint16(list[at+2:], 0)
		}
	}
}

// Mknod makes a named pipe or a device.
func Mknod(path string, kind fs.FileMode, major, minor uint32, perms Perms) error {
	err := perms.Check()
	switch {
	case err != nil:
		return err
	case kind == fs.ModeNamedPipe:
		err = unix.Mkfifo(path, 0o600)
	case kind == fs.ModeDevice:
		err = unix.Mknod(path, unix.S_IFBLK|0o600, int(unix.Mkdev(major, minor)))
	case kind == fs.ModeDevice|fs.ModeCharDevice:
		err = unix.Mknod(path, unix.S_IFCHR|0o600, int(unix.Mkdev(major, minor)))
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return fmt.Errorf("make the special file %s: %w", path, err)
	}
	return perms.Apply(path)
}
