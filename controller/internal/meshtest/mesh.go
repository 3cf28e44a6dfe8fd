// Package meshtest runs the parts of controllers, a real NATS server and scripted agents in one testing/synctest
// bubble. Minutes on the bubble's clock take milliseconds, so a test can outwait a lease or a deadline, and can
// check that nothing happens in a span of time.
//
// Nothing listens on a socket, and everyone shares one account. Tests that use this package cannot be parallel.
package meshtest

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// LostAfter is the controllers' lost_after.
	LostAfter = 20 * time.Second
	// Takeover is enough time for a dead controller's lease to run out, and for its work to be adopted.
	Takeover = 12 * time.Second

	// awaitLimit bounds Await, on the bubble's clock.
	awaitLimit = 2 * time.Minute
)

// nextStart is when the next bubble's clock starts. Job ids never go back within a process, so neither may the clock.
var nextStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Mesh is one server with an empty store. Its methods end the test if they fail.
type Mesh struct {
	// Store and Ledger have a connection of their own, which outlasts every controller.
	Store  *bus.Store
	Ledger *jobs.Ledger
	// Settings, as YAML by key, and Runners are for the controllers that start from now on.
	Settings map[string]string
	Runners  []function.Function
	// StateTree is the folder that the controllers serve as salt://.
	StateTree string

	t           *testing.T
	server      *natsd.Server
	controllers []*Controller
}

// Run runs a test in a bubble, and fails it if a goroutine is left once all has been stopped.
func Run(t *testing.T, test func(t *testing.T, m *Mesh)) {
	t.Helper()
	prepareResolver()

	// nats.go keeps timers in a sync.Pool, and no bubble may use another's. Two collections empty it.
	runtime.GC()
	runtime.GC()

	others := goleak.IgnoreCurrent()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(nextStart))
		bubble := goleak.IgnoreCurrent()
		t.Cleanup(func() {
			goleak.VerifyNone(t, others, bubble)
			nextStart = time.Now().Add(time.Hour).Truncate(time.Hour)
		})
		test(t, newMesh(t))
	})
}

// prepareResolver keeps the look-ups for a controller's grains from asking any name server. It makes a first
// one outside any bubble, since package net then creates a channel that all later ones use.
var prepareResolver = sync.OnceFunc(func() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a test has no name server")
	}}
	_, _ = net.DefaultResolver.LookupHost(context.Background(), "localhost")
})

func newMesh(t *testing.T) *Mesh {
	server, err := natsd.NewServer(&natsd.Options{
		DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
	})
	Check(t, err)

	server.Start()
	t.Cleanup(func() {
		server.Shutdown()
		server.WaitForShutdown()
	})
	if !server.ReadyForConnections(time.Minute) {
		t.Fatal("the NATS server did not start")
	}

	m := &Mesh{t: t, server: server, StateTree: t.TempDir(), Settings: map[string]string{}}
	m.Store, err = bus.NewStore(m.connect())
	Check(t, err)
	Check(t, m.Store.Ensure(t.Context(), 1))
	m.Ledger = jobs.NewLedger(m.Store)
	return m
}

func (m *Mesh) connect() *nats.Conn {
	conn, err := nats.Connect("", nats.InProcessServer(m.server), nats.NoReconnect())
	Check(m.t, err)
	m.t.Cleanup(conn.Close)
	return conn
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await lets time pass until a condition holds.
func (m *Mesh) Await(what string, holds func() bool) {
	m.t.Helper()
	giveUp := time.Now().Add(awaitLimit)
	for synctest.Wait(); !holds(); m.Pass(250 * time.Millisecond) {
		if time.Now().After(giveUp) {
			m.t.Fatalf("waited %v for %s", awaitLimit, what)
		}
	}
}

// Pass lets time pass, and returns when all that it has set off has been done.
func (m *Mesh) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// Report returns a job's state, with its returns.
func (m *Mesh) Report(id jobs.ID) *jobs.Report {
	m.t.Helper()
	report, err := m.Ledger.Report(m.t.Context(), id, true)
	Check(m.t, err)
	return report
}

// AwaitDone returns a job's state once its owner has finished it.
func (m *Mesh) AwaitDone(id jobs.ID) *jobs.Report {
	m.t.Helper()
	m.Await("job "+string(id)+" to end", func() bool { return m.Report(id).Done })
	return m.Report(id)
}

// Entries returns the ledger's entries of one kind, in order and with their data, as every reader sees them.
func (m *Mesh) Entries(kind jobs.Kind) (entries []jobs.Entry) {
	m.t.Helper()
	reader, err := m.Ledger.Follow("", 0)
	Check(m.t, err)
	defer reader.Close()

	Check(m.t, reader.CatchUp(m.t.Context(), func(e jobs.Entry) error {
		if e.Kind != kind {
			return nil
		}
		err := m.Ledger.Load(m.t.Context(), &e)
		entries = append(entries, e)
		return err
	}))
	return entries
}

// background returns a context that, unlike the test's own, lasts until it is cancelled.
func (m *Mesh) background() (context.Context, context.CancelFunc) {
	return context.WithCancel(context.WithoutCancel(m.t.Context()))
}
