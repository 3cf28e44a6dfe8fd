// Package fuzz sends a real controller whatever an accepted agent or syndic could. The
// controller runs in this process, so a panic in it fails the target.
package fuzz

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/e2e/internal/inprocess"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/targeting"
)

const (
	senderID, instance = "mallory", "first"
	// The sender is a target of ownJob, and not of othersJob.
	ownJob    jobs.ID = "20260102150405000002"
	othersJob jobs.ID = "20260102150405000004"
	// secret is in the arguments of othersJob, and in the pillar and the mine of another agent.
	secret = "hunter2-of-alice"
)

// sender is an accepted agent or syndic of a controller of its own.
type sender struct {
	id   string
	link *bus.AgentLink
	// seq is the number of the last record that was sent.
	seq uint64
	// raw has the same rights, and sends bytes as they are.
	raw    *nats.Conn
	admin  *bus.Control
	ledger *jobs.Ledger
	stored *jobs.Reader
}

func trustOnFirstUse() *tls.Config { return trust.Anchors{}.ClientConfig("", func(string) {}) }

// enrol connects under an id, and has the admin accept the key if auto_accept does not.
func enrol(f *testing.F, control *bus.Control, address, id string) (*bus.AgentLink, nkeys.KeyPair) {
	key, err := nkeys.CreateUser()
	must(f, err)
	dial := bus.AgentDial{ID: id, Instance: instance, Key: key, Address: address, TLS: trustOnFirstUse(), Timeout: mesh.WaitLimit}
	link, err := bus.DialAgent(f.Context(), dial)
	if errors.Is(err, bus.ErrNotAdmitted) {
		pending := []admin.Key{{ID: id, State: admin.Pending, Public: trust.Public(key)}}
		_, err = admin.OpChangeKeys.Call(f.Context(), control, admin.KeyChange{Keys: pending, To: admin.Accepted})
		must(f, err)
		link, err = bus.DialAgent(f.Context(), dial)
	}

	must(f, err)
	f.Cleanup(link.Close)
	return link, key
}

