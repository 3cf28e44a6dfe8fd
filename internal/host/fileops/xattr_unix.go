//go:build linux || darwin

package fileops

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The extended attributes in which Linux keeps a file's access list, and the one that a folder hands down.
const (
	accessList  = "system.posix_acl_access"
	defaultList = "system.posix_acl_default"
)

// maxAttribute is the most that an extended attribute, or the list of their names, can hold on Linux.
const maxAttribute = 64 << 10

// copyAttributes gives a file the access lists of another, in place of any that its folder handed down, and those of
// the other extended attributes that the file system and this process's rights allow. The list grants nothing until
// the caller sets the mode that is returned: the given one, or less if the file can have no list.
func copyAttributes(from, to *os.File, mode Mode) (Mode, error) {
	if err := removeLists(to); err != nil {
		return 0, err
	}

	source, target := int(from.Fd()), int(to.Fd())
	size, err := unix.Flistxattr(source, nil)
	if size == 0 && err == nil || unsupported(err) {
		return mode, nil
	}

	buffer := make([]byte, maxAttribute)
	size, err = unix.Flistxattr(source, buffer)
	if err != nil {
		return 0, fmt.Errorf("list the extended attributes: %w", err)
	}

	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		switch name {
		case "", "security.capability", "security.ima", "security.evm": // these vouch for the old content
			continue
		}

		size, err := unix.Fgetxattr(source, name, buffer)
		switch {
		case err == nil && name == accessList:
			mode, err = setAccessList(target, buffer[:size], mode)
		case err == nil:
			err = unix.Fsetxattr(target, name, buffer[:size], 0)
		}

		isFull := errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)
		if err != nil && (name == accessList || isFull) {
			return 0, fmt.Errorf("copy the attribute %s: %w", name, err)
		}
	}
	return mode, nil
}

func removeLists(file *os.File) error {
	if runtime.GOOS != "linux" {
		return nil
	}

	for _, name := range []string{accessList, defaultList} {
		if _, err := unix.Fgetxattr(int(file.Fd()), name, nil); err != nil {
			continue
		}
		if err := unix.Fremovexattr(int(file.Fd()), name); err != nil {
			return fmt.Errorf("remove an inherited access list: %w", err)
		}
	}
	return nil
}

func unsupported(err error) bool { return errors.Is(err, errors.ErrUnsupported) }

// The layout of an access list, and the tags of its entries.
const (
	listHeaderSize = 4
	listEntrySize  = 8

	ownerTag = 0x01
	groupTag = 0x04
	maskTag  = 0x10
	otherTag = 0x20
)

// setAccessList sets a list that grants nothing until the file gets the returned mode.
func setAccessList(fd int, list []byte, mode Mode) (Mode, error) {
	closed := slices.Clone(list)
	for entry := range slices.Chunk(closed[listHeaderSize:], listEntrySize) {
		// The group's and others' mode bits stand for these two.
		if tag := binary.LittleEndian.Uint16(entry); tag == maskTag || tag == otherTag {
			binary.LittleEndian.PutUint16(entry[2:], 0)
		}
	}

	err := unix.Fsetxattr(fd, accessList, closed, 0)
	if unsupported(err) {
		return withoutList(list, mode), nil
	}
	return mode, err
}

// withoutList narrows a mode to what a list allows to every user and group that it names, since without the list any
// of them may count among the group or the others.
func withoutList(list []byte, mode Mode) Mode {
	group, others := Mode(0o7), Mode(0o7)
	for entry := range slices.Chunk(list[listHeaderSize:], listEntrySize) {
		rights := Mode(binary.LittleEndian.Uint16(entry[2:]))
		switch binary.LittleEndian.Uint16(entry) {
		case ownerTag, otherTag:
		case groupTag:
			group &= rights
		default:
			group, others = group&rights, others&rights
		}
	}
	return mode&^0o077 | mode&(group<<3|others)
}

func plainMode(file *os.File, mode Mode) (Mode, error) {
	if runtime.GOOS != "linux" {
		return mode, nil
	}

	list := make([]byte, maxAttribute)
	size, err := unix.Fgetxattr(int(file.Fd()), accessList, list)
	switch {
	case errors.Is(err, unix.ENODATA) || unsupported(err):
		return mode, nil
	case err != nil:
		return 0, fmt.Errorf("read the access list of %s: %w", file.Name(), err)
	}
	return withoutList(list[:size], mode), nil
}
