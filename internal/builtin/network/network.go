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
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "network.get_fqdn", Run: function.Plain(fullName), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the machine's full name, as the fqdn grain has it.",
	},
	{
		Name: "network.get_hostname", Run: function.Plain(hostname), ReadOnly: true,
		Doc: "Return the machine's host name.",
	},
	{Name: "network.connect", Run: function.With(connect), Doc: "Try a TCP connection, and return result and comment."},
	{
		Name: "network.ping", Run: function.With(ping), Platforms: function.Linux,
		Doc: "Ping a host four times, and return what ping prints.",
	},

	// Arithmetic on addresses.
	{
		Name: "network.calc_net", Run: function.With(calcNet), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the network, such as 10.1.0.0/16, of an address with a mask.",
	},
	{
		Name: "network.convert_cidr", Run: function.With(convertCIDR), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a network's address, mask and broadcast address.",
	},
	{
		Name: "network.ip_in_subnet", Run: function.With(ipInSubnet), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether an address, or any in a list, is in a network.",
	},
	{
		Name: "network.is_loopback", Run: testAddress(netip.Addr.IsLoopback), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether an address is a loopback one.",
	},
	{
		Name: "network.is_private", Run: testAddress(isPrivate), ReadOnly: true, Where: function.InAgent,
		Doc: "Report whether an address is one that the Internet does not route.",
	},

	// The machine's interfaces.
	{
		Name: "network.interfaces", Run: function.Plain(interfaces), ReadOnly: true,
		Doc: "Describe each interface and its addresses.",
	},
	{
		Name: "network.interface", Run: ofInterface("inet"), ReadOnly: true,
		Doc: "Describe an interface's IPv4 addresses.",
	},
	{
		Name: "network.interface_ip", Run: ofInterface("inet:0:address"), ReadOnly: true,
		Doc: "Return an interface's first IPv4 address.",
	},
	{
		Name: "network.hw_addr", Run: ofInterface("hwaddr"), ReadOnly: true,
		Doc: "Return an interface's hardware address.",
	},
	{Name: "network.hwaddr", Run: ofInterface("hwaddr"), ReadOnly: true, Doc: "Do as network.hw_addr does."},
	{
		Name: "network.in_subnet", Run: function.With(inSubnet), ReadOnly: true,
		Doc: "Report whether the machine has an address in a network.",
	},
	{
		Name: "network.ip_addrs", Run: listAddresses(netip.Addr.Is4), ReadOnly: true,
		Doc: "List the machine's IPv4 addresses, in order.",
	},
	{Name: "network.ipaddrs", Run: listAddresses(netip.Addr.Is4), ReadOnly: true, Doc: "Do as network.ip_addrs does."},
	{
		Name: "network.ip_addrs6", Run: listAddresses(netip.Addr.Is6, function.Without("type")), ReadOnly: true,
		Doc: "List the machine's IPv6 addresses, in order.",
	},
	{
		Name: "network.ipaddrs6", Run: listAddresses(netip.Addr.Is6, function.Without("type")), ReadOnly: true,
		Doc: "Do as network.ip_addrs6 does.",
	},
	{
		Name: "network.subnets", Run: listSubnets(netip.Addr.Is4), ReadOnly: true,
		Doc: "List the machine's IPv4 networks.",
	},
	{
		Name: "network.subnets6", Run: listSubnets(netip.Addr.Is6), ReadOnly: true,
		Doc: "List the machine's IPv6 networks.",
	},

	// Its routes and neighbours.
	{
		Name: "network.routes", Run: function.With(allRoutes), Platforms: function.Linux, ReadOnly: true,
		Doc: "List the routes of the main table.",
	},
	{
		Name: "network.default_route", Run: function.With(defaultRoutes), Platforms: function.Linux, ReadOnly: true,
		Doc: "List the default routes.",
	},
	{
		Name: "network.get_route", Run: function.With(getRoute), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the gateway, interface and source address that lead to an address.",
	},
	{
		Name: "network.arp", Run: function.Plain(arp), Platforms: function.Linux, ReadOnly: true,
		Doc: "Return the IPv4 address of each known neighbour, by its hardware address.",
	},
}

func hostname(*function.Call) (value.Value, error) {
	name, err := os.Hostname()
	return value.Str(name), err
}

func fullName(c *function.Call) (value.Value, error) { return c.Grains().At("fqdn"), nil }

type hostArg struct {
	Host string `arg:"host" doc:"the name or address to reach"`
}

type connectArgs struct {
	hostArg
	Port    function.Opt[int] `arg:"port=None" doc:"the TCP port, which must be given"`
	_       function.KeywordsOnly
	_       function.Refused `arg:"proto=tcp"`
	Timeout time.Duration    `arg:"timeout=5" doc:"the seconds to wait for the connection"`
	Family  string           `arg:"family=None" doc:"ipv4 or ipv6, to try only those addresses"`
}

func connect(c *function.Call, a connectArgs) (value.Value, error) {
	protocols := map[string]string{"": "tcp", "ipv4": "tcp4", "ipv6": "tcp6"}
	protocol, known := protocols[a.Family]
	if !known || a.Host == "" || !a.Port.Set {
		return nil, function.BadArgument("it needs a host and a port, and family must be ipv4 or ipv6")
	}

	dialer := net.Dialer{Timeout: a.Timeout}
	connection, err := dialer.DialContext(c.Ctx, protocol, net.JoinHostPort(a.Host, strconv.Itoa(a.Port.Value)))
	if err != nil {
		return outcome(false, "Unable to connect to %s on tcp port %d: %v", a.Host, a.Port.Value, err), nil
	}
	defer connection.Close()

	ip, _, _ := net.SplitHostPort(connection.RemoteAddr().String())
	return outcome(true, "Successfully connected to %s (%s) on tcp port %d", a.Host, ip, a.Port.Value), nil
}

func outcome(result bool, format string, args ...any) *value.Dict {
	return value.NewDict().Set("result", value.Bool(result)).Set("comment", value.Str(fmt.Sprintf(format, args...)))
}

type pingArgs struct {
	hostArg
	Timeout       int  `arg:"timeout=None" doc:"the seconds to wait for each answer"`
	ReturnBoolean bool `arg:"return_boolean=False" doc:"return only whether the host answered"`
}

func ping(c *function.Call, a pingArgs) (value.Value, error) {
	args := []string{"ping", "-c", "4"}
	if a.Timeout > 0 {
		args = append(args, "-W", strconv.Itoa(a.Timeout))
	}

	output, err := systool.Run(c.Ctx, append(args, "--", a.Host)...)
	exit, unanswered := errors.AsType[*systool.ExitError](err)
	switch {
	case err != nil && !unanswered:
		return nil, err
	case a.ReturnBoolean:
		return value.Bool(!unanswered), nil
	case unanswered:
		c.Retcode = function.RetcodeSoftFailure
		return value.Str(cmp.Or(output, exit.Message)), nil
	}
	return value.Str(output), nil
}