func newSender(f *testing.F, id string) *sender {
	f.Helper()
	c := inprocess.Start(f, "agent_event_rate", "1000000", "order_masters", "true")
	for name, text := range map[string]string{
		"pillar/top.sls":    "base: {'*': [all], alice: [secret], 'G@os:Deb* and not P@roles:db.*': [all]}",
		"pillar/all.sls":    "os: {{ grains.get('os') | json }}\nroles: {{ salt['grains.get']('roles', []) | yaml }}",
		"pillar/secret.sls": "password: " + secret,
		"salt/motd":         "welcome\n",
	} {
		mesh.WriteFile(f, filepath.Join(c.Dir, name), text)
	}

	control := mesh.Connect(f, c.Credentials)
	alice, _ := enrol(f, control, c.Address, "alice")
	private := trees.MineEntry{Data: jobs.Text(secret), Allow: &targeting.Target{Expr: "alice"}}
	_, err := trees.OpMinePut.Call(f.Context(), alice, mesh.WaitLimit, trees.MineChange{Put: map[string]trees.MineEntry{"grains": {Data: someGrains(f)}, "private": private}})
	must(f, err)
	link, key := enrol(f, control, c.Address, id)
	raw, err := nats.Connect("tls://"+c.Address, nats.Name(id), nats.Nkey(trust.Public(key), key.Sign), nats.Secure(trustOnFirstUse()),
		nats.CustomInboxPrefix("brine.down."+bus.Token(id)+".inbox"), nats.Timeout(mesh.WaitLimit))
	must(f, err)
	f.Cleanup(raw.Close)
	s := &sender{id: id, link: link, raw: raw, admin: control, ledger: jobs.NewLedger(control.Store)}
	if id == syndicID {
		join(f, link)
	} else {
		_, err = bus.OpHello.Call(f.Context(), link, bus.Hello{Instance: instance, Grains: someGrains(f)})
		must(f, err)
	}

	for id, job := range map[jobs.ID]struct{ target, argument string }{ownJob: {senderID, "hello"}, othersJob: {"alice", secret}} {
		request := jobs.Request{Target: targeting.Target{Expr: job.target}, Calls: []jobs.Call{{Function: "test.echo", Args: []jobs.Value{jobs.Text(job.argument)}}}}
		must(f, s.ledger.Begin(f.Context(), id, &jobs.Job{ID: id, Request: request, Created: time.Now(), Targets: []string{job.target}}))
	}

	s.stored, err = s.ledger.Follow("", 0)
	must(f, err)
	f.Cleanup(s.stored.Close)
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exchange makes one request. Whatever it was, it must be answered, give nothing of another agent's
// away, and leave in the history only what every reader can show, under the sender's name.
func (s *sender) exchange(t *testing.T, ask func(context.Context) ([]byte, error)) {
	ctx, cancel := context.WithTimeout(t.Context(), mesh.WaitLimit)
	defer cancel()

	reply, err := ask(ctx)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrConnectionClosed) {
		t.Fatalf("no answer: %v", err)
	}
	if err != nil {
		reply = []byte(err.Error())
	}
	if bytes.Contains(reply, []byte(secret)) {
		t.Fatalf("the answer holds another agent's secret: %q", reply)
	}

	must(t, s.stored.CatchUp(ctx, func(e jobs.Entry) error {
		// A site may claim any id that is nobody's.
		foreign := e.Agent == "alice" || s.id == senderID && e.Agent != "" && e.Agent != senderID
		if foreign || e.JID == othersJob && e.Kind != jobs.KindJob {
			t.Fatalf("stored for another agent: %+v", e)
		}
		if err := s.ledger.Load(ctx, &e); err != nil {
			return err
		}

		event, err := s.ledger.Event(ctx, &e)
		if err == nil && event.Tag != "" {
			_, err = json.Marshal(event)
		}
		return err
	}))
}

// body is a request within its envelope, which must be CBOR of some shape.
type body = cbor.RawMessage

// fuzzBodies starts from requests as they are meant to be. The first must be granted, which shows that a handler is reached.
func fuzzBodies[Request any](f *testing.F, id string, call func(context.Context, *sender, body) (body, error), seeds ...Request) {
	s := newSender(f, id)
	for i, seed := range seeds {
		encoded, err := cbor.Marshal(seed)
		if i == 0 && err == nil {
			_, err = call(f.Context(), s, encoded)
		}
		must(f, err)
		f.Add(encoded)
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		// What no encoder would wrap is left to FuzzEnvelope.
		if _, err := cbor.Marshal(body(data)); err == nil {
			s.exchange(t, func(ctx context.Context) ([]byte, error) { return call(ctx, s, data) })
		}
	})
}

func fuzzRequest[Request, Reply any](f *testing.F, id string, op bus.AgentOp[Request, Reply], seeds ...Request) {
	fuzzBodies(f, id, func(ctx context.Context, s *sender, request body) (body, error) {
		return bus.AgentOp[body, body](op).Call(ctx, s.link, request)
	}, seeds...)
}

func fuzzBulk[Request, Reply any](f *testing.F, id string, op bus.BulkOp[Request, Reply], seeds ...Request) {
	fuzzBodies(f, id, func(ctx context.Context, s *sender, request body) (body, error) {
		return bus.BulkOp[body, body](op).Call(ctx, s.link, mesh.WaitLimit, request)
	}, seeds...)
}

func someGrains(t testing.TB) jobs.Value {
	encoded, err := value.EncodeCBOR(value.NewDict().Set("id", value.Str("alice")).Set("os", value.Str("Debian")).
		Set("roles", value.StrList([]string{"web", "db"})).Set("ipv4", value.StrList([]string{"10.0.0.1"})).Set("load", value.Float(0.5)))
	must(t, err)
	return encoded
}
