package ssh

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/sshkeys"
	"github.com/brinemesh/brine/internal/lang/value"
)

func knownEntries(c *function.Call) (value.Value, error) {
	host, _, stored, err := sshkeys.Lookup(c, c.Str("hostname"))
	if err != nil {
		return value.None, err
	}
	return sshkeys.DescribeEntries(stored, host.HashType)
}

func receiveEntries(c *function.Call) (value.Value, error) {
	host, err := sshkeys.HostOf(c, c.Str("hostname"))
	if err != nil {
		return value.None, err
	}
	offered, err := host.Scan(c.Ctx)
	if err != nil {
		return value.None, err
	}
	return sshkeys.DescribeEntries(offered, host.HashType)
}

func checkHost(c *function.Call) (value.Value, error) {
	host, _, stored, err := sshkeys.Lookup(c, c.Str("hostname"))
	return value.Str(host.StatusAmong(stored)), err
}

func withStatus(status string) *value.Dict { return value.NewDict().Set("status", value.Str(status)) }

func setHost(c *function.Call) (value.Value, error) {
	host, file, stored, err := sshkeys.Lookup(c, c.Str("hostname"))
	if err != nil {
		return value.None, err
	}
	needed, err := host.Needed(c.Ctx, stored)
	if len(needed) == 0 {
		keys := value.NewList()
		for _, entry := range stored {
			keys.Append(value.Str(entry.Data))
		}
		return withStatus("exists").Set("keys", keys), err
	}
	changes, err := host.Store(file, stored, needed)
	return withStatus("updated").Update(changes), err
}

func removeHost(c *function.Call) (value.Value, error) {
	host, file, _, err := sshkeys.Lookup(c, c.Str("hostname"))
	if err != nil {
		return value.None, err
	}
	return withStatus("removed").Set("comment", value.Str(host.String()+" is no longer in "+file.Path)), file.Remove(host)
}

func hashHosts(c *function.Call) (value.Value, error) {
	file, err := sshkeys.KnownHostsOf(c)
	if err != nil {
		return value.None, err
	}
	return withStatus("updated").Set("comment", value.Str("The names in "+file.Path+" are hashed")), file.HashNames()
}
