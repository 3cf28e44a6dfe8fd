package saltext

import (
	"encoding/hex"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

func networkFilters() py.Funcs {
	asWritten := func(a address) value.Value { return value.Str(a.String()) }
	return py.Funcs{
		"is_ip": addressTest(0), "is_ipv4": addressTest(4), "is_ipv6": addressTest(6),
		"ipaddr": py.Def("value options?", func(c *py.Call) value.Value { return mapAddresses(c, 0, asWritten) }),
		"ipv4":   py.Def("value options?", func(c *py.Call) value.Value { return mapAddresses(c, 4, asWritten) }),
		"ipv6":   py.Def("value options?", func(c *py.Call) value.Value { return mapAddresses(c, 6, asWritten) }),

		"ip_host":       networkFilter(func(a address) value.Value { return value.Str(a.prefix.String()) }),
		"network_hosts": networkFilter(address.hosts),
		"network_size":  networkFilter(address.size),

		"filter_by_networks": py.Def("values networks", filterByNetworks),
		"ipwrap": py.Def("data", func(c *py.Call) value.Value {
			if _, several := value.Sequence(c.Args[0]); !several {
				return bracketed(c.Args[0])
			}
			list := py.NewList(c.Args[0])
			for i, item := range list.Items {
				list.Items[i] = bracketed(item)
			}
			return list
		}),
		"gen_mac": py.Def("prefix", func(c *py.Call) value.Value {
			random := randomBytes(3)
			return value.Str(fmt.Sprintf("%s:%02X:%02X:%02X", c.Text(0), random[0], random[1], random[2]))
		}),
		"mac_str_to_bytes": py.Def("mac_str", func(c *py.Call) value.Value {
			text := c.Str(0)
			if len(text) == len("00:00:00:00:00:00") {
				text = strings.ReplaceAll(text, text[2:3], "")
			}

			data, err := hex.DecodeString(text)
			if err != nil || len(data) != 6 {
				c.Fail("got text that is not a MAC address")
			}
			return value.Bytes(data)
		}),
		"dns_check": py.Def("addr port safe? ipv6?", resolve),
		"http_query": py.Def("* **", func(c *py.Call) value.Value {
			return callSalt(c, "http.query", c.Rest, c.Extra)
		}),
	}
}

// address is a host, with or without its network's length.
type address struct {
	prefix  netip.Prefix
	hasMask bool
}

// parseAddress reads an address, alone or with a mask in bits or in dotted form.
func parseAddress(v value.Value) (address, bool) {
	text, _ := py.AsString(py.Defined(v))
	host, mask, hasMask := strings.Cut(text, "/")
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return address{}, false
	}

	length := ip.BitLen()
	if dotted, err := netip.ParseAddr(mask); err == nil && dotted.Is4() && ip.Is4() {
		var size int
		length, size = net.IPMask(dotted.AsSlice()).Size()
		if size == 0 { // its ones are not contiguous
			return address{}, false
		}
	} else if hasMask {
		n, err := strconv.ParseUint(mask, 10, 8)
		if err != nil {
			return address{}, false
		}
		length = int(n)
	}

	prefix := netip.PrefixFrom(ip, length)
	return address{prefix, hasMask}, prefix.IsValid()
}

func (a address) String() string {
	if a.hasMask {
		return a.prefix.String()
	}
	return a.prefix.Addr().String()
}

func (a address) version() int {
	if a.prefix.Addr().Is4() {
		return 4
	}
	return 6
}

func (a address) hostBits() int { return a.prefix.Addr().BitLen() - a.prefix.Bits() }

func (a address) size() value.Value { return py.Binary("**", value.Int(2), value.Int(a.hostBits())) }

// hosts leaves out the network's own address and IPv4's broadcast, where it has room for them.
func (a address) hosts() value.Value {
	// The cap keeps the shift from overflowing, and is still over the limit.
	count := 1 << min(a.hostBits(), bits.Len(py.MaxItems))
	py.CheckItems(1, count)

	ip := a.prefix.Masked().Addr()
	if count > 2 {
		ip = ip.Next()
		count--
		if ip.Is4() {
			count--
		}
	}

	list := value.NewList()
	for range count {
		list.Append(value.Str(ip.String()))
		ip = ip.Next()
	}
	return list
}

func (a address) within(networks string) bool {
	return slices.ContainsFunc(strings.Fields(networks), func(network string) bool {
		return netip.MustParsePrefix(network).Contains(a.prefix.Addr())
	})
}

