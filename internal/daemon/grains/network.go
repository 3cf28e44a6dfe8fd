package grains

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

func networkGrains(ctx context.Context, resolver *net.Resolver, host string, reverse bool) *value.Dict {
	hardware, both, only4, only6 := value.NewDict(), value.NewDict(), value.NewDict(), value.NewDict()
	var all []netip.Addr
	links, _ := net.Interfaces()
	for _, link := range links {
		var own []netip.Addr
		addresses, _ := link.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				own = append(own, prefix.Addr())
			}
		}

		v4, v6 := byFamily(own)
		hardware.Set(link.Name, value.Str(cmp.Or(link.HardwareAddr.String(), "00:00:00:00:00:00")))
		both.Set(link.Name, value.StrList(slices.Concat(v4, v6)))
		only4.Set(link.Name, value.StrList(v4))
		only6.Set(link.Name, value.StrList(v6))
		all = append(all, own...)
	}

	// Each look-up may take until ctx ends, so all run at once.
	var lookups sync.WaitGroup
	names := make([][]string, len(all))
	for i, address := range all {
		if reverse && !address.IsLoopback() {
			lookups.Go(func() { names[i], _ = resolver.LookupAddr(ctx, address.String()) })
		}
	}

	fqdn, resolved := qualify(ctx, resolver, host)
	lookups.Wait()
	fqdns := slices.Concat(names...)
	for i := range fqdns {
		fqdns[i] = strings.TrimSuffix(fqdns[i], ".")
	}

	slices.Sort(fqdns)
	short, domain, _ := strings.Cut(fqdn, ".")
	v4, v6 := byFamily(sorted(all))
	fqdn4, fqdn6 := byFamily(sorted(resolved))
	resolvConf := cmp.Or(read("/run/systemd/resolve/resolv.conf"), read("/etc/resolv.conf"))
	return texts("fqdn", fqdn, "host", short, "domain", domain).
		Set("fqdns", value.StrList(slices.Compact(fqdns))).
		Set("fqdn_ip4", value.StrList(fqdn4)).
		Set("fqdn_ip6", value.StrList(fqdn6)).
		Set("ipv4", value.StrList(v4)).
		Set("ipv6", value.StrList(v6)).
		Set("hwaddr_interfaces", hardware).
		Set("ip_interfaces", both).
		Set("ip4_interfaces", only4).
		Set("ip6_interfaces", only6).
		Set("dns", resolverSettings(resolvConf))
}

// qualify returns a host's canonical name and its addresses. A failed lookup leaves the name as it is.
func qualify(ctx context.Context, resolver *net.Resolver, host string) (string, []netip.Addr) {
	addresses, err := resolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return host, nil
	}

	// LookupCNAME asks DNS even about a name that the hosts file has.
	for line := range strings.Lines(read("/etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(fields[1:], host) {
			return fields[1], addresses
		}
	}

	canonical, _ := resolver.LookupCNAME(ctx, host)
	return cmp.Or(strings.TrimSuffix(canonical, "."), host), addresses
}

func sorted(addresses []netip.Addr) []netip.Addr {
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

func byFamily(addresses []netip.Addr) (v4, v6 []string) {
	for _, address := range addresses {
		address = address.Unmap()
		if address.Is4() {
			v4 = append(v4, address.String())
		} else {
			v6 = append(v6, address.String())
		}
	}
	return v4, v6
}

func resolverSettings(text string) *value.Dict {
	var servers []netip.Addr
	var names, search, sortlist, options []string
	domain := ""
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, ";", "#"), "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}

		switch fields[0] {
		case "nameserver":
			if server, err := netip.ParseAddr(fields[1]); err == nil && !slices.Contains(servers, server) {
				servers = append(servers, server)
				names = append(names, server.String())
			}
		case "domain":
			domain = fields[1]
		case "search":
			search = fields[1:]
		case "sortlist":
			sortlist = append(sortlist, fields[1:]...)
		case "options":
			options = append(options, fields[1:]...)
		}
	}

	v4, v6 := byFamily(servers)
	return texts("domain", domain).
		Set("nameservers", value.StrList(names)).
		Set("ip4_nameservers", value.StrList(v4)).
		Set("ip6_nameservers", value.StrList(v6)).
		Set("sortlist", value.StrList(sortlist)).
		Set("search", value.StrList(search)).
		Set("options", value.StrList(options))
}
