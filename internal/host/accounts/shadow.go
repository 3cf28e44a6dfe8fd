package accounts

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/passwd"
)

const (
	// Lock, in front of a hash, keeps the password from being used. Alone, it is the hash of a new user.
	Lock = "!"
	// Unset stands for a count of days that an entry lacks.
	Unset = -1
)

// Age is one of the counts of days in a shadow entry.
type Age int

// The counts, in the entry's order. LastChange and Expiry are dates, as [DayOf] gives them.
const (
	LastChange Age = iota
	MinDays
	MaxDays
	WarnDays
	InactiveDays
	Expiry
)

// chageFlags holds the flag that sets each Age.
var chageFlags = [...]string{"-d", "-m", "-M", "-W", "-I", "-E"}

// DayOf returns the number of days from 1970 to a time.
func DayOf(t time.Time) int { return int(t.Unix() / (24 * 60 * 60)) }

// Shadow is a user's password and its ageing.
type Shadow struct {
	Name, Hash string
	// Days holds a count for each Age.
	Days [len(chageFlags)]int
}

// Shadow returns a user's entry, or nil.
func (s System) Shadow(name string) (*Shadow, error) {
	entry, err := passwd.Shadows.Lookup(s.ctx, s.root, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil || entry == nil {
		return nil, err
	}

	shadow := &Shadow{Name: entry[nameField], Hash: entry[hashField]}
	for i := range shadow.Days {
		days, err := strconv.Atoi(entry[lastChangeField+i])
		if err != nil {
			days = Unset
		}
		shadow.Days[i] = days
	}
	return shadow, nil
}

// ExistingShadow is Shadow for an entry that must exist.
func (s System) ExistingShadow(name string) (*Shadow, error) {
	shadow, err := s.Shadow(name)
	if err == nil && shadow == nil {
		return nil, refusef("user '%s' is not in %s", name, passwd.Shadows.Path(s.root))
	}
	return shadow, err
}

// SetAge changes one count of days.
func (s System) SetAge(name string, age Age, days int) error {
	if _, err := s.ExistingShadow(name); err != nil {
		return err
	}

	// chage takes -1 for what the file has as an empty field.
	text := strconv.Itoa(days)
	if days == Unset && !s.hasShadowUtils() {
		text = ""
	}
	return s.set(name, field{passwd.Shadows, lastChangeField + int(age), "chage", chageFlags[age]}, text)
}

// SetHash gives a user a password hash, and dates it today. An empty one needs no password to log in.
func (s System) SetHash(name, hash string) error {
	if err := CheckField("a password hash", hash); err != nil {
		return err
	}
	if _, err := s.ExistingUser(name); err != nil {
		return err
	}

	if !s.hasShadowUtils() {
		return s.editEntry(passwd.Shadows, name, func(entry []string) {
			entry[hashField] = hash
			entry[lastChangeField] = strconv.Itoa(DayOf(time.Now()))
		})
	}

	if err := s.runWithInput(name+":"+hash+"\n", "chpasswd", "-e"); err != nil {
		return err
	}
	return s.confirmHash(name, hash)
}

// confirmHash fails unless a user has a hash. It looks in passwd for a user who has no shadow entry.
func (s System) confirmHash(name, hash string) error {
	shadow, err := s.Shadow(name)
	if err != nil {
		return err
	}

	list := passwd.Shadows
	if shadow == nil {
		list = passwd.Users
	}
	return s.confirm(list, name, func(entry []string) bool { return entry[hashField] == hash })
}

// WithLock returns a hash locked or unlocked. It never unlocks one to nothing, which would let anyone in.
func WithLock(hash string, locked bool) (string, error) {
	switch {
	case strings.HasPrefix(hash, Lock) == locked:
		return hash, nil
	case locked:
		return Lock + hash, nil
	case Unlocked(hash) == "":
		return "", refusef("unlocking would leave the account without a password; set one first")
	}
	return Unlocked(hash), nil
}

// Unlocked returns a hash without the marks that lock it.
func Unlocked(hash string) string { return strings.TrimLeft(hash, Lock) }

// SetLock locks or unlocks a user's password, and keeps its date.
func (s System) SetLock(name string, locked bool) error {
	shadow, err := s.ExistingShadow(name)
	if err != nil {
		return err
	}
	hash, err := WithLock(shadow.Hash, locked)
	if err != nil || hash == shadow.Hash {
		return err
	}

	if !s.hasShadowUtils() {
		return s.editEntry(passwd.Shadows, name, func(entry []string) { entry[hashField] = hash })
	}

	// usermod takes off one mark at a time, and Red Hat's passwd puts on two.
	flag, times := "-U", len(shadow.Hash)-len(hash)
	if locked {
		flag, times = "-L", 1
	}
	for range times {
		if err := s.run("usermod", name, flag); err != nil {
			return err
		}
	}
	return s.confirmHash(name, hash)
}
