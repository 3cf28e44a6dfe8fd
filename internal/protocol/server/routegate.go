package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/protocol/trust"
)

const (
	// A route certificate names its holder as NAME.STORE, followed by claimSuffix.
	claimSuffix = ".route.brine.invalid"
	// STORE is one of these, or the mesh's id.
	emptyStore, unnamedStore = "empty", "unnamed"
)

// routeGate refuses the routes that would destroy a store.
// JetStream lets empty servers elect a leader, and a server that follows that leader deletes its streams.
// So servers say in their certificates what they hold, and an empty one joins only a cluster that is all empty or that
// has a majority of its stores.
type routeGate struct {
	config Config

	mu   sync.Mutex
	mesh string
	// seen has the store that each other server last claimed.
	seen map[string]string
	open bool
	// refusal is why a route was last refused.
	refusal error
}

func newRouteGate(config Config) *routeGate {
	g := &routeGate{config: config, seen: map[string]string{}, open: HasStreams(config.StoreDir)}
	if g.open {
		g.mesh = config.Mesh
	}
	return g
}

func (g *routeGate) tlsConfig() *tls.Config {
	pool := x509.NewCertPool()
	for _, secret := range g.config.Secrets {
		pool.AddCert(secret.RouteAuthority().Certificate)
	}

	return &tls.Config{
		ServerName: trust.ServerName, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.certificate() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return g.certificate() },
		VerifyConnection: func(state tls.ConnectionState) error {
			for _, name := range state.PeerCertificates[0].DNSNames {
				if claim, ok := strings.CutSuffix(name, claimSuffix); ok {
					peer, store, _ := strings.Cut(claim, ".")
					return g.admit(peer, store)
				}
			}
			return errors.New("the server does not say what it stores")
		},
	}
}

func (g *routeGate) certificate() (*tls.Certificate, error) {
	g.mu.Lock()
	store := g.mesh
	g.mu.Unlock()

	if store == "" {
		store = emptyStore
		if HasStreams(g.config.StoreDir) {
			store = unnamedStore
		}
	}

	certificate, err := g.config.Secrets[0].RouteAuthority().Issue([]string{g.config.Name + "." + store + claimSuffix})
	return &certificate, err
}

func (g *routeGate) admit(peer, store string) error {
	g.mu.Lock()
	defer g.mu.Unlock()

	if peer == g.config.Name {
		return nil // the server itself deals with a route to its own name
	}

	g.seen[peer] = store
	err := g.checkLocked(peer, store)
	if err != nil || g.mesh == "" {
		g.refusal = err
	}
	return err
}

func (g *routeGate) checkLocked(peer, store string) error {
	if g.mesh != "" && store != g.mesh && store != emptyStore && store != unnamedStore {
		return fmt.Errorf("%s and this controller have the stores of different meshes, "+
			"and joining would delete one. Empty the data_dir that is out of date", peer)
	}
	if g.open {
		return nil
	}

	stores := 0
	for _, store := range g.seen {
		if store != emptyStore {
			stores++
		}
	}

	majority := Replicas(len(g.config.Routes)+1)/2 + 1
	allEmpty := stores == 0 && len(g.seen) >= len(g.config.Routes)
	g.open = stores >= majority || allEmpty
	switch {
	case g.open:
		return nil
	case stores == 0:
		return fmt.Errorf("this controller is empty, and has reached %d of the %d others", len(g.seen), len(g.config.Routes))
	}

	return fmt.Errorf("this controller is empty, and joining could delete the others' stores: "+
		"it needs to reach %d that have one, and has reached %d. "+
		"If the rest are lost, stop one that has its store, run `brine backup FILE` there, "+
		"and restore that into an empty cluster", majority, stores)
}

// Replicas returns how many of a cluster's servers hold each stream. It is odd,
// so that listing a server beside the one that it replaces changes nothing.
func Replicas(servers int) int {
	const most = 5 // JetStream's limit
	return min(servers-1+servers%2, most)
}

// Refusal says why the server last kept away from another, or returns nil.
func (e *Embedded) Refusal() error {
	e.gate.mu.Lock()
	defer e.gate.mu.Unlock()
	return e.gate.refusal
}

// SetMesh records which mesh the server's store belongs to, and reports whether that has changed. From then on the
// server joins no server of another mesh.
func (e *Embedded) SetMesh(mesh string) (changed bool) {
	g := e.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	changed, g.mesh = mesh != g.mesh, mesh
	return changed
}
