package user

import (
	"strings"

	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/lang/value"
)

const redacted = value.Str("XXX-REDACTED-XXX")

// concernsShadow is false for most states, which then also work for users from a directory service.
func (w *wish) concernsShadow() bool {
	return w.Str("password") != "" || w.Bool("empty_password") || w.Has("password_lock") || len(w.days) > 0
}

// shadowSteps returns the changes to an existing user's password and its ageing.
func (w *wish) shadowSteps() (steps []step, err error) {
	if !w.concernsShadow() {
		return nil, nil
	}
	system, name := w.system, w.user.Name
	shadow, err := system.ExistingShadow(name)
	if err != nil {
		return nil, err
	}
	hash, err := w.wantedHash(shadow.Hash)
	if err != nil {
		return nil, err
	}
	redated := false
	switch locked := w.Bool("password_lock"); {
	case hash == shadow.Hash:
	case hash == "":
		redated, steps = true, []step{{"password", value.Str(""), func() error { return system.SetHash(name, "") }}}
	case w.Has("password_lock") && unlocked(hash) == unlocked(shadow.Hash):
		steps = []step{{"password_lock", value.Bool(locked), func() error { return system.SetLock(name, locked) }}}
	default:
		redated, steps = true, []step{{"password", redacted, func() error { return system.SetHash(name, hash) }}}
	}
	for i, age := range accounts.Ages {
		if days, given := w.days[i]; given && (days != shadow.Days[i] || redated && age.Param == "date") {
			steps = append(steps, step{age.Param, value.Int(days), func() error { return system.SetAge(name, age, days) }})
		}
	}
	return steps, nil
}

func unlocked(hash string) string { return strings.TrimLeft(hash, accounts.Lock) }

// wantedHash returns what should stand in place of the current hash.
func (w *wish) wantedHash(current string) (hash string, err error) {
	hash = current
	neverSet := current != "" && unlocked(current) == ""
	switch password := w.Str("password"); {
	case w.Bool("empty_password"):
		hash = ""
	case password == "" || !w.Bool("enforce_password") && !neverSet:
	case w.Bool("hash_password"):
		hash, err = w.hashOf(password, unlocked(current))
	default:
		hash, err = password, accounts.CheckField("password", password)
	}
	if err != nil || !w.Has("password_lock") {
		return hash, err
	}
	if w.Bool("password_lock") && unlocked(hash) == unlocked(current) && strings.HasPrefix(current, accounts.Lock) {
		return current, nil
	}
	return accounts.WithLock(hash, w.Bool("password_lock"))
}

// hashOf returns the current hash if it is the password's, and else a new one.
func (w *wish) hashOf(password, current string) (string, error) {
	generate := func(args ...value.Value) (string, error) {
		hash, err := w.Invoke("shadow.gen_password", append([]value.Value{value.Str(password)}, args...), nil)
		if err != nil {
			return "", err
		}
		return value.Text(hash), nil
	}
	if parts := strings.Split(current, "$"); len(parts) >= 4 {
		if algorithm, known := map[string]string{"1": "md5", "5": "sha256", "6": "sha512"}[parts[1]]; known {
			salt := strings.Join(parts[2:len(parts)-1], "$")
			if hash, err := generate(value.Str(salt), value.Str(algorithm)); err == nil && hash == current {
				return current, nil
			}
		}
	}
	return generate()
}
