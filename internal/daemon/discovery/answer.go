package discovery

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/time/rate"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
)

// answerRate is how many queries a controller takes up in a second.
const answerRate = 200

func encodeOffer(addresses []string, mapping *value.Dict) ([]byte, error) {
	encoded, err := value.EncodeJSON(mapping.Copy(), value.JSONStyle{Compact: true})
	if err != nil {
		return nil, fmt.Errorf("mapping: %w", err)
	}

	body, err := json.Marshal(offer{addresses[:min(len(addresses), maxAddresses)], encoded})
	if room := packetSize - len(answerMark) - nonceSize; err == nil && len(body) > room {
		err = fmt.Errorf("mapping and the controller's addresses take %d bytes, over the limit of %d", len(body), room)
	}
	return body, err
}

// Answer offers a controller's addresses until ctx ends. It answers only its
// own networks: that of the address in listener, or all if that is unspecified.
func Answer(ctx context.Context, settings *config.Discovery, listener string, addresses []string) error {
	body, err := encodeOffer(addresses, settings.Mapping)
	if err != nil {
		return fmt.Errorf("discovery: %w", err)
	}

	own, err := net.ResolveUDPAddr("udp", net.JoinHostPort(listener, "0"))
	if err != nil {
		return fmt.Errorf("discovery: %w", err)
	}

	// Only a socket without an address hears broadcasts.
	local := &net.UDPAddr{Port: settings.Port}
	if own.IP.IsLoopback() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}

	socket, err := net.ListenUDP("udp4", local)
	if err != nil {
		return fmt.Errorf("discovery: %w", err)
	}
	defer socket.Close()
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	defer stop()

	ownAddress := own.AddrPort().Addr().Unmap()
	limit := rate.NewLimiter(answerRate, answerRate)
	buffer := make([]byte, packetSize+1) // the extra byte shows a packet that is too long
	for ctx.Err() == nil {
		size, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			continue
		}

		n, isQuery := readQuery(buffer[:size])
		if isQuery && limit.Allow() && isNeighbour(attachedNetworks(), ownAddress, from.Addr().Unmap()) {
			_, _ = socket.WriteToUDPAddrPort(packet(answerMark, n, body), from) // the agent asks again
		}
	}
	return nil
}

func isNeighbour(networks []network, own, sender netip.Addr) bool {
	return slices.ContainsFunc(networks, func(n network) bool {
		return n.Contains(sender) && (own.IsUnspecified() || n.Contains(own))
	})
}
