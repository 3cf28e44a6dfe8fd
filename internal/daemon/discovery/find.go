package discovery

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// An attempt listens for window, or for grace after its first match.
	window = time.Second
	grace  = 100 * time.Millisecond
	// maxFound bounds the addresses that one attempt yields.
	maxFound = 32
)

// Find returns the addresses of the controllers whose mapping matches. device
// names the one interface to ask on, or is empty for all.
func Find(ctx context.Context, settings config.Discovery, device string) ([]string, error) {
	for attempt := 1; ; attempt++ {
		found, err := ask(ctx, settings, device)
		if err == nil || attempt >= settings.Attempts {
			return found, err
		}
		if !retry.Pause(ctx, settings.Pause) {
			return nil, err
		}
	}
}

// ask makes one attempt.
func ask(ctx context.Context, settings config.Discovery, device string) ([]string, error) {
	socket, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	defer stop()

	var n nonce
	_, _ = rand.Read(n[:]) // never fails
	for _, address := range destinations(attachedNetworks(), device) {
		to := netip.AddrPortFrom(address, uint16(settings.Port))
		_, _ = socket.WriteToUDPAddrPort(newQuery(n), to) // the others may work
	}

	found, answered := gather(socket, n, settings)
	switch {
	case len(found) > 0:
		return found[:min(len(found), maxFound)], nil
	case answered:
		return nil, fmt.Errorf("controllers answered, and none matches %s of mapping", settings.Match)
	}
	return nil, fmt.Errorf("no controller answered on UDP port %d", settings.Port)
}

// gather reads the answers to a query. It returns the addresses in those that match, and whether any came at all.
func gather(socket *net.UDPConn, n nonce, settings config.Discovery) (found []string, answered bool) {
	_ = socket.SetReadDeadline(time.Now().Add(window))
	buffer := make([]byte, packetSize)
	for len(found) < maxFound {
		size, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			break
		}

		addresses, mapping := readAnswer(buffer[:size], n)
		if len(addresses) == 0 {
			continue
		}
		answered = true
		if !matches(settings, mapping) {
			continue
		}

		usable := nearestFirst(addresses, from.Addr().Unmap())
		if len(found) == 0 && len(usable) > 0 {
			_ = socket.SetReadDeadline(time.Now().Add(grace))
		}
		found = append(found, usable...)
	}
	return found, answered
}

// destinations returns each network's broadcast address, and this machine's own.
func destinations(networks []network, device string) (addresses []netip.Addr) {
	for _, n := range networks {
		switch octets := n.Addr().As4(); {
		case device != "" && n.device.Name != device:
		case n.Addr().IsLoopback():
			addresses = append(addresses, n.Addr())
		case n.device.Flags&net.FlagBroadcast != 0 && n.Bits() < 31:
			hostBits := ^uint32(0) >> n.Bits()
			binary.BigEndian.PutUint32(octets[:], binary.BigEndian.Uint32(octets[:])|hostBits)
			addresses = append(addresses, netip.AddrFrom4(octets))
		}
	}

	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

func matches(settings config.Discovery, offered *value.Dict) bool {
	agreed := 0
	for key, wanted := range settings.Mapping.All() {
		if v, ok := offered.Get(value.Text(key)); ok && value.Equal(v, wanted) {
			agreed++
		}
	}
	return agreed == settings.Mapping.Len() || agreed > 0 && settings.Match == "any"
}

// nearestFirst keeps the well-formed addresses, and leads with that of the answer's sender.
func nearestFirst(offered []string, sender netip.Addr) (addresses []string) {
	for _, text := range offered {
		address, err := bus.HostPort(text, 0)
		if host, _, _ := net.SplitHostPort(address); host == sender.String() {
			addresses = slices.Insert(addresses, 0, address)
		} else if err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
