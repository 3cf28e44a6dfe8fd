// Package dnsutil looks up DNS records and numbers zones. It holds the dig functions too, which need no dig.
package dnsutil

import (
	"cmp"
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

const (
	hostParams = "host:str, nameserver:str=None"
	mailParams = "domain:str, !resolve=False, nameserver:str=None"
	zoneParams = "domain:str, resolve:bool=True, nameserver:str=None"
)

var functions = []function.Function{
	{Name: "dig.A", Params: hostParams, ReadOnly: true, OldRun: records("host", dnsmessage.TypeA), Doc: "List a name's IPv4 addresses in DNS.\n\nThe hosts file and the search domains are not used. nameserver may have a port."},
	{Name: "dig.AAAA", Params: hostParams, ReadOnly: true, OldRun: records("host", dnsmessage.TypeAAAA), Doc: "List a name's IPv6 addresses in DNS."},
	{Name: "dig.MX", Params: mailParams, ReadOnly: true, OldRun: records("domain", dnsmessage.TypeMX), Doc: "List a domain's mail servers, each as its preference and its name."},
	{Name: "dig.NS", Params: zoneParams, ReadOnly: true, OldRun: nameServers, Doc: "List the addresses of a domain's name servers, or without resolve their names."},
	{Name: "dig.TXT", Params: hostParams, ReadOnly: true, OldRun: records("host", dnsmessage.TypeTXT), Doc: "List a name's text records, each in quotes."},
	{Name: "dig.check_ip", Params: "addr:str", ReadOnly: true, OldRun: checkIP("addr"), Doc: "Report whether text is an IP address, with or without a prefix length."},
	{Name: "dnsutil.A", Params: hostParams, ReadOnly: true, OldRun: resolving("ip4", dnsmessage.TypeA), Doc: "List a name's IPv4 addresses, as the machine resolves it or as a name server does."},
	{Name: "dnsutil.AAAA", Params: hostParams, ReadOnly: true, OldRun: resolving("ip6", dnsmessage.TypeAAAA), Doc: "List a name's IPv6 addresses, as the machine resolves it or as a name server does."},
	{Name: "dnsutil.MX", Params: mailParams, ReadOnly: true, OldRun: records("domain", dnsmessage.TypeMX), Doc: "Do as dig.MX does."},
	{Name: "dnsutil.NS", Params: zoneParams, ReadOnly: true, OldRun: nameServers, Doc: "Do as dig.NS does."},
	{Name: "dnsutil.check_ip", Params: "ip_addr:str", ReadOnly: true, OldRun: checkIP("ip_addr"), Doc: "Do as dig.check_ip does."},
	{Name: "dnsutil.serial", Params: "zone:str='', update:bool=False", OldRun: serial, Doc: "Return a zone's serial number, as YYYYMMDDnn.\n\nupdate raises it, and keeps it in a grain."},
}

func list(c *function.Call, host string, kind dnsmessage.Type) (*value.List, error) {
	found, err := lookup(c, host, kind)
	all := value.NewList()
	for _, record := range found {
		all.Append(present(record))
	}
	return all, err
}

func records(argument string, kind dnsmessage.Type) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) { return list(c, c.Str(argument), kind) }
}

func nameServers(c *function.Call) (value.Value, error) {
	names, err := list(c, c.Str("domain"), dnsmessage.TypeNS)
	if !c.Bool("resolve") {
		return names, err
	}
	all := value.NewList()
	for _, name := range names.Items {
		addresses, failure := list(c, value.Text(name), dnsmessage.TypeA)
		all.Append(addresses.Items...)
		err = cmp.Or(err, failure)
	}
	return all, err
}

func resolving(network string, kind dnsmessage.Type) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Str("nameserver") != "" {
			return list(c, c.Str("host"), kind)
		}
		found, err := net.DefaultResolver.LookupNetIP(c.Ctx, network, c.Str("host"))
		if failure, ok := errors.AsType[*net.DNSError](err); !ok || failure.IsNotFound {
			err = nil // the name has no address, or none of this family
		}
		all := value.NewList()
		for _, ip := range found {
			all.Append(value.Str(ip.Unmap().String()))
		}
		return all, err
	}
}

func checkIP(argument string) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		_, notAddress := netip.ParseAddr(c.Str(argument))
		_, notPrefix := netip.ParsePrefix(c.Str(argument))
		return value.Bool(notAddress == nil || notPrefix == nil), nil
	}
}

func serial(c *function.Call) (value.Value, error) {
	grain := strings.TrimSuffix("dnsserial_"+c.Str("zone"), "_")
	stored, today := c.Grains().At(grain), time.Now().Format("20060102")+"01"
	if !c.Bool("update") {
		if value.Truth(stored) {
			return stored, nil
		}
		return value.Str(today), nil
	}
	next, _ := strconv.ParseInt(today, 10, 64)
	if value.Truth(stored) {
		last, err := strconv.ParseInt(value.Text(stored), 10, 64)
		if err != nil {
			return value.None, fmt.Errorf("the grain %s is not a number", grain)
		}
		next = max(next, last+1)
	}
	number := value.Str(strconv.FormatInt(next, 10))
	_, err := c.Invoke("grains.setval", []value.Value{value.Str(grain), number}, nil)
	return number, err
}
