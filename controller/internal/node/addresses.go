package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// lookupTimeout bounds the look-up of a peer's name at the start.
const lookupTimeout = 2 * time.Second

func hostPorts(setting string, addresses []string, port int) ([]string, error) {
	var all []string
	for _, address := range addresses {
		full, err := bus.HostPort(address, port)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", setting, err)
		}
		if !slices.Contains(all, full) {
			all = append(all, full)
		}
	}
	return all, nil
}

func hostsOf(addresses []string) []string {
	hosts := make([]string, len(addresses))
	for i, address := range addresses {
		hosts[i], _, _ = net.SplitHostPort(address)
	}
	return hosts
}

// listenHost returns the host that the embedded server binds, and whether that is every address.
func listenHost(settings *config.Controller) (host string, everywhere bool) {
	ip, err := netip.ParseAddr(settings.Interface)
	return settings.Interface, err == nil && ip.IsUnspecified()
}

func machineIPs() (ips []netip.Addr) {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			ips = append(ips, prefix.Addr())
		}
	}
	return ips
}

// ownAddresses returns where others can reach the embedded server, and where this machine can.
func ownAddresses(settings *config.Controller, port int) (advertised []string, local string, err error) {
	host, everywhere := listenHost(settings)
	hosts := []string{host}
	if everywhere {
		host, hosts = "127.0.0.1", nil
		for _, ip := range machineIPs() {
			if ip.IsGlobalUnicast() && (ip.Is4() || settings.IPv6) {
				hosts = append(hosts, ip.String())
			}
		}
	}

	if len(settings.AdvertiseAddresses) > 0 {
		hosts = settings.AdvertiseAddresses
	} else if len(hosts) == 0 {
		hosts = []string{host}
	}

	advertised, err = hostPorts("advertise_addresses", hosts, port)
	return advertised, net.JoinHostPort(host, strconv.Itoa(port)), err
}

// otherPeers returns the routes to the other controllers.
// The setting may list this one too, so that all can share a file.
func otherPeers(ctx context.Context, settings *config.Controller) ([]string, error) {
	routes, err := hostPorts("cluster_peers", settings.ClusterPeers, settings.ClusterPort)
	if err != nil {
		return nil, err
	}

	routes = slices.DeleteFunc(routes, func(route string) bool { return isSelf(ctx, settings, route) })
	switch len(routes) + 1 {
	case 1:
		return nil, fmt.Errorf("cluster_peers names only this controller: list the others, or remove it")
	case 2:
		return nil, fmt.Errorf("cluster_peers makes a cluster of two controllers, which is refused: " +
			"a write needs a majority, " +
			"so losing either would stop both. Run one, three or five")
	}
	return routes, nil
}

func isSelf(ctx context.Context, settings *config.Controller, route string) bool {
	host, port, _ := net.SplitHostPort(route)
	if port != strconv.Itoa(settings.ClusterPort) {
		return false
	}

	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()

	bound, everywhere := listenHost(settings)
	own := machineIPs()
	if !everywhere {
		own, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", bound)
	}

	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return slices.ContainsFunc(ips, func(ip netip.Addr) bool {
		isOwn := slices.ContainsFunc(own, func(mine netip.Addr) bool { return mine.Unmap() == ip.Unmap() })
		return isOwn || everywhere && ip.Unmap().IsLoopback()
	})
}
