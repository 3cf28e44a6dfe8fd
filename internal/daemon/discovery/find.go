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
func Find(ctx context.Context, settings config.Discovery, device string) (found []string, err error) {
	for attempt := 1; ; attempt++ {
		if found, err = ask(ctx, settings, device); err == nil || attempt >= settings.Attempts || !retry.Pause(ctx, settings.Pause) {
			return found, err
		}
	}
}

func ask(ctx context.Context, settings config.Discovery, device string) (found []string, err error) {
	socket, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	var n nonce
	_, _ = rand.Read(n[:]) // never fails
	for _, address := range destinations(attachedNetworks(), device) {
		_, _ = socket.WriteToUDPAddrPort(newQuery(n), netip.AddrPortFrom(address, uint16(settings.Port))) // the others may work
	}
	_ = socket.SetReadDeadline(time.Now().Add(window))
	answered, buffer := false, make([]byte, packetSize)
	for len(found) < maxFound {
		size, from, err := socket.ReadFromUDPAddrPort(buffer)
		if err != nil {
			break
		}
		addresses, mapping := readAnswer(buffer[:size], n)
		if answered = answered || len(addresses) > 0; len(addresses) == 0 || !matches(settings, mapping) {
			continue
		}
		first := len(found) == 0
		if found = append(found, nearestFirst(addresses, from.Addr().Unmap())...); first && len(found) > 0 {
			_ = socket.SetReadDeadline(time.Now().Add(grace))
		}
	}
	switch {
	case len(found) > 0:
		return found[:min(len(found), maxFound)], nil
	case answered:
		return nil, fmt.Errorf("controllers answered, and none matches %s of mapping", settings.Match)
	}
	return nil, fmt.Errorf("no controller answered on UDP port %d", settings.Port)
}

// destinations returns each network's broadcast address, and this machine's own.
func destinations(networks []network, device string) (addresses []netip.Addr) {
	for _, n := range networks {
		switch octets := n.Addr().As4(); {
		case device != "" && n.device.Name != device:
		case n.Addr().IsLoopback():
			addresses = append(addresses, n.Addr())
		case n.device.Flags&net.FlagBroadcast != 0 && n.Bits() < 31:
			binary.BigEndian.PutUint32(octets[:], binary.BigEndian.Uint32(octets[:])|^uint32(0)>>n.Bits())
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
