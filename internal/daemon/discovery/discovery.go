// Package discovery lets an agent find a controller on its own IPv4 network.
//
// An agent broadcasts a query: the mark, a nonce, and padding up to packetSize.
// A controller answers with the mark, the nonce and an offer in JSON. No answer
// is longer than its query, so a forged sender gains nothing by it. An offer
// proves nothing: the agent checks the controller's CA when it connects.
package discovery

import (
	"bytes"
	"encoding/json"
	"net"
	"net/netip"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	queryMark  = "brine-discovery-1?"
	answerMark = "brine-discovery-1!"
	nonceSize  = 16
	// packetSize is the length of every query, and fits any link without fragments.
	packetSize = 1200
	// maxAddresses bounds those in one offer.
	maxAddresses = 8
)

type nonce [nonceSize]byte

type offer struct {
	Addresses []string        `json:"addresses"`
	Mapping   json.RawMessage `json:"mapping"`
}

func packet(mark string, n nonce, body []byte) []byte {
	return slices.Concat([]byte(mark), n[:], body)
}

func newQuery(n nonce) []byte {
	return packet(queryMark, n, make([]byte, packetSize-len(queryMark)-nonceSize))
}

func readQuery(data []byte) (n nonce, ok bool) {
	rest, marked := bytes.CutPrefix(data, []byte(queryMark))
	copy(n[:], rest)
	return n, marked && len(data) == packetSize
}

// readAnswer returns no addresses for anything but an answer to the query with this nonce.
func readAnswer(data []byte, n nonce) (addresses []string, mapping *value.Dict) {
	var o offer
	body, answers := bytes.CutPrefix(data, packet(answerMark, n, nil))
	if !answers || json.Unmarshal(body, &o) != nil || len(o.Addresses) > maxAddresses {
		return nil, nil
	}
	decoded, _ := value.DecodeJSON(o.Mapping) // what is not a map matches nothing
	mapping, _ = decoded.(*value.Dict)
	return o.Addresses, mapping
}

// network is one IPv4 address of this machine.
type network struct {
	netip.Prefix
	device net.Interface
}

// attachedNetworks is read at each use, since an interface may come up late.
func attachedNetworks() (networks []network) {
	devices, _ := net.Interfaces()
	for _, device := range devices {
		if device.Flags&net.FlagUp == 0 {
			continue
		}

		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				networks = append(networks, network{prefix, device})
			}
		}
	}
	return networks
}
