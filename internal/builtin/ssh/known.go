package ssh

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Salt's functions on known hosts take much the same arguments, in different orders.
type (
	ownerArgs struct {
		User string `arg:"user=None" doc:"whose known_hosts it is; None for the machine's"`
	}
	hostnameArgs struct {
		Hostname string `arg:"hostname=None" doc:"the host's name or address"`
	}
	knownFileArgs struct {
		Config string `arg:"config=None" doc:"another file than the usual one, from the home unless absolute"`
	}
	portArgs struct {
		Port int `arg:"port=None" doc:"the host's port, if it is not 22"`
	}
	scanArgs struct {
		HashKnownHosts bool `arg:"hash_known_hosts=True" doc:"hash the host's name in its entries"`
		Timeout        int  `arg:"timeout=5" doc:"the seconds that the host has to answer"`
		hashArgs
	}
)

type entriesArgs struct {
	User     string `arg:"user" doc:"whose known_hosts it is; None for the machine's"`
	Hostname string `arg:"hostname" doc:"the host's name or address"`
	knownFileArgs
	portArgs
	hashArgs
}

func knownEntries(c *function.Call, args entriesArgs) (value.Value, error) {
	host, err := checkedHost(sshkeys.Host{Name: args.Hostname, Port: args.Port}, args.hashArgs)
	if err != nil {
		return value.None, err
	}
	known, err := lookUp(c, host, args.User, args.Config)
	if err != nil {
		return value.None, err
	}
	return describeEntries(known.stored, host.Hasher), nil
}

type receiveArgs struct {
	Hostname string `arg:"hostname" doc:"the host's name or address"`
	Enc      string `arg:"enc=None" doc:"the only type of key to ask for, such as ed25519"`
	portArgs
	scanArgs
}

func receiveEntries(c *function.Call, args receiveArgs) (value.Value, error) {
	host, err := checkedHost(sshkeys.Host{
		Name: args.Hostname, Port: args.Port, KeyType: args.Enc, HashName: args.HashKnownHosts, ScanSeconds: args.Timeout,
	}, args.hashArgs)
	if err != nil {
		return value.None, err
	}

	offered, err := host.Scan(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return describeEntries(offered, host.Hasher), nil
}

type checkHostArgs struct {
	ownerArgs
	hostnameArgs
	Key         string `arg:"key=None" doc:"the base64 of the key that it must have"`
	Fingerprint string `arg:"fingerprint=None" doc:"the fingerprint of the key that it must have"`
	knownFileArgs
	portArgs
	hashArgs
}

func checkHost(c *function.Call, args checkHostArgs) (value.Value, error) {
	host, err := checkedHost(sshkeys.Host{
		Name: args.Hostname, Port: args.Port, KeyData: args.Key, Fingerprint: args.Fingerprint,
	}, args.hashArgs)
	if err != nil {
		return value.None, err
	}

	known, err := lookUp(c, host, args.User, args.Config)
	if err != nil {
		return value.None, err
	}
	return value.Str(host.StatusAmong(known.stored)), nil
}

// storeArgs say which key of a host to store, and where.
type storeArgs struct {
	Fingerprint string `arg:"fingerprint=None" doc:"take only the key with this fingerprint, in hex or as SHA256:..."`
	Key         string `arg:"key=None" doc:"the key's base64, so that the host is not asked; it needs enc"`
	portArgs
	Enc string `arg:"enc=None" doc:"the type of the key, such as ssh-ed25519"`
	knownFileArgs
	scanArgs
}

func (args storeArgs) host(name string) (sshkeys.Host, error) {
	host, err := checkedHost(sshkeys.Host{
		Name: name, Port: args.Port, KeyType: args.Enc, KeyData: args.Key, Fingerprint: args.Fingerprint,
		HashName: args.HashKnownHosts, ScanSeconds: args.Timeout,
	}, args.hashArgs)
	if err != nil {
		return host, err
	}

	if args.Key != "" && args.Enc == "" {
		return host, function.BadArgument("key needs enc")
	}
	return host, nil
}

type setHostArgs struct {
	ownerArgs
	hostnameArgs
	storeArgs
}

func withStatus(status string) *value.Dict { return value.NewDict().Set("status", value.Str(status)) }

func setHost(c *function.Call, args setHostArgs) (value.Value, error) {
	host, err := args.host(args.Hostname)
	if err != nil {
		return value.None, err
	}
	known, err := lookUp(c, host, args.User, args.Config)
	if err != nil {
		return value.None, err
	}
	needed, err := host.Needed(c.Ctx, known.stored)
	if err != nil {
		return value.None, err
	}

	if len(needed) == 0 {
		keys := value.NewList()
		for _, entry := range known.stored {
			keys.Append(value.Str(entry.Data))
		}
		return withStatus("exists").Set("keys", keys), nil
	}

	changes, err := known.store(c.Ctx, needed)
	if err != nil {
		return value.None, err
	}
	return withStatus("updated").Update(changes), nil
}

type removeHostArgs struct {
	ownerArgs
	hostnameArgs
	knownFileArgs
	portArgs
}

func removeHost(c *function.Call, args removeHostArgs) (value.Value, error) {
	host, err := checkedHost(sshkeys.Host{Name: args.Hostname, Port: args.Port}, hashArgs{})
	if err != nil {
		return value.None, err
	}
	file, err := knownHostsFile(c, args.User, args.Config)
	if err != nil {
		return value.None, err
	}

	if err := file.Remove(c.Ctx, host); err != nil {
		return value.None, err
	}
	return withStatus("removed").Set("comment", value.Str(host.String()+" is no longer in "+file.Path)), nil
}

type hashHostsArgs struct {
	ownerArgs
	knownFileArgs
}

func hashHosts(c *function.Call, args hashHostsArgs) (value.Value, error) {
	file, err := knownHostsFile(c, args.User, args.Config)
	if err != nil {
		return value.None, err
	}

	if err := file.HashNames(c.Ctx); err != nil {
		return value.None, err
	}
	return withStatus("updated").Set("comment", value.Str("The names in "+file.Path+" are hashed")), nil
}
