// Package network describes a machine's interfaces and routes, tries connections, and computes with addresses.
package network

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const addressParams = "interface:list=None, include_loopback:bool=False, cidr:str=None"

var functions = []function.Function{
	{Name: "network.arp", Platforms: function.Linux, ReadOnly: true, OldRun: arp, Doc: "Return the IPv4 address of each known neighbour, by its hardware address."},
	{Name: "network.calc_net", Params: "ip_addr:str, netmask:str=None", ReadOnly: true, OldRun: calcNet, Doc: "Return the network, such as 10.1.0.0/16, of an address with a mask."},
	{Name: "network.connect", Params: "host:str, port:int=None, *, !proto='tcp', timeout:float=5, family:str=None", OldRun: connect, Doc: "Try a TCP connection, and return result and comment.\n\nfamily is ipv4 or ipv6."},
	{Name: "network.convert_cidr", Params: "cidr:str", ReadOnly: true, OldRun: convertCIDR, Doc: "Return a network's address, mask and broadcast address."},
	{Name: "network.default_route", Params: "family:str=None", Platforms: function.Linux, ReadOnly: true, OldRun: listRoutes(true), Doc: "List the default routes, or those of the family inet or inet6."},
	{Name: "network.get_fqdn", ReadOnly: true, OldRun: fullName, Doc: "Return the machine's full name, as the fqdn grain has it."},
	{Name: "network.get_hostname", ReadOnly: true, OldRun: hostname, Doc: "Return the machine's host name."},
	{Name: "network.get_route", Params: "ip:str", Platforms: function.Linux, ReadOnly: true, OldRun: getRoute, Doc: "Return the gateway, interface and source address that lead to an address."},
	{Name: "network.hw_addr", Params: "iface:str", ReadOnly: true, OldRun: ofInterface("hwaddr"), Doc: "Return an interface's hardware address."},
	{Name: "network.hwaddr", Params: "iface:str", ReadOnly: true, OldRun: ofInterface("hwaddr"), Doc: "Do as network.hw_addr does."},
	{Name: "network.in_subnet", Params: "cidr:str", ReadOnly: true, OldRun: inSubnet, Doc: "Report whether the machine has an address in a network."},
	{Name: "network.interface", Params: "iface:str", ReadOnly: true, OldRun: ofInterface("inet"), Doc: "Describe an interface's IPv4 addresses."},
	{Name: "network.interface_ip", Params: "iface:str", ReadOnly: true, OldRun: ofInterface("inet:0:address"), Doc: "Return an interface's first IPv4 address."},
	{Name: "network.interfaces", ReadOnly: true, OldRun: interfaces, Doc: "Describe each interface and its addresses."},
	{Name: "network.ip_addrs", Params: addressParams + ", type:str=None", ReadOnly: true, OldRun: listAddresses(netip.Addr.Is4),
		Doc: "List the machine's IPv4 addresses, in order.\n\ninterface takes names or patterns, and type is private or public."},
	{Name: "network.ip_addrs6", Params: addressParams, ReadOnly: true, OldRun: listAddresses(netip.Addr.Is6), Doc: "List the machine's IPv6 addresses, in order."},
	{Name: "network.ip_in_subnet", Params: "ip_addr:list, cidr:str", ReadOnly: true, OldRun: ipInSubnet, Doc: "Report whether an address, or any in a list, is in a network."},
	{Name: "network.ipaddrs", Params: addressParams + ", type:str=None", ReadOnly: true, OldRun: listAddresses(netip.Addr.Is4), Doc: "Do as network.ip_addrs does."},
	{Name: "network.ipaddrs6", Params: addressParams, ReadOnly: true, OldRun: listAddresses(netip.Addr.Is6), Doc: "Do as network.ip_addrs6 does."},
	{Name: "network.is_loopback", Params: "ip_addr:str", ReadOnly: true, OldRun: testAddress(netip.Addr.IsLoopback), Doc: "Report whether an address is a loopback one."},
	{Name: "network.is_private", Params: "ip_addr:str", ReadOnly: true, OldRun: testAddress(private), Doc: "Report whether an address is one that the Internet does not route."},
	{Name: "network.ping", Params: "host:str, timeout:int=None, return_boolean:bool=False", Platforms: function.Linux, OldRun: ping, Doc: "Ping a host four times, and return what ping prints or whether it answered."},
	{Name: "network.routes", Params: "family:str=None", Platforms: function.Linux, ReadOnly: true, OldRun: listRoutes(false), Doc: "List the routes of the main table, or those of the family inet or inet6."},
	{Name: "network.subnets", Params: "interfaces:list=None", ReadOnly: true, OldRun: listSubnets(netip.Addr.Is4), Doc: "List the machine's IPv4 networks."},
	{Name: "network.subnets6", Params: "interfaces:list=None", ReadOnly: true, OldRun: listSubnets(netip.Addr.Is6), Doc: "List the machine's IPv6 networks."},
}

func hostname(*function.Call) (value.Value, error) {
	name, err := os.Hostname()
	return value.Str(name), err
}

func fullName(c *function.Call) (value.Value, error) { return c.Grains().At("fqdn"), nil }

func connect(c *function.Call) (value.Value, error) {
	protocol, known := map[string]string{"": "tcp", "ipv4": "tcp4", "ipv6": "tcp6"}[c.Str("family")]
	if !known || c.Str("host") == "" || !c.Has("port") {
		return value.None, function.BadArgument("it needs a host and a port, and family must be ipv4 or ipv6")
	}
	dialer := net.Dialer{Timeout: c.Seconds("timeout")}
	connection, err := dialer.DialContext(c.Ctx, protocol, net.JoinHostPort(c.Str("host"), strconv.Itoa(c.Int("port"))))
	comment := fmt.Sprintf("Unable to connect to %s on tcp port %d: %v", c.Str("host"), c.Int("port"), err)
	if err == nil {
		defer connection.Close()
		ip, _, _ := net.SplitHostPort(connection.RemoteAddr().String())
		comment = fmt.Sprintf("Successfully connected to %s (%s) on tcp port %d", c.Str("host"), ip, c.Int("port"))
	}
	return value.NewDict().Set("result", value.Bool(err == nil)).Set("comment", value.Str(comment)), nil
}

func ping(c *function.Call) (value.Value, error) {
	args := []string{"ping", "-c", "4"}
	if c.Int("timeout") > 0 {
		args = append(args, "-W", strconv.Itoa(c.Int("timeout")))
	}
	output, err := systool.Run(c.Ctx, append(args, "--", c.Str("host"))...)
	exit, unanswered := errors.AsType[*systool.ExitError](err)
	if unanswered {
		output, err = cmp.Or(output, exit.Message), nil
	}
	if c.Bool("return_boolean") {
		return value.Bool(!unanswered), err
	}
	if unanswered {
		c.Retcode = function.RetcodeSoftFailure
	}
	return value.Str(output), err
}
