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
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// link is a network interface with its addresses.
type link struct {
	net.Interface
	addresses []netip.Prefix
}

// links returns the interfaces whose names fit one of the patterns, or all without any.
func links(patterns ...string) (found []link, err error) {
	patterns = strings.FieldsFunc(strings.Join(patterns, ","), func(r rune) bool { return r == ',' })
	all, err := net.Interfaces()
	for _, each := range all {
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(strings.TrimSpace(pattern), each.Name) }) {
			continue
		}
		l := link{Interface: each}
		addresses, failure := each.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				l.addresses = append(l.addresses, prefix)
			}
		}
		found, err = append(found, l), cmp.Or(err, failure)
	}
	return found, err
}

// addresses returns the sorted addresses of the interfaces that links finds.
func addresses(patterns ...string) (all []netip.Prefix, err error) {
	found, err := links(patterns...)
	for _, l := range found {
		all = append(all, l.addresses...)
	}
	slices.SortFunc(all, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return all, err
}

func (l link) describe() *value.Dict {
	inet, inet6 := value.NewList(), value.NewList()
	for _, p := range l.addresses {
		ip, scope := p.Addr(), "global"
		if ip.Is4() {
			described := record.Of("address netmask", record.Text, ip.String(), netmask(p)).Set("broadcast", value.None).Set("label", value.Str(l.Name))
			if inet.Append(described); l.Flags&net.FlagBroadcast != 0 && p.Bits() < 31 {
				described.Set("broadcast", value.Str(broadcast(p)))
			}
			continue
		}
		if ip.IsLoopback() {
			scope = "host"
		} else if ip.IsLinkLocalUnicast() {
			scope = "link"
		}
		inet6.Append(record.Of("address prefixlen scope", record.Text, ip.String(), strconv.Itoa(p.Bits()), scope))
	}
	described := value.NewDict().Set("up", value.Bool(l.Flags&net.FlagUp != 0)).Set("hwaddr", value.Str(cmp.Or(l.HardwareAddr.String(), "00:00:00:00:00:00")))
	if len(inet.Items) > 0 {
		described.Set("inet", inet)
	}
	if len(inet6.Items) > 0 {
		described.Set("inet6", inet6)
	}
	return described
}

func interfaces(*function.Call) (value.Value, error) {
	found, err := links()
	all := value.NewDict()
	for _, l := range found {
		all.Set(l.Name, l.describe())
	}
	return all, err
}

// ofInterface returns a function that gives one part of an interface's description.
func ofInterface(path string) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		all, err := interfaces(c)
		described, exists := value.Step(all, c.Str("iface"))
		if !exists {
			return value.None, cmp.Or(err, fmt.Errorf("there is no interface %s", c.Str("iface")))
		}
		if part, ok := value.Traverse(described, path, ":"); ok {
			return part, err
		}
		return value.Str(""), err
	}
}

func listAddresses(ofFamily func(netip.Addr) bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		wanted := func(netip.Addr) bool { return true }
		if c.Str("cidr") != "" {
			network, err := parseNetwork(c.Str("cidr"))
			if err != nil {
				return value.None, err
			}
			wanted = network.Contains
		} else if c.Declares("type") && c.Has("type") {
			if kind := c.Str("type"); kind != "private" && kind != "public" {
				return value.None, function.BadArgument("type must be private or public")
			}
			wanted = func(ip netip.Addr) bool { return private(ip) == (c.Str("type") == "private") }
		}
		all, err := addresses(c.Strings("interface")...)
		var texts []string
		for _, p := range all {
			if ip := p.Addr(); ofFamily(ip) && wanted(ip) && (!ip.IsLoopback() || c.Bool("include_loopback")) {
				texts = append(texts, ip.String())
			}
		}
		return value.StrList(slices.Compact(texts)), err
	}
}

func listSubnets(ofFamily func(netip.Addr) bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		all, err := addresses(c.Strings("interfaces")...)
		var texts []string
		for _, p := range all {
			if text := p.Masked().String(); ofFamily(p.Addr()) && !p.Addr().IsLoopback() && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		return value.StrList(texts), err
	}
}

func inSubnet(c *function.Call) (value.Value, error) {
	network, err := parseNetwork(c.Str("cidr"))
	all, failure := addresses()
	return value.Bool(slices.ContainsFunc(all, func(p netip.Prefix) bool { return !p.Addr().IsLoopback() && network.Contains(p.Addr()) })), cmp.Or(err, failure)
}
