// Package dnsutil looks up DNS records and numbers zones. It holds the dig functions too, which need no dig.
package dnsutil

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "dig.A", Run: hostRecords(dnsmessage.TypeA), ReadOnly: true,
		Doc: "List a name's IPv4 addresses in DNS.\n\nThe hosts file and the search domains are not used.",
	},
	{
		Name: "dig.AAAA", Run: hostRecords(dnsmessage.TypeAAAA), ReadOnly: true,
		Doc: "List a name's IPv6 addresses in DNS.",
	},
	{
		Name: "dig.MX", Run: function.With(mailServers), ReadOnly: true,
		Doc: "List a domain's mail servers, each as its preference and its name.",
	},
	{Name: "dig.NS", Run: function.With(nameServers), ReadOnly: true, Doc: "List a domain's name servers."},
	{
		Name: "dig.TXT", Run: hostRecords(dnsmessage.TypeTXT), ReadOnly: true,
		Doc: "List a name's text records, each in quotes.",
	},
	{
		Name: "dig.check_ip", Run: function.With(digCheckIP), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether text is an IP address, with or without a prefix length.",
	},

	{
		Name: "dnsutil.A", Run: resolving("ip4", dnsmessage.TypeA), ReadOnly: true,
		Doc: "List a name's IPv4 addresses, as the machine resolves it or as a name server does.",
	},
	{
		Name: "dnsutil.AAAA", Run: resolving("ip6", dnsmessage.TypeAAAA), ReadOnly: true,
		Doc: "List a name's IPv6 addresses, as the machine resolves it or as a name server does.",
	},
	{Name: "dnsutil.MX", Run: function.With(mailServers), ReadOnly: true, Doc: "Do as dig.MX does."},
	{Name: "dnsutil.NS", Run: function.With(nameServers), ReadOnly: true, Doc: "Do as dig.NS does."},
	{
		Name: "dnsutil.check_ip", Run: function.With(checkIP), ReadOnly: true, Where: function.InAgent,
		Doc: "Do as dig.check_ip does.",
	},
	{Name: "dnsutil.serial", Run: function.With(serial), Doc: "Return a zone's serial number, as YYYYMMDDnn."},
}

type serverArg struct {
	Nameserver string `arg:"nameserver=None" doc:"the server to ask, with or without a port, in place of the machine's"`
}

func (a serverArg) list(c *function.Call, host string, kind dnsmessage.Type) (*value.List, error) {
	records, err := lookup(c.Ctx, a.servers(c), host, kind)
	if err != nil {
		return nil, err
	}

	all := value.NewList()
	for _, record := range records {
		all.Append(shortForm(record))
	}
	return all, nil
}

// servers returns the address of the name server that the call names, or else those of the machine's.
func (a serverArg) servers(c *function.Call) []string {
	addresses := []string{a.Nameserver}
	if a.Nameserver == "" {
		addresses = nil
		if configured, ok := value.Traverse(c.Grains(), "dns:nameservers", ":"); ok {
			addresses = value.Texts(configured)
		}
	}

	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = net.JoinHostPort(address, "53")
		}
	}
	return addresses
}

type hostArgs struct {
	Host string `arg:"host" doc:"the name to look up"`
	serverArg
}

func hostRecords(kind dnsmessage.Type) function.Handler {
	return function.With(func(c *function.Call, a hostArgs) (value.Value, error) { return a.list(c, a.Host, kind) })
}

type domainArg struct {
	Domain string `arg:"domain" doc:"the domain, such as example.com"`
}

type mailArgs struct {
	domainArg
	_ function.Refused `arg:"resolve=False"`
	serverArg
}

func mailServers(c *function.Call, a mailArgs) (value.Value, error) {
	return a.list(c, a.Domain, dnsmessage.TypeMX)
}

type zoneArgs struct {
	domainArg
	Resolve bool `arg:"resolve=True" doc:"list their IPv4 addresses, rather than their names"`
	serverArg
}

func nameServers(c *function.Call, a zoneArgs) (value.Value, error) {
	names, err := a.list(c, a.Domain, dnsmessage.TypeNS)
	if err != nil || !a.Resolve {
		return names, err
	}

	all := value.NewList()
	for _, name := range names.Items {
		addresses, err := a.list(c, value.Text(name), dnsmessage.TypeA)
		if err != nil {
			return nil, err
		}
		all.Append(addresses.Items...)
	}
	return all, nil
}

// resolving returns the Handler that asks the machine's resolver, unless the call names a server.
func resolving(network string, kind dnsmessage.Type) function.Handler {
	return function.With(func(c *function.Call, a hostArgs) (value.Value, error) {
		if a.Nameserver != "" {
			return a.list(c, a.Host, kind)
		}

		// Any other error says that the name has no address, or none of this family.
		found, err := net.DefaultResolver.LookupNetIP(c.Ctx, network, a.Host)
		if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
			return nil, err
		}

		all := value.NewList()
		for _, ip := range found {
			all.Append(value.Str(ip.Unmap().String()))
		}
		return all, nil
	})
}

type digCheckIPArgs struct {
	Address string `arg:"addr" doc:"the text to check"`
}

func digCheckIP(c *function.Call, a digCheckIPArgs) (value.Value, error) {
	return checkIP(c, checkIPArgs{Text: a.Address})
}

type checkIPArgs struct {
	Text string `arg:"ip_addr" doc:"the text to check"`
}

func checkIP(_ *function.Call, a checkIPArgs) (value.Value, error) {
	_, addressErr := netip.ParseAddr(a.Text)
	_, prefixErr := netip.ParsePrefix(a.Text)
	return value.Bool(addressErr == nil || prefixErr == nil), nil
}

type serialArgs struct {
	Zone   string `arg:"zone=" doc:"the zone, whose number is kept in the grain dnsserial_ZONE"`
	Update bool   `arg:"update=False" doc:"raise the number, and store it"`
}

func serial(c *function.Call, a serialArgs) (value.Value, error) {
	grain := strings.TrimSuffix("dnsserial_"+a.Zone, "_")
	stored := c.Grains().At(grain)
	firstOfToday := time.Now().Format("20060102") + "01"

	if !a.Update {
		if value.Truth(stored) {
			return stored, nil
		}
		return value.Str(firstOfToday), nil
	}

	next, _ := strconv.ParseInt(firstOfToday, 10, 64)
	if value.Truth(stored) {
		last, err := strconv.ParseInt(value.Text(stored), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the grain %s is not a number", grain)
		}
		next = max(next, last+1)
	}

	number := value.Str(strconv.FormatInt(next, 10))
	_, err := c.Invoke("grains.setval", []value.Value{value.Str(grain), number}, nil)
	return number, err
}
