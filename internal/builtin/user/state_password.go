package user

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/lang/value"
)

const redacted = value.Str("XXX-REDACTED-XXX")

// concernsShadow is false for most states, which then also work for users from a directory service.
func (g *goal) concernsShadow() bool {
	return g.args.Password != "" || g.args.EmptyPassword || g.args.PasswordLock.Set || len(g.ages) > 0
}

// refuseShadowOverride keeps the state from going round a site's own shadow module, through which Salt's would work.
func (g *goal) refuseShadowOverride() error {
	if !g.concernsShadow() {
		return nil
	}
	if by := g.call.Env.Functions.Override("shadow"); by != "" {
		return fmt.Errorf("%s replaces the built-in module shadow, and this state cannot set a password or its ageing "+
			"through it. Rename that module, or give the site a state module of its own too", by)
	}
	return nil
}

// shadowSteps returns the changes to an existing user's password and its ageing.
func (g *goal) shadowSteps() ([]step, error) {
	if !g.concernsShadow() {
		return nil, nil
	}
	system, name, lock := g.system, g.user.Name, g.args.PasswordLock
	shadow, err := system.ExistingShadow(name)
	if err != nil {
		return nil, err
	}
	hash, err := g.wantedHash(shadow.Hash)
	if err != nil {
		return nil, err
	}

	var steps []step
	setHash := func() error { return system.SetHash(name, hash) }
	switch {
	case hash == shadow.Hash:
	case hash == "":
		steps = []step{{"password", value.Str(""), setHash}}
	case lock.Set && accounts.Unlocked(hash) == accounts.Unlocked(shadow.Hash):
		steps = []step{{"password_lock", value.Bool(lock.Value), func() error { return system.SetLock(name, lock.Value) }}}
	default:
		steps = []step{{"password", redacted, setHash}}
	}

	// A new hash is dated today, so a date that was asked for must be set again.
	redated := len(steps) > 0 && steps[0].key == "password"
	for _, wanted := range g.ages {
		if wanted.days != shadow.Days[wanted.age] || redated && wanted.age == accounts.LastChange {
			apply := func() error { return system.SetAge(name, wanted.age, wanted.days) }
			steps = append(steps, step{account.AgeArgument(wanted.age), value.Int(wanted.days), apply})
		}
	}
	return steps, nil
}

// wantedHash returns what should stand in place of the current hash, locked or unlocked as asked.
func (g *goal) wantedHash(current string) (string, error) {
	hash, err := g.passwordHash(current)
	lock := g.args.PasswordLock
	if err != nil || !lock.Set {
		return hash, err
	}

	// A hash that is locked already keeps its marks, however many there are.
	isLocked := strings.HasPrefix(current, accounts.Lock)
	if lock.Value && isLocked && accounts.Unlocked(hash) == accounts.Unlocked(current) {
		return current, nil
	}
	return accounts.WithLock(hash, lock.Value)
}

// passwordHash is wantedHash without regard to password_lock.
func (g *goal) passwordHash(current string) (string, error) {
	password := g.args.Password
	neverSet := current != "" && accounts.Unlocked(current) == ""
	switch {
	case g.args.EmptyPassword:
		return "", nil
	case password == "" || !g.args.EnforcePassword && !neverSet:
		return current, nil
	case g.args.HashPassword:
		return g.hashOf(password, accounts.Unlocked(current))
	}
	return password, account.AsArgumentError(accounts.CheckField("password", password))
}

// algorithms maps the id that starts a hash to the name that shadow.gen_password takes.
var algorithms = map[string]string{"1": "md5", "5": "sha256", "6": "sha512"}

// hashOf returns the current hash if it is the password's, and else a new one.
func (g *goal) hashOf(password, current string) (string, error) {
	// A hash reads $id$salt$digest, and its salt may hold further dollar signs.
	if parts := strings.Split(current, "$"); len(parts) >= 4 && algorithms[parts[1]] != "" {
		salt := strings.Join(parts[2:len(parts)-1], "$")
		again, err := g.generate(password, salt, algorithms[parts[1]])
		if err == nil && again == current {
			return current, nil
		}
	}
	return g.generate(password)
}

func (g *goal) generate(args ...string) (string, error) {
	hash, err := g.call.Invoke("shadow.gen_password", value.StrList(args).Items, nil)
	if err != nil {
		return "", err
	}
	return value.Text(hash), nil
}
