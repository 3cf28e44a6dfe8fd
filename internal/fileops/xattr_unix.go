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
	source, target := int(from.Fd()), int(to.Fd())
	if runtime.GOOS == "linux" {
		for _, name := range []string{accessList, defaultList} {
			if _, err := unix.Fgetxattr(target, name, nil); err != nil {
				continue
			}
			if err := unix.Fremovexattr(target, name); err != nil {
				return 0, fmt.Errorf("remove an inherited access list: %w", err)
			}
		}
	}

	size, err := unix.Flistxattr(source, nil)
	if size == 0 && err == nil || unsupported(err) {
		return mode, nil
	}
	buffer := make([]byte, maxAttribute)
	if size, err = unix.Flistxattr(source, buffer); err != nil {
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
		if err != nil && (name == accessList || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)) {
			return 0, fmt.Errorf("copy the attribute %s: %w", name, err)
		}
	}
	return mode, nil
}

func unsupported(err error) bool { return errors.Is(err, errors.ErrUnsupported) }

// The layout of an access list, and the tags of its entries.
const (
	listHeaderSize = 4
	listEntrySize  = 8

	ownerTag = 0x01
	maskTag  = 0x10
	otherTag = 0x20
)

func setAccessList(fd int, list []byte, mode Mode) (Mode, error) {
	// least is what the list allows to each user and group that it names.
	least := Mode(0o7)
	for entry := range slices.Chunk(list[listHeaderSize:], listEntrySize) {
		tag, rights := binary.LittleEndian.Uint16(entry), entry[2:]
		if tag != ownerTag && tag != otherTag {
			least &= Mode(binary.LittleEndian.Uint16(rights))
		}
		if tag == maskTag || tag == otherTag { // the group's and others' mode bits stand for these
			binary.LittleEndian.PutUint16(rights, 0)
		}
	}

	err := unix.Fsetxattr(fd, accessList, list, 0)
	if unsupported(err) {
		return mode&^0o077 | mode&(least<<3|least), nil
	}
	return mode, err
}
