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

	"github.com/brinemesh/brine/internal/lang/value"
)

const queryTimeout = 5 * time.Second

// lookup asks DNS itself, as dig does: package net would answer from the hosts
// file first. A name that does not exist has no records.
func lookup(
	ctx context.Context, servers []string, host string, kind dnsmessage.Type,
) ([]dnsmessage.ResourceBody, error) {
	q, err := newQuery(host, kind)
	if err != nil {
		return nil, fmt.Errorf("%q is not a domain name", host)
	}

	// A datagram may be lost, so each server gets a second try.
	lastErr := errors.New("no name server is configured: name one")
	for _, server := range slices.Repeat(servers, 2) {
		records, err := q.ask(ctx, server)
		if err == nil {
			return records, nil
		}
		lastErr = err
	}
	return nil, fmt.Errorf("look up %s: %w", host, lastErr)
}

// query is one question, ready to be sent.
type query struct {
	id     uint16
	kind   dnsmessage.Type
	packed []byte
}

func newQuery(host string, kind dnsmessage.Type) (query, error) {
	name, err := dnsmessage.NewName(strings.TrimSuffix(host, ".") + ".")
	if err != nil {
		return query{}, err
	}

	message := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: kind, Class: dnsmessage.ClassINET}},
	}
	packed, err := message.Pack()
	return query{id: message.ID, kind: kind, packed: packed}, err
}

// ask returns the records of the wanted kind that one server has.
func (q query) ask(ctx context.Context, server string) ([]dnsmessage.ResourceBody, error) {
	answer, err := exchange(ctx, "udp", server, q.packed)
	if answer.Truncated {
		answer, err = exchange(ctx, "tcp", server, q.packed)
	}
	if err != nil {
		return nil, err
	}

	conclusive := answer.RCode == dnsmessage.RCodeSuccess || answer.RCode == dnsmessage.RCodeNameError
	if answer.ID != q.id || !conclusive {
		return nil, fmt.Errorf("%s gave no usable answer (%v)", server, answer.RCode)
	}

	var records []dnsmessage.ResourceBody
	for _, record := range answer.Answers {
		if record.Header.Type == q.kind {
			records = append(records, record.Body)
		}
	}
	return records, nil
}

// exchange sends a question and reads the answer. One that cannot be read to its end may still have its header.
func exchange(ctx context.Context, network, server string, question []byte) (answer dnsmessage.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()

	connection, err := new(net.Dialer).DialContext(ctx, network, server)
	if err != nil {
		return answer, err
	}
	defer connection.Close()
	stop := context.AfterFunc(ctx, func() { _ = connection.SetDeadline(time.Now()) })
	defer stop()

	// Over TCP, each message follows its length in two bytes.
	read := readDatagram
	if network == "tcp" {
		question = append(binary.BigEndian.AppendUint16(nil, uint16(len(question))), question...)
		read = readWithLength
	}
	if _, err := connection.Write(question); err != nil {
		return answer, err
	}

	packed, err := read(connection)
	if err != nil {
		return answer, err
	}
	err = answer.Unpack(packed)
	return answer, err
}

func readDatagram(from io.Reader) ([]byte, error) {
	buffer := make([]byte, math.MaxUint16)
	size, err := from.Read(buffer)
	return buffer[:size], err
}

func readWithLength(from io.Reader) ([]byte, error) {
	var size uint16
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}

	message := make([]byte, size)
	_, err := io.ReadFull(from, message)
	return message, err
}

// shortForm writes a record as dig +short does. An MX record is a list of its two words.
func shortForm(record dnsmessage.ResourceBody) value.Value {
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
