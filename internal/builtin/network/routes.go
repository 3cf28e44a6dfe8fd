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

// after returns the word that follows a keyword in a line of ip's.
func after(words []string, keyword string) string {
	if at := slices.Index(words, keyword); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}

func listRoutes(onlyDefault bool) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		families := []string{"inet", "inet6"}
		if c.Has("family") {
			if !slices.Contains(families, c.Str("family")) {
				return value.None, function.BadArgument("family must be inet or inet6")
			}
			families = []string{c.Str("family")}
		}
		routes := value.NewList()
		for _, family := range families {
			output, err := systool.Run(c.Ctx, "ip", "-oneline", "-family", family, "route", "show")
			if err != nil {
				return value.None, err
			}
			for line := range strings.Lines(output) {
				if words := strings.Fields(line); len(words) > 0 && (!onlyDefault || words[0] == "default") {
					routes.Append(describeRoute(family, words)...)
				}
			}
		}
		return routes, nil
	}
}

// describeRoute gives nothing for a route that leads nowhere, such as a blackhole.
func describeRoute(family string, words []string) []value.Value {
	anywhere, flags := map[string]string{"inet": "0.0.0.0", "inet6": "::"}[family], "U"
	network, err := parseNetwork(strings.Replace(words[0], "default", anywhere+"/0", 1))
	if err != nil {
		return nil
	}
	destination, mask, gateway := network.String(), "", after(words, "via")
	if family == "inet" {
		destination, mask = network.Addr().String(), netmask(network)
	}
	if gateway != "" {
		flags = "UG"
	}
	return []value.Value{record.Of("addr_family destination gateway netmask flags interface", record.Text,
		family, destination, cmp.Or(gateway, anywhere), mask, flags, after(words, "dev"))}
}

func getRoute(c *function.Call) (value.Value, error) {
	if _, err := netip.ParseAddr(c.Str("ip")); err != nil {
		return value.None, err
	}
	output, err := systool.Run(c.Ctx, "ip", "route", "get", c.Str("ip"))
	words := strings.Fields(output)
	route := record.Of("destination gateway interface source", record.Text, c.Str("ip"), after(words, "via"), after(words, "dev"), after(words, "src"))
	if after(words, "via") == "" {
		route.Set("gateway", value.None)
	}
	return route, err
}

func arp(*function.Call) (value.Value, error) {
	const incomplete = "0x0"
	text, err := os.ReadFile("/proc/net/arp")
	neighbours := value.NewDict()
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 6 && fields[2] != incomplete {
			neighbours.Set(fields[3], value.Str(fields[0]))
		}
	}
	return neighbours, err
}
