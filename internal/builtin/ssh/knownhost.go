package ssh

import (
	"cmp"
	"context"
	"hash"
	"math"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/account"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
)

// checkedHost completes a host from a call's arguments, and refuses one that known_hosts cannot hold.
func checkedHost(host sshkeys.Host, digest hashArgs) (sshkeys.Host, error) {
	if err := function.CheckWords("the host", host.Name); err != nil {
		return host, err
	}
	hasher, err := digest.hasher()
	if err != nil {
		return host, err
	}
	host.Name, host.Hasher = strings.ToLower(host.Name), hasher

	switch {
	case strings.ContainsAny(host.Name, ",/|@"):
		return host, function.BadArgument("the host must be one name or address")
	case host.Port < 0 || host.Port > math.MaxUint16:
		return host, function.BadArgument("port must be from 1 to 65535")
	case host.KeyData == "":
		return host, nil
	case sshkeys.IsData(host.KeyData) && host.Fingerprint != "" && !host.FingerprintFits(sshkeys.Key{Data: host.KeyData}):
		return host, function.BadArgument("key does not have the fingerprint that was given")
	case host.KeyType != "" && !sshkeys.IsType(sshkeys.FullType(host.KeyType)):
		return host, function.BadArgument("enc is not a type of SSH key")
	}
	return host, function.CheckWords("key", host.KeyData)
}

// knownHostsFile returns the file that the arguments user and config mean. Without a user, that is the machine's.
func knownHostsFile(c *function.Call, userName, config string) (sshkeys.KnownHosts, error) {
	if userName == "" {
		path := cmp.Or(config, "/etc/ssh/ssh_known_hosts")
		if !filepath.IsAbs(path) {
			return sshkeys.KnownHosts{}, function.BadArgument("without a user, config must be an absolute path")
		}
		return sshkeys.SharedKnownHosts(path, c.LockDir()), nil
	}

	user, err := account.Machine(c).ExistingUser(userName)
	if err != nil {
		return sshkeys.KnownHosts{}, err
	}
	return sshkeys.KnownHostsOf(user, cmp.Or(config, ".ssh/known_hosts"), c.LockDir()), nil
}

// knownHost is a host, with the entries that a file has for it.
type knownHost struct {
	host   sshkeys.Host
	file   sshkeys.KnownHosts
	stored []sshkeys.Entry
}

// lookUp finds a checked host in the file that the arguments user and config mean.
func lookUp(c *function.Call, host sshkeys.Host, user, config string) (knownHost, error) {
	file, err := knownHostsFile(c, user, config)
	if err != nil {
		return knownHost{}, err
	}

	stored, err := file.Find(host)
	return knownHost{host, file, stored}, err
}

// store puts entries in the file, and returns the old and the new ones as Salt reports them.
func (k knownHost) store(ctx context.Context, entries []sshkeys.Entry) (*value.Dict, error) {
	if err := k.file.Put(ctx, k.host, entries); err != nil {
		return nil, err
	}

	// A key that was given is reported as it was given.
	added := describeEntries(entries, k.host.Hasher)
	if k.host.KeyData != "" {
		added = value.NewList(value.NewDict().
			Set("hostname", value.Str(k.host.Name)).
			Set("enc", value.Str(k.host.KeyType)).
			Set("key", value.Str(k.host.KeyData)))
	}
	return value.NewDict().Set("old", describeEntries(k.stored, k.host.Hasher)).Set("new", added), nil
}

// describeEntries returns entries as Salt lists them, or None.
func describeEntries(entries []sshkeys.Entry, hasher hash.Hash) value.Value {
	if len(entries) == 0 {
		return value.None
	}

	list := value.NewList()
	for _, entry := range entries {
		list.Append(value.NewDict().
			Set("hostname", value.Str(entry.Hosts)).
			Set("key", value.Str(entry.Data)).
			Set("enc", value.Str(entry.Type)).
			Set("fingerprint", value.Str(entry.Fingerprint(hasher))))
	}
	return list
}