// notGlobal holds IANA's special-purpose ranges, which Python calls private.
const notGlobal = `0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
	192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
	::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10`

func (a address) meets(c *py.Call, option string) bool {
	switch option {
	case "":
		return true
	case "private":
		return a.within(notGlobal)
	case "global", "public":
		return !a.within(notGlobal)
	case "link-local", "linklocal", "link_local", "ll":
		return a.within("169.254.0.0/16 fe80::/10")
	case "loopback", "lo":
		return a.within("127.0.0.0/8 ::1/128")
	case "multicast":
		return a.within("224.0.0.0/4 ff00::/8")
	case "reserved":
		return a.within("240.0.0.0/4 ::/0") && !a.within("2000::/3 fc00::/7 fe80::/9 ff00::/8")
	case "site-local", "site_local", "sl":
		return a.within("fec0::/10")
	case "unspecified":
		return a.prefix.Addr().IsUnspecified()
	}

	c.Fail("got an option that does not exist")
	return false
}

// selected parses v if it has the version, or that is 0, and meets the options in argument 1.
func selected(c *py.Call, v value.Value, version int) (address, bool) {
	a, ok := parseAddress(v)
	for option := range strings.SplitSeq(c.StrOr(1, ""), ",") {
		ok = ok && a.meets(c, py.Strip(option))
	}
	return a, ok && (version == 0 || version == a.version())
}

func addressTest(version int) *py.Func {
	return py.Def("ip_addr options?", func(c *py.Call) value.Value {
		_, ok := selected(c, c.Args[0], version)
		return value.Bool(ok)
	})
}

// mapAddresses converts one address, or each in a list with IPv4 first. Anything else is None.
func mapAddresses(c *py.Call, version int, convert func(address) value.Value) value.Value {
	if a, ok := selected(c, c.Args[0], version); ok {
		return convert(a)
	}
	if !isCollection(c.Args[0]) {
		return value.None
	}

	byVersion := map[int][]value.Value{}
	for _, item := range c.Items(0) {
		c.Tick()
		if a, ok := selected(c, item, version); ok {
			byVersion[a.version()] = append(byVersion[a.version()], convert(a))
		}
	}
	return value.NewList(append(byVersion[4], byVersion[6]...)...)
}

func networkFilter(convert func(address) value.Value) *py.Func {
	return py.Def("value options? version?", func(c *py.Call) value.Value {
		if result := mapAddresses(c, c.IntOr(2, 0), convert); value.Truth(result) {
			return result
		}
		return value.None
	})
}

func filterByNetworks(c *py.Call) value.Value {
	if !c.Given(1) {
		return c.Args[0]
	}

	parse := func(v value.Value) netip.Prefix {
		a, ok := parseAddress(v)
		if !ok {
			c.Fail("got something that is not an IP address or network")
		}
		return a.prefix
	}

	networks := c.Items(1)
	filter := func(hosts value.Value) value.Value {
		return value.NewList(slices.DeleteFunc(py.NewList(hosts).Items, func(host value.Value) bool {
			c.Tick()
			return !slices.ContainsFunc(networks, func(network value.Value) bool {
				return parse(network).Contains(parse(host).Addr())
			})
		})...)
	}

	byInterface, ok := c.Args[0].(*value.Dict)
	if !ok {
		return filter(c.Args[0])
	}

	kept := value.NewDict()
	for name, hosts := range byInterface.All() {
		py.Put(kept, name, filter(hosts))
	}
	return kept
}

// bracketed puts a bare IPv6 address in brackets, and returns anything else as it is.
func bracketed(v value.Value) value.Value {
	if a, ok := parseAddress(v); ok && a.version() == 6 && !a.hasMask {
		return value.Str("[" + a.String() + "]")
	}
	return v
}

// resolve returns the first address of a name. Argument 3 prefers IPv6 if true, and rules it out if false.
func resolve(c *py.Call) value.Value {
	family := "ip"
	if c.Given(3) && !c.Bool(3) {
		family = "ip4"
	}

	found, err := net.DefaultResolver.LookupNetIP(c.Context(), family, c.Str(0))
	if err != nil || len(found) == 0 {
		c.Fail("cannot resolve the name")
	}

	preferred := slices.IndexFunc(found, func(ip netip.Addr) bool { return c.Bool(3) && !ip.Unmap().Is4() })
	return bracketed(value.Str(found[max(preferred, 0)].Unmap().String()))
}
