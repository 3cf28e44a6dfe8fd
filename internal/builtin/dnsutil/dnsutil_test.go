package dnsutil

import (
	"encoding/binary"
	"net"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// answer gives text records only over TCP, as if they were too large for a datagram.
func answer(question []byte, overTCP bool) []byte {
	var m dnsmessage.Message
	if m.Unpack(question) != nil {
		return nil
	}

	m.Response = true
	switch asked := m.Questions[0]; {
	case asked.Name.String() == "missing.test.":
		m.RCode = dnsmessage.RCodeNameError
	case asked.Name.String() == "broken.test.":
		m.RCode = dnsmessage.RCodeServerFailure
	case asked.Type == dnsmessage.TypeTXT && !overTCP:
		m.Truncated = true
	default:
		m.Answers = everyRecord(asked)
	}

	packed, _ := m.Pack()
	return packed
}

// everyRecord returns one record of each kind, whichever was asked for.
func everyRecord(asked dnsmessage.Question) (records []dnsmessage.Resource) {
	host := dnsmessage.MustNewName("host.test.")
	header := dnsmessage.ResourceHeader{Name: asked.Name, Class: asked.Class}

	for _, body := range []dnsmessage.ResourceBody{
		&dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}},
		&dnsmessage.AAAAResource{AAAA: [16]byte{0: 0xfd, 15: 1}},
		&dnsmessage.NSResource{NS: host},
		&dnsmessage.MXResource{Pref: 10, MX: host},
		&dnsmessage.TXTResource{TXT: []string{"a b", "c"}},
	} {
		records = append(records, dnsmessage.Resource{Header: header, Body: body})
	}
	return records
}

// serve starts a name server on loopback, and returns its address. It takes one TCP connection.
func serve(t *testing.T) string {
	stream, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	datagrams, err := net.ListenPacket("udp", stream.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stream.Close(); datagrams.Close() })

	go func() {
		buffer := make([]byte, 512)
		for {
			n, from, err := datagrams.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = datagrams.WriteTo(answer(buffer[:n], false), from)
		}
	}()

	go func() {
		connection, err := stream.Accept()
		if err != nil {
			return
		}
		defer connection.Close()

		buffer := make([]byte, 512)
		n, _ := connection.Read(buffer)
		packed := answer(buffer[2:max(n, 2)], true)
		_, _ = connection.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...))
	}()

	return stream.Addr().String()
}

func TestLookups(t *testing.T) {
	env := function.NewEnv(function.Env{Functions: function.NewRegistry(functions)})
	server := value.NewDict().Set("nameserver", value.Str(serve(t)))

	for call, want := range map[string]string{
		"dig.A localhost":        "['192.0.2.1']",
		"dnsutil.AAAA host.test": "['fd00::1']",
		"dig.NS test":            "['192.0.2.1']",
		"dig.MX test":            "[['10', 'host.test.']]",
		"dig.TXT test":           `['"a b" "c"']`,
		"dig.A missing.test":     "[]",
		"dig.A broken.test":      "ERROR: look up broken.test",
		"dig.A a..b":             `ERROR: "a..b" is not a domain name`,
	} {
		fun, name, _ := strings.Cut(call, " ")
		result := function.Execute(t.Context(), env, &function.Job{}, fun, []value.Value{value.Str(name)}, server)
		if got := value.Text(result.Value); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s, want %s", call, got, want)
		}
	}
}
