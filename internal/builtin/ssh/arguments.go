package ssh

import (
	"cmp"
	"fmt"
	"hash"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/hashes"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// badArgument blames an error of package sshkeys on the call's arguments. nil stays nil.
func badArgument(err error) error {
	if err == nil {
		return nil
	}
	return &function.ArgumentError{Reason: err.Error()}
}

type hashArgs struct {
	HashType string `arg:"fingerprint_hash_type=None" doc:"the hash for fingerprints, in place of sha256"`
}

func (args hashArgs) hasher() (hash.Hash, error) {
	start, err := hashes.Lookup(strings.ToLower(cmp.Or(args.HashType, "sha256")))
	if err != nil {
		return nil, err
	}
	return start(), nil
}

// unusedHashArgs serve Salt's own way of comparing keys.
type unusedHashArgs struct {
	FingerprintHashType function.NoEffect `arg:"fingerprint_hash_type=None" doc:"keys are compared whole"`
}

type userArgs struct {
	User string `arg:"user" doc:"whose authorized keys they are"`
}

type configArgs struct {
	Config string `arg:"config=.ssh/authorized_keys" doc:"the file, from the home unless absolute; may hold %u and %h"`
}

// read returns a user's file of authorized keys, and the keys in it.
func (args configArgs) read(c *function.Call, user *accounts.User) (sshkeys.Authorized, []sshkeys.Grant, error) {
	file, err := sshkeys.AuthorizedOf(user, args.Config, c.LockDir())
	if err != nil {
		return file, nil, badArgument(err)
	}

	grants, err := file.Grants()
	return file, grants, err
}

// readFor is read for the user with a name, who must exist.
func (args configArgs) readFor(c *function.Call, name string) (sshkeys.Authorized, []sshkeys.Grant, error) {
	user, err := account.Machine(c).ExistingUser(name)
	if err != nil {
		return sshkeys.Authorized{}, nil, err
	}
	return args.read(c, user)
}

// usersOf returns those of the users who exist or, for no names, all.
func usersOf(c *function.Call, names []string) ([]*accounts.User, error) {
	system := account.Machine(c)
	if len(names) == 0 {
		return system.Users()
	}

	var users []*accounts.User
	for _, name := range names {
		user, err := system.User(name)
		if err != nil {
			return nil, err
		}
		if user != nil {
			users = append(users, user)
		}
	}
	return users, nil
}

// fetchGrants returns the keys in a source, of which there must be at least one.
func fetchGrants(c *function.Call, source, saltenv string) ([]sshkeys.Grant, error) {
	found, err := fetch.Get(c, fetch.Request{URL: source, Saltenv: saltenv})
	if err != nil {
		return nil, err
	}
	data, err := found.Bytes()
	if err != nil {
		return nil, err
	}

	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Redact(source), err)
	}
	grants, err := sshkeys.ParseList(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Redact(source), err)
	}
	if len(grants) == 0 {
		return nil, fmt.Errorf("%s holds no keys", fetch.Redact(source))
	}
	return grants, nil
}
