package network

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

// wordAfter returns the word that follows a keyword in a line that ip prints.
func wordAfter(words []string, keyword string) string {
	if at := slices.Index(words, keyword); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}

type familyArg struct {
	Family function.Opt[string] `arg:"family=None" doc:"inet or inet6, for only those routes"`
}

func allRoutes(c *function.Call, a familyArg) (value.Value, error) {
	return a.routes(c, func(string) bool { return true })
}

func defaultRoutes(c *function.Call, a familyArg) (value.Value, error) {
	return a.routes(c, func(destination string) bool { return destination == "default" })
}

func (a familyArg) routes(c *function.Call, wanted func(destination string) bool) (value.Value, error) {
	families := []string{"inet", "inet6"}
	if a.Family.Set {
		if !slices.Contains(families, a.Family.Value) {
			return nil, function.BadArgument("family must be inet or inet6")
		}
		families = []string{a.Family.Value}
	}

	routes := value.NewList()
	for _, family := range families {
		output, err := systool.Run(c.Ctx, "ip", "-oneline", "-family", family, "route", "show")
		if err != nil {
			return nil, err
		}

		for line := range strings.Lines(output) {
			words := strings.Fields(line)
			if len(words) == 0 || !wanted(words[0]) {
				continue
			}
			if route := describeRoute(family, words); route != nil {
				routes.Append(route)
			}
		}
	}
	return routes, nil
}

// describeRoute returns nil for a route that leads nowhere, such as a blackhole.
func describeRoute(family string, words []string) *value.Dict {
	anywhere := "::"
	if family == "inet" {
		anywhere = "0.0.0.0"
	}
	network, err := parseNetwork(strings.Replace(words[0], "default", anywhere+"/0", 1))
	if err != nil {
		return nil
	}

	// Only an IPv4 destination has its mask apart.
	destination, mask := network.String(), ""
	if family == "inet" {
		destination, mask = network.Addr().String(), netmask(network)
	}

	gateway, flags := wordAfter(words, "via"), "U"
	if gateway != "" {
		flags = "UG"
	}
	return record.Of("addr_family destination gateway netmask flags interface", record.Text,
		family, destination, cmp.Or(gateway, anywhere), mask, flags, wordAfter(words, "dev"))
}

type getRouteArgs struct {
	IP string `arg:"ip" doc:"the address to reach"`
}

func getRoute(c *function.Call, a getRouteArgs) (value.Value, error) {
	if _, err := netip.ParseAddr(a.IP); err != nil {
		return nil, err
	}
	output, err := systool.Run(c.Ctx, "ip", "route", "get", a.IP)
	if err != nil {
		return nil, err
	}

	words := strings.Fields(output)
	gateway := wordAfter(words, "via")
	route := record.Of("destination gateway interface source", record.Text,
		a.IP, gateway, wordAfter(words, "dev"), wordAfter(words, "src"))
	if gateway == "" {
		route.Set("gateway", value.None)
	}
	return route, nil
}

func arp(*function.Call) (value.Value, error) {
	const columns, incomplete = 6, "0x0"

	text, err := os.ReadFile("/proc/net/arp")
	if err != nil {
		return nil, err
	}

	neighbours := value.NewDict()
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) != columns {
			continue // the heading
		}

		ip, flags, hardware := fields[0], fields[2], fields[3]
		if flags != incomplete {
			neighbours.Set(hardware, value.Str(ip))
		}
	}
	return neighbours, nil
}
