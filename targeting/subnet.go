package targeting

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// subnet matches the addresses in the ipv4 or ipv6 grain. A single address is a subnet of one.
type subnet struct{ prefix netip.Prefix }

func parseSubnet(w word) (node, error) {
	address, mask, masked := strings.Cut(w.text, "/")
	addr, err := netip.ParseAddr(address)
	if err != nil {
		return nil, w.errorf("%q is not an IP address", address)
	}

	length := addr.BitLen()
	if masked {
		length = maskLength(mask, addr.Is4())
	}

	prefix, err := addr.Prefix(length)
	if err != nil {
		return nil, w.from(len(address)+1).errorf("%q is not a prefix length or a netmask for this address", mask)
	}
	if prefix.Addr() != addr.WithZone("") {
		return nil, w.errorf("%s has host bits set. Did you mean %s?", w.text, prefix)
	}
	return subnet{prefix}, nil
}

// maskLength reads "8" or, for IPv4, "255.0.0.0" or "0.255.255.255". It returns -1 for anything else.
func maskLength(mask string, dotted bool) int {
	if length, err := strconv.ParseUint(mask, 10, 8); err == nil {
		return int(length)
	}

	addr, err := netip.ParseAddr(mask)
	if err != nil || !addr.Is4() || !dotted {
		return -1
	}

	// A netmask has all its ones at the front, and a host mask is its complement.
	number := binary.BigEndian.Uint32(addr.AsSlice())
	for _, netmask := range [...]uint32{number, ^number} {
		if ones := bits.OnesCount32(netmask); ones == bits.LeadingZeros32(^netmask) {
			return ones
		}
	}
	return -1
}

func (s subnet) match(a Agent) (bool, error) {
	name := "ipv6"
	if s.prefix.Addr().Is4() {
		name = "ipv4"
	}

	grain := (*value.Dict)(a.Grains).At(name)
	addresses, ok := value.Sequence(grain)
	if !ok {
		addresses = []value.Value{grain}
	}

	for _, address := range addresses {
		// An address with a zone, such as fe80::1%eth0, would be in no prefix.
		addr, err := netip.ParseAddr(value.Text(address))
		if err == nil && s.prefix.Contains(addr.WithZone("")) {
			return true, nil
		}
	}
	return false, nil
}
