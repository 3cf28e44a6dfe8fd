package accounts

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// Lock, in front of a hash, keeps the password from being used. Alone, it is the hash of a new user.
	Lock = "!"

	unset         = -1
	secondsPerDay = 24 * 60 * 60
)

// Age is one of the counts of days in a shadow entry.
type Age struct {
	// Key is its name in shadow.info, and Param in the functions that set it.
	Key, Param string
	index      int
	flag       string
}

// Ages lists the counts, in the entry's order.
var Ages = [...]Age{
	{"lstchg", "date", 2, "-d"}, {"min", "mindays", 3, "-m"}, {"max", "maxdays", 4, "-M"},
	{"warn", "warndays", 5, "-W"}, {"inact", "inactdays", 6, "-I"}, {"expire", "expire", 7, "-E"},
}

// Parse reads a number of days, -1 for none, or a date where the Age is one.
func (a Age) Parse(text string) (int, error) {
	if days, err := strconv.Atoi(text); err == nil && days >= unset {
		return days, nil
	}
	if a.Param != "date" && a.Param != "expire" {
		return 0, function.BadArgument("%s must be a number of days, or -1", a.Param)
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil || date.Unix() < 0 {
		return 0, function.BadArgument("%s must be YYYY-MM-DD, a number of days since 1970, or -1", a.Param)
	}
	return int(date.Unix() / secondsPerDay), nil
}

// Shadow is a user's password and its ageing.
type Shadow struct {
	Name, Hash string
	// Days holds a count for each of Ages.
	Days [len(Ages)]int
}

// Shadow returns a user's entry, or nil.
func (s System) Shadow(name string) (*Shadow, error) {
	entry, err := passwd.Shadows.Lookup(s.ctx, s.root, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if entry == nil {
		return nil, err
	}
	shadow := &Shadow{Name: entry[0], Hash: entry[1]}
	for i, age := range Ages {
		if shadow.Days[i], err = strconv.Atoi(entry[age.index]); err != nil {
			shadow.Days[i] = unset
		}
	}
	return shadow, nil
}

// ExistingShadow is Shadow for an entry that must exist.
func (s System) ExistingShadow(name string) (*Shadow, error) {
	shadow, err := s.Shadow(name)
	if shadow == nil && err == nil {
		err = refusef("user '%s' is not in %s", name, passwd.Shadows.Path(s.root))
	}
	return shadow, err
}

// Describe returns what shadow.info does, in which all is empty for nil.
func (s *Shadow) Describe() *value.Dict {
	described := value.NewDict().Set("name", value.Str("")).Set("passwd", value.Str(""))
	if s != nil {
		described.Set("name", value.Str(s.Name)).Set("passwd", value.Str(s.Hash))
	}
	for i, age := range Ages {
		if described.Set(age.Key, value.Str("")); s != nil {
			described.Set(age.Key, value.Int(s.Days[i]))
		}
	}
	return described
}

// SetAge changes one count of days.
func (s System) SetAge(name string, age Age, days int) error {
	if _, err := s.ExistingShadow(name); err != nil {
		return err
	}

	text := strconv.Itoa(days)
	if days == unset && !hasShadowUtils() {
		text = ""
	}
	return s.set(name, field{passwd.Shadows, age.index, "chage", age.flag}, text)
}

// SetHash gives a user a password hash, and dates it today. An empty one needs no password to log in.
func (s System) SetHash(name, hash string) error {
	if err := CheckField("a password hash", hash); err != nil {
		return err
	}
	if _, err := s.ExistingUser(name); err != nil {
		return err
	}
	if !hasShadowUtils() {
		return s.editEntry(passwd.Shadows, name, func(entry []string) {
			entry[1], entry[2] = hash, strconv.FormatInt(time.Now().Unix()/secondsPerDay, 10)
		})
	}

	if err := s.feed(name+":"+hash+"\n", "chpasswd", "-e"); err != nil {
		return err
	}
	return s.confirmHash(name, hash)
}

// confirmHash looks in passwd for a user who has no shadow entry.
func (s System) confirmHash(name, hash string) error {
	shadow, err := s.Shadow(name)
	if err != nil {
		return err
	}

	list := passwd.Shadows
	if shadow == nil {
		list = passwd.Users
	}
	return s.confirm(list, name, func(entry []string) bool { return entry[1] == hash })
}

// WithLock returns a hash locked or unlocked. It never unlocks one to nothing, which would let anyone in.
func WithLock(hash string, locked bool) (string, error) {
	if strings.HasPrefix(hash, Lock) == locked {
		return hash, nil
	} else if locked {
		return Lock + hash, nil
	}
	if hash = strings.TrimLeft(hash, Lock); hash == "" {
		return "", refusef("unlocking would leave the account without a password; set one first")
	}
	return hash, nil
}

// SetLock locks or unlocks a user's password, and keeps its date.
func (s System) SetLock(name string, locked bool) error {
	shadow, err := s.ExistingShadow(name)
	if err != nil {
		return err
	}
	hash, err := WithLock(shadow.Hash, locked)
	switch {
	case err != nil || hash == shadow.Hash:
		return err
	case !hasShadowUtils():
		return s.editEntry(passwd.Shadows, name, func(entry []string) { entry[1] = hash })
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
