package bus

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// HostPort returns an address as host:port. It takes a name, an IPv4 address or
// an IPv6 address with or without brackets, each with or without a port and a nats:// or tls:// before it.
func HostPort(address string, defaultPort int) (string, error) {
	bare := strings.TrimPrefix(strings.TrimSpace(address), "nats://")
	bare = strings.TrimSuffix(strings.TrimPrefix(bare, "tls://"), "/")

	// An IPv6 address has colons of its own, so it is tried before a port is split off.
	host, port := bare, strconv.Itoa(defaultPort)
	if ip, err := netip.ParseAddr(strings.Trim(bare, "[]")); err == nil {
		host = ip.String()
	} else if strings.Contains(bare, ":") {
		host, port, err = net.SplitHostPort(bare)
		if err != nil {
			host = ""
		}
	}

	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || host == "" || strings.ContainsAny(host, " ,/@[]") {
		return "", fmt.Errorf("%q is not an address such as host, host:4222 or [::1]:4222", address)
	}
	return net.JoinHostPort(host, port), nil
}
