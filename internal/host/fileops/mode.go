package fileops

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Mode is a file's Unix permission bits. The zero Mode asks for none in particular.
type Mode uint32

const (
	setuid Mode = 0o4000
	setgid Mode = 0o2000
	sticky Mode = 0o1000

	// modeGiven tells the mode 0000 from the zero Mode.
	modeGiven Mode = 1 << 16
)

var specialBits = [...]struct {
	unix Mode
	mode fs.FileMode
}{{setuid, fs.ModeSetuid}, {setgid, fs.ModeSetgid}, {sticky, fs.ModeSticky}}

// UnixMode returns the Mode with the given bits.
func UnixMode(bits uint32) Mode { return Mode(bits&0o7777) | modeGiven }

// ModeOf returns the permission bits of mode.
func ModeOf(mode fs.FileMode) Mode {
	m := UnixMode(uint32(mode.Perm()))
	for _, bit := range specialBits {
		if mode&bit.mode != 0 {
			m |= bit.unix
		}
	}
	return m
}

// ParseMode reads digits as octal, whether they come as text or as a number. None is the zero Mode.
func ParseMode(v value.Value) (Mode, error) {
	text := strings.Trim(value.Text(v), `"'`)
	if value.IsNone(v) || text == "" {
		return 0, nil
	}

	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	if err != nil {
		return 0, errors.New("a mode must be up to four octal digits, such as 644 or '0755'")
	}
	return UnixMode(uint32(bits)), nil
}

// Bits returns the mode as chmod(2) takes it.
func (m Mode) Bits() uint32 { return uint32(m &^ modeGiven) }

// FileMode returns the mode as package os takes it.
func (m Mode) FileMode() fs.FileMode {
	mode := fs.FileMode(m) & fs.ModePerm
	for _, bit := range specialBits {
		if m&bit.unix != 0 {
			mode |= bit.mode
		}
	}
	return mode
}

// String returns four octal digits.
func (m Mode) String() string { return fmt.Sprintf("%04o", m.Bits()) }

// ForFolder returns the mode of a folder that holds files of mode m: whoever has any access may enter it.
func (m Mode) ForFolder() Mode {
	m &^= setuid | setgid | sticky
	for shift := 0; shift < 9; shift += 3 {
		if m>>shift&7 != 0 {
			m |= 1 << shift
		}
	}
	return m
}
