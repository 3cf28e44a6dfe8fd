package ssh

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/accounts"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
)

// usersOf returns those of the users who exist or, for no names, all.
func usersOf(c *function.Call, names []value.Value) (users []*accounts.User, err error) {
	if len(names) == 0 {
		return accounts.Of(c).Users()
	}
	for _, name := range names {
		if user, err := accounts.Of(c).User(value.Text(name)); err != nil {
			return nil, err
		} else if user != nil {
			users = append(users, user)
		}
	}
	return users, nil
}

func authKeys(c *function.Call) (value.Value, error) {
	names, many := value.Sequence(c.Value("user"))
	one := !many && value.Truth(c.Value("user"))
	if one {
		names = []value.Value{c.Value("user")}
	}
	users, err := usersOf(c, names)
	byUser := value.NewDict()
	for _, user := range users {
		file, err := sshkeys.AuthorizedOf(user, c.Str("config"))
		if err != nil {
			return value.None, err
		} else if !fileops.IsFile(file.Path) {
			continue
		}
		keys, err := describeKeys(file, c.Str("fingerprint_hash_type"))
		if one || err != nil {
			return keys, err
		}
		byUser.Set(user.Name, keys)
	}
	return byUser, err
}

func describeKeys(file sshkeys.Authorized, hashType string) (*value.Dict, error) {
	grants, err := file.Grants()
	keys := value.NewDict()
	for _, grant := range grants {
		fingerprint, badHash := grant.Fingerprint(hashType)
		err = cmp.Or(err, badHash)
		keys.Set(grant.Data, value.NewDict().Set("enc", value.Str(grant.Type)).Set("comment", value.Str(grant.Comment)).
			Set("options", value.StrList(grant.Options)).Set("fingerprint", value.Str(fingerprint)))
	}
	return keys, err
}

// request holds the keys that a call names, and what the user's file needs to hold each.
type request struct {
	file     sshkeys.Authorized
	grants   []sshkeys.Grant
	statuses []sshkeys.Status
}

func requestOf(c *function.Call) (r request, err error) {
	switch {
	case c.Declares("source"):
		r.grants, err = sshkeys.FetchGrants(c, c.Str("source"), c.Str("saltenv"))
	case c.Declares("enc"):
		r.grants = make([]sshkeys.Grant, 1)
		r.grants[0], err = sshkeys.NewGrant(c.Str("enc"), c.Str("key"), c.Str("comment"), c.Strings("options"))
	default:
		r.grants, err = sshkeys.Mentioned(c.Str("key"))
	}
	user, noUser := accounts.Of(c).ExistingUser(c.Str("user"))
	if err = cmp.Or(err, noUser); err != nil {
		return r, err
	}
	if r.file, err = sshkeys.AuthorizedOf(user, c.Str("config")); err != nil {
		return r, err
	}
	present, err := r.file.Grants()
	for _, grant := range r.grants {
		r.statuses = append(r.statuses, grant.StatusAmong(present))
	}
	return r, err
}

func checkKey(c *function.Call) (value.Value, error) {
	r, err := requestOf(c)
	if err != nil {
		return value.None, err
	}
	return value.Str(r.statuses[0]), nil
}

func checkKeyFile(c *function.Call) (value.Value, error) {
	r, err := requestOf(c)
	byKey := value.NewDict()
	for i, status := range r.statuses {
		byKey.Set(r.grants[i].Data, value.Str(status))
	}
	return byKey, err
}

func setKeys(c *function.Call) (value.Value, error) {
	switch r, err := requestOf(c); {
	case err != nil:
		return value.None, err
	case slices.Contains(r.statuses, sshkeys.Update):
		return value.Str("replace"), r.file.Change(r.grants, nil)
	case slices.Contains(r.statuses, sshkeys.Add):
		return value.Str("new"), r.file.Change(r.grants, nil)
	}
	return value.Str("no change"), nil
}

func removeKeys(c *function.Call) (value.Value, error) {
	r, err := requestOf(c)
	if err != nil || !slices.ContainsFunc(r.statuses, func(status sshkeys.Status) bool { return status != sshkeys.Add }) {
		return value.Str("Key not present"), err
	}
	return value.Str("Key removed"), r.file.Change(nil, r.grants)
}
