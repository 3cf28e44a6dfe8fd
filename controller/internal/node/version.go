package node

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// The first nats-server that reads a stream in batches and by time, as every reader here does.
const (
	oldestMajor = 2
	oldestMinor = 11
)

// checkVersion passes a version that it cannot read, such as that of a connection that has just broken.
func checkVersion(server, version string) error {
	var major, minor int
	read, _ := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if read < 2 || major > oldestMajor || major == oldestMajor && minor >= oldestMinor {
		return nil
	}

	return fmt.Errorf("the NATS server %s is version %s, which is too old: upgrade it to %d.%d or later",
		server, version, oldestMajor, oldestMinor)
}

func checkConnectedVersion(conn *nats.Conn) error {
	return checkVersion(conn.ConnectedServerName()+" at "+conn.ConnectedAddr(), conn.ConnectedServerVersion())
}

// oldServers names each server of the cluster that is too old, whether or not bus_urls has it.
func (n *Node) oldServers(ctx context.Context) (problems []string) {
	if n.Mode != External {
		return nil
	}

	servers, _ := bus.System{Conn: n.System}.Servers(ctx, 0) // a server that is down shows in its replicas
	for _, server := range servers {
		if err := checkVersion(server.Name, server.Version); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}
