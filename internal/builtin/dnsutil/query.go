package dnsutil

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const queryTimeout = 5 * time.Second

// servers returns the name server that the call names, or else the machine's.
func servers(c *function.Call) (addresses []string) {
	names := []value.Value{c.Value("nameserver")}
	if c.Str("nameserver") == "" {
		configured, _ := value.Traverse(c.Grains(), "dns:nameservers", ":")
		names, _ = value.Sequence(configured)
	}
	for _, name := range names {
		address := value.Text(name)
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(address, "53")
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// lookup asks DNS itself, as dig does: package net would answer from the hosts
// file first. A name that does not exist has no records.
func lookup(c *function.Call, host string, kind dnsmessage.Type) (records []dnsmessage.ResourceBody, err error) {
	name, err := dnsmessage.NewName(strings.TrimSuffix(host, ".") + ".")
	question := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: kind, Class: dnsmessage.ClassINET}},
	}
	packed, failure := question.Pack()
	if err != nil || failure != nil {
		return nil, fmt.Errorf("%q is not a domain name", host)
	}
	err = errors.New("no name server is configured: name one")
	// A datagram may be lost, so each server gets a second try.
	for _, server := range slices.Repeat(servers(c), 2) {
		var answer dnsmessage.Message
		if answer, err = exchange(c.Ctx, "udp", server, packed); answer.Truncated {
			answer, err = exchange(c.Ctx, "tcp", server, packed)
		}
		if err == nil && (answer.ID != question.ID || answer.RCode != dnsmessage.RCodeSuccess && answer.RCode != dnsmessage.RCodeNameError) {
			err = fmt.Errorf("%s gave no usable answer (%v)", server, answer.RCode)
		}
		if err != nil {
			continue
		}
		for _, record := range answer.Answers {
			if record.Header.Type == kind {
				records = append(records, record.Body)
			}
		}
		return records, nil
	}
	return nil, fmt.Errorf("look up %s: %w", host, err)
}

func exchange(ctx context.Context, network, server string, question []byte) (answer dnsmessage.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	connection, err := new(net.Dialer).DialContext(ctx, network, server)
	if err != nil {
		return answer, err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.SetDeadline(time.Now()) })()
	if network == "tcp" {
		question = append(binary.BigEndian.AppendUint16(nil, uint16(len(question))), question...)
	}
	if _, err := connection.Write(question); err != nil {
		return answer, err
	}
	buffer, size := make([]byte, math.MaxUint16), 0
	if network == "udp" {
		size, err = connection.Read(buffer)
	} else if _, err = io.ReadFull(connection, buffer[:2]); err == nil {
		size, err = io.ReadFull(connection, buffer[:binary.BigEndian.Uint16(buffer)])
	}
	if err == nil {
		err = answer.Unpack(buffer[:size])
	}
	return answer, err
}

// present writes a record as dig +short does. An MX record is a list of its two words.
func present(record dnsmessage.ResourceBody) value.Value {
	switch r := record.(type) {
	case *dnsmessage.AResource:
		return value.Str(netip.AddrFrom4(r.A).String())
	case *dnsmessage.AAAAResource:
		return value.Str(netip.AddrFrom16(r.AAAA).String())
	case *dnsmessage.NSResource:
		return value.Str(r.NS.String())
	case *dnsmessage.MXResource:
		return value.StrList([]string{strconv.Itoa(int(r.Pref)), r.MX.String()})
	case *dnsmessage.TXTResource:
		return value.Str(strings.Trim(fmt.Sprintf("%q", r.TXT), "[]"))
	}
	return value.None
}
