package fileops

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func timesOf(stat *syscall.Stat_t) (accessed, changed time.Time) {
	return time.Unix(stat.Atim.Unix()), time.Unix(stat.Ctim.Unix())
}

// attrLetters are the letters of chattr(1) in the order of lsattr(1), and attrBits their flags.
const attrLetters = "suSDiadAcjtTeCP"

var attrBits = [len(attrLetters)]uint32{
	0x1, 0x2, 0x8, 0x10000, immutableBit, 0x20, 0x40, 0x80, 0x4, 0x4000, 0x8000, 0x20000, 0x80000, 0x800000, 0x20000000,
}

const immutableBit = 0x10

// withFlags passes use an open file and its attribute flags.
func withFlags(path string, use func(fd int, flags uint32) error) error {
	if info, err := Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return fmt.Errorf("%s has no attributes: it is neither a regular file nor a folder", path)
	}

	file, err := Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	flags, err := unix.IoctlGetUint32(int(file.Fd()), unix.FS_IOC_GETFLAGS)
	if err == nil {
		err = use(int(file.Fd()), flags)
	}
	if err != nil {
		return fmt.Errorf("the attributes of %s: %w", path, err)
	}
	return nil
}

// Attrs returns the letters of the attributes that lsattr(1) would show.
func Attrs(path string) (letters string, err error) {
	err = withFlags(path, func(_ int, flags uint32) error {
		for i, bit := range attrBits {
			if flags&bit != 0 {
				letters += attrLetters[i : i+1]
			}
		}
		return nil
	})
	return letters, err
}

// Unlocked lifts the attributes immutable and append-only while change runs, and then sets them again on whatever file
// has that name.
func Unlocked(path string, change func() error) error {
	had, err := Attrs(path)
	if err != nil {
		return err
	}

	locks := strings.Map(func(letter rune) rune {
		if letter == 'i' || letter == 'a' {
			return letter
		}
		return -1
	}, had)
	if locks == "" {
		return change()
	}

	if err := ChangeAttrs(path, locks, ""); err != nil {
		return err
	}
	err = change()
	return errors.Join(err, ChangeAttrs(path, "", locks))
}

// ChangeAttrs removes and then adds attributes, by their letters.
func ChangeAttrs(path, remove, add string) error {
	return withFlags(path, func(fd int, had uint32) error {
		removed, err := attrFlags(remove)
		if err != nil {
			return err
		}
		added, err := attrFlags(add)
		if err != nil {
			return err
		}

		wanted := had&^removed | added
		set := func(flags uint32) error { return unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags)) }
		staysImmutable := had&wanted&immutableBit != 0
		if !staysImmutable || wanted == had {
			return set(wanted)
		}

		// While a file is immutable, ext4 lets no other attribute change.
		if err := set(had &^ immutableBit); err != nil {
			return err
		}
		if err := set(wanted); err != nil {
			return errors.Join(err, set(had))
		}
		return nil
	})
}

func attrFlags(letters string) (uint32, error) {
	var flags uint32
	for _, letter := range letters {
		i := strings.IndexRune(attrLetters, letter)
		if i < 0 {
			return 0, fmt.Errorf("%q is not one of %s", letter, attrLetters)
		}
		flags |= attrBits[i]
	}
	return flags, nil
}
