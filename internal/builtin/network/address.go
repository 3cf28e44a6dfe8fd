package network

import (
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

	// Package netip takes only a length.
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

// reservedNetworks are private to Python, and not to package netip.
var reservedNetworks = []string{
	"0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
	"::/128", "100::/64", "2001::/23", "2001:db8::/32",
}

// isPrivate holds for all that the Internet does not route, as in Python.
func isPrivate(ip netip.Addr) bool {
	if ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast() {
		return true
	}
	return slices.ContainsFunc(reservedNetworks, func(network string) bool {
		return netip.MustParsePrefix(network).Contains(ip)
	})
}

type addressArg struct {
	Address string `arg:"ip_addr" doc:"an IPv4 or IPv6 address"`
}

func testAddress(test func(netip.Addr) bool) function.Handler {
	return function.With(func(_ *function.Call, a addressArg) (value.Value, error) {
		ip, err := netip.ParseAddr(a.Address)
		if err != nil {
			return nil, err
		}
		return value.Bool(test(ip)), nil
	})
}

type calcNetArgs struct {
	addressArg
	Netmask function.Opt[string] `arg:"netmask=None" doc:"a length or a dotted mask, unless the address ends with one"`
}

func calcNet(_ *function.Call, a calcNetArgs) (value.Value, error) {
	text := a.Address
	if a.Netmask.Set {
		text += "/" + a.Netmask.Value
	}

	network, err := parseNetwork(text)
	if err != nil {
		return nil, err
	}
	return value.Str(network.String()), nil
}

type cidrArg struct {
	CIDR string `arg:"cidr" doc:"the network, such as 10.1.0.0/16"`
}

func convertCIDR(_ *function.Call, a cidrArg) (value.Value, error) {
	network, err := parseNetwork(a.CIDR)
	if err != nil {
		return nil, err
	}
	return record.Of("network netmask broadcast", record.Text,
		network.Addr().String(), netmask(network), broadcast(network)), nil
}

type ipInSubnetArgs struct {
	Addresses []string `arg:"ip_addr" doc:"an address, or a list of several"`
	cidrArg
}

func ipInSubnet(_ *function.Call, a ipInSubnetArgs) (value.Value, error) {
	network, err := parseNetwork(a.CIDR)
	if err != nil {
		return nil, err
	}

	// A malformed address fails the call even after one that fits.
	found := false
	for _, text := range a.Addresses {
		ip, err := netip.ParseAddr(text)
		if err != nil {
			return nil, err
		}
		found = found || network.Contains(ip)
	}
	return value.Bool(found), nil
}
