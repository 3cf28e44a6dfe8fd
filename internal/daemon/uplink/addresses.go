package uplink

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net"
	"slices"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/discovery"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// configuredAddresses returns the master setting as host:port, in the order to try.
func configuredAddresses(settings *config.Agent) ([]string, error) {
	addresses := make([]string, len(settings.Masters))
	for i, master := range settings.Masters {
		address, err := bus.HostPort(master, settings.MasterPort)
		if err != nil {
			return nil, fmt.Errorf("master: %w", err)
		}
		addresses[i] = address
	}

	switch {
	case len(addresses) == 0:
	case settings.MasterType == "distributed":
		hash := fnv.New32a()
		hash.Write([]byte(settings.ID))
		first := int(hash.Sum32() % uint32(len(addresses)))
		addresses = slices.Concat(addresses[first:], addresses[:first])
	case settings.RandomMaster && settings.MasterFailback:
		shuffle(addresses[1:]) // the one to fail back to stays first
	case settings.RandomMaster:
		shuffle(addresses)
	}

	return addresses, nil
}

func shuffle(addresses []string) []string {
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	return addresses
}

// candidates returns every address to try, with the one that just failed last.
// Those that the mesh named are shuffled, so that a dead node's agents spread out.
func (u *Uplink) candidates(failed string) []string {
	joined, learned := u.mesh.addresses()
	configured := u.configured
	if !u.settings.MasterSet && len(joined) > 0 {
		configured = nil
	}

	var all []string
	for _, address := range slices.Concat(configured, u.discovered, joined, shuffle(slices.Clone(learned))) {
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}

	if i := slices.Index(all, failed); i >= 0 {
		all = append(slices.Delete(all, i, i+1), failed)
	}
	return all
}

// discover asks the network for controllers. It asks only once if the agent knows of others to try.
func (u *Uplink) discover(ctx context.Context) (err error) {
	if u.settings.Discovery == nil {
		return nil
	}

	settings := *u.settings.Discovery
	if joined, learned := u.mesh.addresses(); len(joined)+len(learned) > 0 {
		settings.Attempts = 1
	}

	u.discovered, err = discovery.Find(ctx, settings, u.settings.SourceInterfaceName)
	return err
}

// sourceAddress returns the local address to connect from, or nil for any. The
// interface is looked up at each attempt, since it may come up late or change.
func sourceAddress(settings *config.Agent, host string) (net.Addr, error) {
	if settings.SourceInterfaceName != "" {
		return interfaceAddress(settings.SourceInterfaceName, host)
	}
	if settings.SourceAddress == "" {
		return nil, nil
	}

	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(settings.SourceAddress, "0"))
	if err != nil {
		//nolint:errorlint // not to be taken for the controller's name failing
		return nil, fmt.Errorf("source_address: %v", err)
	}
	return address, nil
}

// interfaceAddress returns an address of an interface that is of the same family as host.
func interfaceAddress(name, host string) (net.Addr, error) {
	device, err := net.InterfaceByName(name)
	var addresses []net.Addr
	if err == nil {
		addresses, err = device.Addrs()
	}
	if err != nil {
		//nolint:errorlint // not to be taken for a failed dial
		return nil, fmt.Errorf("source_interface_name %s: %v", name, err)
	}

	remote := net.ParseIP(host)
	wantIPv6 := remote != nil && remote.To4() == nil
	for _, address := range addresses {
		network, ok := address.(*net.IPNet)
		if ok && (network.IP.To4() == nil) == wantIPv6 && !network.IP.IsLinkLocalUnicast() {
			return &net.TCPAddr{IP: network.IP}, nil
		}
	}
	return nil, fmt.Errorf("source_interface_name %s has no address from which to reach %s", name, host)
}
