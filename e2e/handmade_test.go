package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// handmade is an agent that a test speaks for, message by message.
type handmade struct {
	t    *testing.T
	m    *mesh.Mesh
	id   string
	key  nkeys.KeyPair
	link *bus.AgentLink
	seq  uint64
}

const handmadeInstance = "handmade"

func meshTLS(t *testing.T, m *mesh.Mesh) *tls.Config {
	t.Helper()
	credentials, err := bus.ReadCredentials(m.AdminFile())
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM([]byte(credentials.Authorities)) {
		t.Fatalf("the mesh's CA cannot be read: %v", err)
	}
	return &tls.Config{RootCAs: roots, ServerName: credentials.ServerName, MinVersion: tls.VersionTLS12}
}

func newKey(t *testing.T) nkeys.KeyPair {
	t.Helper()
	key, err := nkeys.CreateUser()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func enrolHandmade(t *testing.T, m *mesh.Mesh, id string) *handmade {
	t.Helper()
	h := &handmade{t: t, m: m, id: id, key: newKey(t)}
	var err error
	h.link, err = h.dial()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.link.Close)
	return h
}

func (h *handmade) dial() (*bus.AgentLink, error) {
	return bus.DialAgent(h.t.Context(), bus.AgentDial{
		ID: h.id, Instance: handmadeInstance, Key: h.key, Address: h.m.Address, TLS: meshTLS(h.t, h.m), Timeout: mesh.WaitLimit,
	})
}

func dialBare(t *testing.T, m *mesh.Mesh, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect("tls://"+m.Address, append(options, nats.Secure(meshTLS(t, m)), nats.NoReconnect(), nats.Timeout(mesh.WaitLimit))...)
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, err
}

// bare returns a connection with the agent's credentials, and the errors that the server sends it.
func (h *handmade) bare() (*nats.Conn, <-chan error) {
	h.t.Helper()
	refusals := make(chan error, 100)
	conn, err := dialBare(h.t, h.m, nats.Name(h.id), nats.Nkey(trust.Public(h.key), h.key.Sign), nats.CustomInboxPrefix("brine.down."+h.id+".inbox"),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	if err != nil {
		h.t.Fatal(err)
	}
	return conn, refusals
}

func (h *handmade) delivery(entries ...jobs.Entry) bus.Delivery {
	delivery := bus.Delivery{Instance: handmadeInstance}
	for _, entry := range entries {
		h.seq++
		entry.Instance, entry.Seq = handmadeInstance, h.seq
		delivery.Records = append(delivery.Records, bus.Encode(entry))
	}
	return delivery
}

func (h *handmade) expect(want bus.RecordStatus, entry jobs.Entry) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), mesh.WaitLimit)
	defer cancel()
	if verdicts, err := bus.OpDeliver.Call(ctx, h.link, h.delivery(entry)); err != nil || verdicts[0].Status != want {
		h.t.Errorf("%s %s%s: want it %s, got %v, %v", entry.Kind, entry.Tag, entry.JID, want, verdicts, err)
	}
}

func eventEntry(tag string) jobs.Entry {
	return jobs.Entry{Kind: jobs.KindEvent, Tag: tag, Data: jobs.Text("data")}
}

func within[T any](t *testing.T, what string, from <-chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-time.After(mesh.WaitLimit):
		t.Fatalf("waited %v for %s", mesh.WaitLimit, what)
	}
	return item
}
