package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/audit"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// copyDir, in data_dir, holds the copy that OpenCopy serves.
	copyDir = "store.copy"
	// slowCheck is well within the 90 s that systemd gives a start.
	slowCheck = 30 * time.Second
)

// ErrStoreMissing reports a lone controller that has had a store, and has none.
var ErrStoreMissing = errors.New("the store is missing")

// CheckStorePresent keeps a lone controller from starting empty where a disk is not mounted, or a folder was moved.
// A member of a cluster gets its store from the others.
func CheckStorePresent(settings *config.Controller) error {
	dir := filepath.Join(settings.DataDir, storeDir)
	if ModeOf(settings) != Lone || server.HasStreams(dir) {
		return nil
	}

	used, err := audit.WasUsed(settings.DataDir)
	if err != nil || !used {
		return err
	}
	return fmt.Errorf("%w: %s has lost this mesh's keys and jobs. Put it back, or run `brine restore FILE`, "+
		"or run `brine store accept-loss` to start empty", ErrStoreMissing, dir)
}

// openAudit reads all of an embedded store.
func (n *Node) openAudit() (err error) {
	// A large store on a slow disk can take longer than a service manager waits.
	slow := time.AfterFunc(slowCheck, func() {
		n.log.Warn().Str("folder", n.StoreDir()).Msg("the store's files are still being checked")
		daemon.NotifyReady(n.log)
	})
	defer slow.Stop()

	n.Audit, err = audit.Open(n.settings.DataDir, n.StoreDir(), n.Mode == Clustered, n.log)
	return err
}

// AttachAudit has a store report to the auditor. alone reports whether the mesh has no other controller.
func (n *Node) AttachAudit(store *bus.Store, alone func(context.Context) bool) error {
	servers := audit.Servers{System: bus.System{Conn: n.System}, Size: n.Size, Replicas: n.Replicas, Alone: alone}
	if n.embedded != nil {
		servers.Own, servers.ReplicaStates, servers.CanWrite = n.Name, n.embedded.ReplicaStates, n.embedded.CanWrite
	}
	return n.Audit.Attach(store, servers)
}

// OpenCopy serves a copy of a stopped controller's store as a lone one, even if that belongs to a cluster.
// The copy is checked like any store, and knows its damage. The caller must hold the lock on data_dir.
func OpenCopy(ctx context.Context, settings *config.Controller, log zerolog.Logger) (*bus.Store, func(), error) {
	from := filepath.Join(settings.DataDir, storeDir)
	if !server.HasStreams(from) {
		return nil, nil, fmt.Errorf("%s holds no store", from)
	}

	n := &Node{Name: "copy", Mode: Lone, Size: 1, Replicas: 1, settings: &config.Controller{}, log: log}
	n.settings.DataDir = filepath.Join(settings.DataDir, copyDir)
	remove := func() {
		n.Stop()
		_ = os.RemoveAll(n.settings.DataDir) // or else the next copy removes it
	}

	setAside, err := audit.SetAsideCopies(settings.DataDir)
	if err == nil {
		err = os.RemoveAll(n.settings.DataDir)
	}
	if err == nil {
		err = server.CopyMessages(from, n.StoreDir(), setAside)
	}
	if err == nil {
		err = audit.CopyChecks(settings.DataDir, n.settings.DataDir)
	}
	if err != nil {
		remove()
		return nil, nil, fmt.Errorf("copy the store to %s: %w", n.settings.DataDir, err)
	}

	store, err := n.serveCopy(ctx, ModeOf(settings) == Lone)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return store, remove, nil
}

func (n *Node) serveCopy(ctx context.Context, wasAlone bool) (_ *bus.Store, err error) {
	n.Audit, err = audit.Open(n.settings.DataDir, n.StoreDir(), false, n.log)
	if err != nil {
		return nil, err
	}

	secret := trust.NewSecret()
	private := server.Config{
		Name: n.Name, Host: "127.0.0.1", Port: -1, Private: true,
		StoreDir: n.StoreDir(), Secrets: []trust.Secret{secret},
	}
	noCertificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return nil, errors.ErrUnsupported }
	n.embedded, err = server.Start(ctx, private, noCertificate, n.log)
	if err != nil {
		return nil, err
	}
	n.Store, err = bus.DialInProcess(n.embedded, n.Name, secret.User(trust.RoleStore))
	if err != nil {
		return nil, err
	}

	store, err := bus.NewStore(n.Store)
	if err != nil {
		return nil, err
	}
	if err := n.AttachAudit(store, func(context.Context) bool { return wasAlone }); err != nil {
		return nil, err
	}
	// A stream that is created in a folder that has messages takes them up.
	if err := store.Ensure(ctx, 1); err != nil {
		return nil, err
	}
	return store, n.Audit.Begin(ctx)
}
