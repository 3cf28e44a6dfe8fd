package ssh

import (
	"hash"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
)

type authKeysArgs struct {
	User value.Value `arg:"user=None" doc:"one user, a list of them, or None for all"`
	configArgs
	hashArgs
}

func authKeys(c *function.Call, args authKeysArgs) (value.Value, error) {
	hasher, err := args.hasher()
	if err != nil {
		return value.None, err
	}
	var names []string
	if value.Truth(args.User) {
		names = value.Texts(args.User)
	}
	users, err := usersOf(c, names)
	if err != nil {
		return value.None, err
	}

	_, isList := value.Sequence(args.User)
	byUser := value.NewDict()
	for _, user := range users {
		file, err := sshkeys.AuthorizedOf(user, args.Config, c.LockDir())
		if err != nil {
			return value.None, badArgument(err)
		}
		if !fileops.IsFile(file.Path) {
			continue
		}

		grants, err := file.Grants()
		if err != nil {
			return value.None, err
		}
		if len(names) == 1 && !isList {
			return describeGrants(grants, hasher), nil
		}
		byUser.Set(user.Name, describeGrants(grants, hasher))
	}
	return byUser, nil
}

func describeGrants(grants []sshkeys.Grant, hasher hash.Hash) *value.Dict {
	keys := value.NewDict()
	for _, grant := range grants {
		keys.Set(grant.Data, value.NewDict().
			Set("enc", value.Str(grant.Type)).
			Set("comment", value.Str(grant.Comment)).
			Set("options", value.StrList(grant.Options)).
			Set("fingerprint", value.Str(grant.Fingerprint(hasher))))
	}
	return keys
}

type keyArgs struct {
	userArgs
	Key     string   `arg:"key" doc:"the public key's base64"`
	Enc     string   `arg:"enc" doc:"its type, such as ssh-ed25519 or rsa"`
	Comment string   `arg:"comment" doc:"the comment after it"`
	Options []string `arg:"options" doc:"the options before it, such as no-pty"`
	configArgs
	_ function.NoEffect `arg:"cache_keys=None" doc:"the file is always read"`
	unusedHashArgs
}

func (args keyArgs) grant() (sshkeys.Grant, error) {
	grant, err := sshkeys.NewGrant(args.Enc, args.Key, args.Comment, args.Options)
	return grant, badArgument(err)
}

func checkKey(c *function.Call, args keyArgs) (value.Value, error) {
	grant, err := args.grant()
	if err != nil {
		return value.None, err
	}
	_, present, err := args.readFor(c, args.User)
	if err != nil {
		return value.None, err
	}
	return value.Str(grant.StatusAmong(present)), nil
}

func setKey(c *function.Call, args keyArgs) (value.Value, error) {
	grant, err := args.grant()
	if err != nil {
		return value.None, err
	}
	return putGrants(c, args.User, args.configArgs, []sshkeys.Grant{grant})
}

type removeKeyArgs struct {
	userArgs
	Key string `arg:"key" doc:"the public key's base64, or its whole line"`
	configArgs
	unusedHashArgs
}

func removeKey(c *function.Call, args removeKeyArgs) (value.Value, error) {
	grants, err := sshkeys.Mentioned(args.Key)
	if err != nil {
		return value.None, badArgument(err)
	}
	return removeGrants(c, args.User, args.configArgs, grants)
}

type sourceArgs struct {
	userArgs
	Source string `arg:"source" doc:"a file of public keys, such as salt://keys/ann.pub"`
	configArgs
	Saltenv string `arg:"saltenv=None" doc:"the environment of a salt:// source"`
	unusedHashArgs
}

func checkKeyFile(c *function.Call, args sourceArgs) (value.Value, error) {
	grants, err := fetchGrants(c, args.Source, args.Saltenv)
	if err != nil {
		return value.None, err
	}
	_, present, err := args.readFor(c, args.User)
	if err != nil {
		return value.None, err
	}

	byKey := value.NewDict()
	for _, grant := range grants {
		byKey.Set(grant.Data, value.Str(grant.StatusAmong(present)))
	}
	return byKey, nil
}

func setKeysFromFile(c *function.Call, args sourceArgs) (value.Value, error) {
	grants, err := fetchGrants(c, args.Source, args.Saltenv)
	if err != nil {
		return value.None, err
	}
	return putGrants(c, args.User, args.configArgs, grants)
}

func removeKeysFromFile(c *function.Call, args sourceArgs) (value.Value, error) {
	grants, err := fetchGrants(c, args.Source, args.Saltenv)
	if err != nil {
		return value.None, err
	}
	return removeGrants(c, args.User, args.configArgs, grants)
}

// statusOf returns the most that a file needs to hold some grants: Update, or else Add, or else Exists.
func statusOf(present []sshkeys.Grant, grants ...sshkeys.Grant) sshkeys.Status {
	status := sshkeys.Exists
	for _, grant := range grants {
		switch grant.StatusAmong(present) {
		case sshkeys.Update:
			return sshkeys.Update
		case sshkeys.Add:
			status = sshkeys.Add
		}
	}
	return status
}

func anyAmong(grants, present []sshkeys.Grant) bool {
	return slices.ContainsFunc(grants, func(grant sshkeys.Grant) bool { return grant.IsAmong(present) })
}

func putGrants(c *function.Call, user string, config configArgs, grants []sshkeys.Grant) (value.Value, error) {
	file, present, err := config.readFor(c, user)
	if err != nil {
		return value.None, err
	}

	switch statusOf(present, grants...) {
	case sshkeys.Update:
		return value.Str("replace"), file.Change(c.Ctx, grants, nil)
	case sshkeys.Add:
		return value.Str("new"), file.Change(c.Ctx, grants, nil)
	}
	return value.Str("no change"), nil
}

func removeGrants(c *function.Call, user string, config configArgs, grants []sshkeys.Grant) (value.Value, error) {
	file, present, err := config.readFor(c, user)
	if err != nil {
		return value.None, err
	}

	if !anyAmong(grants, present) {
		return value.Str("Key not present"), nil
	}
	return value.Str("Key removed"), file.Change(c.Ctx, nil, grants)
}
