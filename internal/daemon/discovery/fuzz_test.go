package discovery

import (
	"bytes"
	"testing"
)

func FuzzPacket(f *testing.F) {
	asked := nonce{1, 2, 3}
	f.Add(newQuery(asked))
	f.Add(packet(answerMark, asked, []byte(`{"addresses": ["10.0.0.1:4222"], "mapping": {"site": "a"}}`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, ok := readQuery(data); ok && len(data) < packetSize {
			t.Fatalf("a query of %d bytes could draw a larger answer", len(data))
		}
		if addresses, _ := readAnswer(data, asked); len(addresses) > maxAddresses || len(addresses) > 0 && !bytes.Contains(data, asked[:]) {
			t.Fatalf("%q is taken for an answer", data)
		}
	})
}
