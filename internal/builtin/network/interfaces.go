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

// links returns the interfaces whose names fit one of the globs, or all without any. Commas may separate globs.
func links(globs ...string) ([]link, error) {
	globs = strings.FieldsFunc(strings.Join(globs, ","), func(r rune) bool { return r == ',' })
	all, err := net.Interfaces()
	if err != nil {
		return nil, err
	}

	var found []link
	for _, each := range all {
		fits := func(pattern string) bool { return glob.Match(strings.TrimSpace(pattern), each.Name) }
		if len(globs) > 0 && !slices.ContainsFunc(globs, fits) {
			continue
		}

		l, err := readLink(each)
		if err != nil {
			return nil, err
		}
		found = append(found, l)
	}
	return found, nil
}

func readLink(of net.Interface) (link, error) {
	addresses, err := of.Addrs()
	if err != nil {
		return link{}, err
	}

	l := link{Interface: of}
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			l.addresses = append(l.addresses, prefix)
		}
	}
	return l, nil
}

// addresses returns the sorted addresses of the interfaces that links finds.
func addresses(globs ...string) ([]netip.Prefix, error) {
	found, err := links(globs...)
	if err != nil {
		return nil, err
	}

	var all []netip.Prefix
	for _, l := range found {
		all = append(all, l.addresses...)
	}
	slices.SortFunc(all, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return all, nil
}

func (l link) describe() *value.Dict {
	inet, inet6 := value.NewList(), value.NewList()
	for _, p := range l.addresses {
		if p.Addr().Is4() {
			inet.Append(l.describeIPv4(p))
		} else {
			inet6.Append(describeIPv6(p))
		}
	}

	described := value.NewDict().
		Set("up", value.Bool(l.Flags&net.FlagUp != 0)).
		Set("hwaddr", value.Str(cmp.Or(l.HardwareAddr.String(), "00:00:00:00:00:00")))
	if len(inet.Items) > 0 {
		described.Set("inet", inet)
	}
	if len(inet6.Items) > 0 {
		described.Set("inet6", inet6)
	}
	return described
}

func (l link) describeIPv4(p netip.Prefix) *value.Dict {
	// A network of one or two addresses has none to spare for broadcasts.
	everyone := value.None
	if l.Flags&net.FlagBroadcast != 0 && p.Bits() < 31 {
		everyone = value.Str(broadcast(p))
	}

	return record.Of("address netmask", record.Text, p.Addr().String(), netmask(p)).
		Set("broadcast", everyone).
		Set("label", value.Str(l.Name))
}

func describeIPv6(p netip.Prefix) *value.Dict {
	scope := "global"
	switch {
	case p.Addr().IsLoopback():
		scope = "host"
	case p.Addr().IsLinkLocalUnicast():
		scope = "link"
	}
	return record.Of("address prefixlen scope", record.Text, p.Addr().String(), strconv.Itoa(p.Bits()), scope)
}

func interfaces(*function.Call) (value.Value, error) {
	found, err := links()
	if err != nil {
		return nil, err
	}

	all := value.NewDict()
	for _, l := range found {
		all.Set(l.Name, l.describe())
	}
	return all, nil
}

type interfaceArg struct {
	Name string `arg:"iface" doc:"the interface, such as eth0"`
}

// ofInterface returns the Handler that gives one part of an interface's description, or empty text if it has none.
func ofInterface(path string) function.Handler {
	return function.With(func(c *function.Call, a interfaceArg) (value.Value, error) {
		all, err := interfaces(c)
		if err != nil {
			return nil, err
		}
		described, exists := value.Step(all, a.Name)
		if !exists {
			return nil, fmt.Errorf("there is no interface %s", a.Name)
		}

		if part, ok := value.Traverse(described, path, ":"); ok {
			return part, nil
		}
		return value.Str(""), nil
	})
}

type addressesArgs struct {
	Interfaces      []string             `arg:"interface=None" doc:"look only at these interfaces, by name or glob"`
	IncludeLoopback bool                 `arg:"include_loopback=False" doc:"include the loopback addresses"`
	CIDR            string               `arg:"cidr=None" doc:"list only the addresses in this network"`
	Type            function.Opt[string] `arg:"type=None" doc:"without cidr, private or public for only those addresses"`
}

// filter returns the test that cidr or type sets for an address.
func (a addressesArgs) filter() (func(netip.Addr) bool, error) {
	switch {
	case a.CIDR != "":
		network, err := parseNetwork(a.CIDR)
		return network.Contains, err
	case !a.Type.Set:
		return netip.Addr.IsValid, nil
	case a.Type.Value == "private":
		return isPrivate, nil
	case a.Type.Value == "public":
		return func(ip netip.Addr) bool { return !isPrivate(ip) }, nil
	}
	return nil, function.BadArgument("type must be private or public")
}

func listAddresses(ofFamily func(netip.Addr) bool, options ...function.Option) function.Handler {
	return function.With(func(_ *function.Call, a addressesArgs) (value.Value, error) {
		wanted, err := a.filter()
		if err != nil {
			return nil, err
		}
		all, err := addresses(a.Interfaces...)
		if err != nil {
			return nil, err
		}

		var texts []string
		for _, p := range all {
			ip := p.Addr()
			if ofFamily(ip) && wanted(ip) && (a.IncludeLoopback || !ip.IsLoopback()) {
				texts = append(texts, ip.String())
			}
		}
		return value.StrList(slices.Compact(texts)), nil
	}, options...)
}

type subnetsArgs struct {
	Interfaces []string `arg:"interfaces=None" doc:"look only at these interfaces, by name or glob"`
}

func listSubnets(ofFamily func(netip.Addr) bool) function.Handler {
	return function.With(func(_ *function.Call, a subnetsArgs) (value.Value, error) {
		all, err := addresses(a.Interfaces...)
		if err != nil {
			return nil, err
		}

		var subnets []string
		for _, p := range all {
			subnet := p.Masked().String()
			if ofFamily(p.Addr()) && !p.Addr().IsLoopback() && !slices.Contains(subnets, subnet) {
				subnets = append(subnets, subnet)
			}
		}
		return value.StrList(subnets), nil
	})
}

func inSubnet(_ *function.Call, a cidrArg) (value.Value, error) {
	network, err := parseNetwork(a.CIDR)
	if err != nil {
		return nil, err
	}
	all, err := addresses()
	if err != nil {
		return nil, err
	}

	isInside := func(p netip.Prefix) bool { return !p.Addr().IsLoopback() && network.Contains(p.Addr()) }
	return value.Bool(slices.ContainsFunc(all, isInside)), nil
}
