package discovery

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestNoAnswerIsLongerThanItsQuery(t *testing.T) {
	query := newQuery(nonce{1})
	for _, other := range [][]byte{nil, []byte(queryMark), query[:packetSize-1], append(slices.Clone(query), 0), make([]byte, packetSize)} {
		if _, ok := readQuery(other); ok {
			t.Errorf("%d bytes pass as a query", len(other))
		}
	}

	n, ok := readQuery(query)
	if !ok {
		t.Fatal("a query does not pass")
	}

	longest := 0
	for size := range packetSize {
		body, err := encodeOffer([]string{"10.0.0.1:4222"}, value.NewDict().Set("k", value.Str(strings.Repeat("x", size))))
		if err != nil {
			continue
		}

		answer := packet(answerMark, n, body)
		longest = max(longest, len(answer))
		own, _ := readAnswer(answer, nonce{1})
		if stale, _ := readAnswer(answer, nonce{2}); len(own) != 1 || stale != nil {
			t.Fatalf("read %q with its nonce, and %q with another", own, stale)
		}
	}

	if longest != len(query) {
		t.Errorf("the longest answer has %d bytes, and a query %d", longest, len(query))
	}
}

func TestMatches(t *testing.T) {
	site := value.NewDict().Set("site", value.Str("oslo"))
	both := site.Copy().Set("tier", value.Int(1))
	for i, c := range []struct {
		match           string
		wanted, offered *value.Dict
		want            bool
	}{
		{"any", nil, nil, true}, {"all", nil, both, true}, {"any", both, site, true}, {"all", both, site, false},
		{"all", site, both, true}, {"any", site, nil, false}, {"any", site, value.NewDict().Set("site", value.Str("rome")), false},
	} {
		if got := matches(config.Discovery{Match: c.match, Mapping: c.wanted}, c.offered); got != c.want {
			t.Errorf("case %d: got %v", i, got)
		}
	}
}

func TestAddresses(t *testing.T) {
	ip := netip.MustParseAddr
	networks := []network{
		{netip.MustParsePrefix("127.0.0.1/8"), net.Interface{Name: "lo"}},
		{netip.MustParsePrefix("10.1.2.3/22"), net.Interface{Name: "a", Flags: net.FlagBroadcast}},
		{netip.MustParsePrefix("10.9.0.1/24"), net.Interface{Name: "tunnel"}},
	}

	if got := destinations(networks, ""); !slices.Equal(got, []netip.Addr{ip("10.1.3.255"), ip("127.0.0.1")}) {
		t.Errorf("asks %v", got)
	}
	if got := destinations(networks, "a"); !slices.Equal(got, []netip.Addr{ip("10.1.3.255")}) {
		t.Errorf("on one interface, asks %v", got)
	}

	for pair, want := range map[[2]string]bool{
		{"0.0.0.0", "10.9.0.7"}: true, {"10.1.2.3", "10.1.0.7"}: true, {"10.1.2.3", "10.9.0.7"}: false, {"0.0.0.0", "192.0.2.1"}: false,
	} {
		if got := isNeighbour(networks, ip(pair[0]), ip(pair[1])); got != want {
			t.Errorf("listener and sender %v: got %v", pair, got)
		}
	}

	if got := nearestFirst([]string{"hub:1", "no port", "10.1.2.3:2"}, ip("10.1.2.3")); !slices.Equal(got, []string{"10.1.2.3:2", "hub:1"}) {
		t.Errorf("tries %q", got)
	}
}
