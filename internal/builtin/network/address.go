package network

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// parseNetwork reads an address with a length, a dotted mask or neither.
func parseNetwork(text string) (netip.Prefix, error) {
	host, mask, hasMask := strings.Cut(text, "/")
	if dotted, err := netip.ParseAddr(mask); err == nil {
		if length, bits := net.IPMask(dotted.AsSlice()).Size(); bits > 0 {
			mask = strconv.Itoa(length)
		}
	}
	if ip, err := netip.ParseAddr(host); err == nil && !hasMask {
		mask = strconv.Itoa(ip.BitLen())
	}
	prefix, err := netip.ParsePrefix(host + "/" + mask)
	if err != nil {
		return prefix, fmt.Errorf("%q is not an IP address or network", text)
	}
	return prefix.Masked(), nil
}

func netmask(p netip.Prefix) string {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
	return mask.String()
}

func broadcast(p netip.Prefix) string {
	address := p.Addr().AsSlice()
	for i, b := range net.CIDRMask(p.Bits(), p.Addr().BitLen()) {
		address[i] |= ^b
	}
	last, _ := netip.AddrFromSlice(address)
	return last.String()
}

// private is wider than netip's, as Python's is: it means all that the Internet does not route.
func private(ip netip.Addr) bool {
	const reserved = "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/128 100::/64 2001::/23 2001:db8::/32"
	return ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast() ||
		slices.ContainsFunc(strings.Fields(reserved), func(network string) bool { return netip.MustParsePrefix(network).Contains(ip) })
}

func testAddress(test func(netip.Addr) bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		ip, err := netip.ParseAddr(c.Str("ip_addr"))
		return value.Bool(test(ip)), err
	}
}

func calcNet(c *function.Call) (value.Value, error) {
	text := c.Str("ip_addr")
	if c.Has("netmask") {
		text += "/" + c.Str("netmask")
	}
	network, err := parseNetwork(text)
	return value.Str(network.String()), err
}

func convertCIDR(c *function.Call) (value.Value, error) {
	network, err := parseNetwork(c.Str("cidr"))
	if err != nil {
		return value.None, err
	}
	return record.Of("network netmask broadcast", record.Text, network.Addr().String(), netmask(network), broadcast(network)), nil
}

func ipInSubnet(c *function.Call) (value.Value, error) {
	network, err := parseNetwork(c.Str("cidr"))
	found := false
	for _, text := range c.Strings("ip_addr") {
		ip, failure := netip.ParseAddr(text)
		found, err = found || network.Contains(ip), cmp.Or(err, failure)
	}
	return value.Bool(found), err
}
