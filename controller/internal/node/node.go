package node

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/controller/internal/audit"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// Node is a controller's place on the bus.
type Node struct {
	Name    string
	Mode    Mode
	Secrets []trust.Secret
	// Callout, Store, Agents, Users and System are its connections, one for each account.
	Callout, Store, Agents, Users, System *nats.Conn
	// Size is how many servers the settings name, and Replicas how many hold each stream.
	Size, Replicas int
	// Addresses are where agents reach this node's bus, and Local where this machine does.
	Addresses, Local []string
	// Authorities are all the CAs that agents are to trust.
	Authorities []*x509.Certificate
	// Audit knows what the store has lost.
	Audit *audit.Auditor

	settings        *config.Controller
	routes          []string
	log             zerolog.Logger
	embedded        *server.Embedded
	userAuthorities []*x509.Certificate
	userCertificate *userCertificate
	// serverProblems are what InspectServers last found.
	serverProblems atomic.Pointer[[]string]
	peerProblems   atomic.Pointer[[]string]
}

// Start embeds a server or waits for the external ones, and connects. The caller must hold the lock on data_dir.
func Start(ctx context.Context, settings *config.Controller, log zerolog.Logger) (_ *Node, err error) {
	n := &Node{Mode: ModeOf(settings), settings: settings, log: log, Size: 1}
	if n.Mode == Clustered {
		n.routes, err = otherPeers(ctx, settings)
		if err != nil {
			return nil, err
		}
	}
	n.userAuthorities, err = trust.ReadAuthorities(settings.TLSCA)
	if err != nil {
		return nil, fmt.Errorf("tls_ca: %w", err)
	}
	n.Name, n.Secrets, err = identify(settings)
	if err != nil {
		return nil, err
	}

	for _, secret := range n.Secrets {
		n.Authorities = append(n.Authorities, secret.ClientAuthority().Certificate)
	}
	n.Authorities = append(n.Authorities, n.userAuthorities...)

	if err := n.openAudit(); err != nil {
		return nil, err
	}

	if n.Mode == External {
		err = n.joinExternal(ctx)
	} else {
		err = n.embed(ctx)
	}
	if err != nil {
		n.Stop()
		return nil, err
	}
	n.Replicas = server.Replicas(n.Size)
	return n, nil
}

type account struct {
	conn **nats.Conn
	role trust.Role
	name string
}

func (n *Node) accounts() []account {
	return []account{
		{&n.Store, trust.RoleStore, bus.AccountStore}, {&n.Callout, trust.RoleCallout, bus.AccountAuth},
		{&n.Agents, trust.RoleAgents, bus.AccountAgents}, {&n.Users, trust.RoleUsers, bus.AccountUsers},
		{&n.System, trust.RoleSystem, bus.AccountSystem},
	}
}

// StoreDir returns the folder of the embedded server's files, or an empty text.
func (n *Node) StoreDir() string {
	if n.Mode == External {
		return ""
	}
	return filepath.Join(n.settings.DataDir, storeDir)
}

func (n *Node) embed(ctx context.Context) error {
	mesh, err := os.ReadFile(filepath.Join(n.StoreDir(), meshFile))
	if err != nil && !os.IsNotExist(err) {
		return err
	}

	host, _ := listenHost(n.settings)
	config := server.Config{
		Name: n.Name, Host: host, Port: n.settings.Port, StoreDir: n.StoreDir(), Secrets: n.Secrets,
		Mesh: string(mesh), Routes: n.routes, ClusterPort: n.settings.ClusterPort,
	}

	if config.Port == 0 {
		config.Port = -1 // any free one
	}

	// The certificate needs only the hosts. The port is known once the server listens.
	advertised, local, err := ownAddresses(n.settings, 1)
	if err != nil {
		return err
	}

	hostname, _ := os.Hostname()
	certificate, err := n.certificateChooser(append(hostsOf(append(advertised, local)), hostname, "localhost"))
	if err != nil {
		return err
	}
	n.embedded, err = server.Start(ctx, config, certificate, n.log)
	if err != nil {
		return err
	}

	n.Size += len(n.routes)
	n.Addresses, local, err = ownAddresses(n.settings, n.embedded.Port())
	if err != nil {
		return err
	}
	n.Addresses, err = n.certified(n.Addresses, n.embedded.Port())
	if err != nil {
		return err
	}

	n.Local = []string{local}
	for _, account := range n.accounts() {
		*account.conn, err = bus.DialInProcess(n.embedded, n.Name, n.Secrets[0].User(account.role))
		if err != nil {
			return fmt.Errorf("connect to the embedded server: %w", err)
		}
	}
	return nil
}

// EnsureStore makes one attempt to create what the store lacks, and ties the embedded server to it.
func (n *Node) EnsureStore(ctx context.Context, store *bus.Store) error {
	err := store.Ensure(ctx, n.Replicas)
	if n.Mode != Clustered {
		return err
	}
	if err != nil {
		return cmp.Or(n.embedded.Refusal(), err)
	}

	mesh, err := store.MeshID(ctx)
	if err != nil || !n.embedded.SetMesh(mesh) {
		return err
	}
	return atomicfile.Write(filepath.Join(n.StoreDir(), meshFile), []byte(mesh), 0o600)
}

// MayHaveSubscriber reports whether a subject of the store's account may have a subscriber.
// Only an embedded server can tell.
func (n *Node) MayHaveSubscriber(subject string) bool {
	return n.embedded == nil || n.embedded.HasSubscriber(bus.AccountStore, subject)
}

// Failed yields the error that the embedded server cannot go on from.
func (n *Node) Failed() <-chan error {
	if n.embedded == nil {
		return nil
	}
	return n.embedded.Failed()
}

// Unwritable yields an error once the embedded server has failed to write, and must be started again.
func (n *Node) Unwritable() <-chan error {
	if n.embedded == nil {
		return nil
	}
	return n.embedded.Unwritable()
}

// Stop closes the connections, and stops the embedded server.
func (n *Node) Stop() {
	for _, account := range n.accounts() {
		if *account.conn != nil {
			(*account.conn).Close()
		}
	}
	if n.embedded != nil {
		n.embedded.Stop()
	}

	if n.Audit == nil {
		return
	}
	if err := n.Audit.Close(); err != nil {
		n.log.Warn().Err(err).Msg("the state of the store's files cannot be noted")
	}
}

// Issuers returns the keys that sign the callout's answers.
func (n *Node) Issuers() (issuers []nkeys.KeyPair) {
	for _, secret := range n.Secrets {
		issuers = append(issuers, secret.Issuer())
	}
	return issuers
}

// Pins returns the fingerprints of Authorities, those in use for agents first.
func (n *Node) Pins() (pins []string) {
	for _, authority := range slices.Concat(n.userAuthorities, n.Authorities[:len(n.Secrets)]) {
		pins = append(pins, trust.Pin(authority))
	}
	return pins
}

// PublicCredentials say where the mesh is and how to know it, and grant nothing.
func (n *Node) PublicCredentials(addresses []string) bus.Credentials {
	credentials := bus.Credentials{Addresses: addresses}
	if n.Mode != External || len(n.userAuthorities) == 0 {
		credentials.ServerName = trust.ServerName
	}
	for _, authority := range n.Authorities {
		credentials.Authorities += string(trust.PEM(authority.Raw))
	}
	return credentials
}

// Nearest puts this machine's way to the bus before the other controllers' addresses.
func (n *Node) Nearest(others []string) []string {
	addresses := slices.Clone(n.Local)
	for _, address := range others {
		if !slices.Contains(addresses, address) && !slices.Contains(n.Addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (n *Node) credentials(role trust.Role, addresses []string) bus.Credentials {
	credentials := n.PublicCredentials(addresses)
	for _, secret := range n.Secrets {
		credentials.Seeds = append(credentials.Seeds, trust.Seed(secret.User(role)))
	}
	return credentials
}

// WriteCredentials keeps the admin's file current. others are the other controllers' addresses;
// nil keeps those that the file has, so that the command line can fall over before this node has heard of them.
func (n *Node) WriteCredentials(others []string) error {
	path := filepath.Join(n.settings.DataDir, bus.CredentialsFile)
	old, _ := bus.ReadCredentials(path)
	if others == nil && n.Mode == Clustered {
		others = old.Addresses
	}

	data, err := json.MarshalIndent(n.credentials(trust.RoleAdmin, n.Nearest(others)), "", "  ")
	if err != nil {
		return err
	}

	if saved, _ := os.ReadFile(path); string(saved) == string(data) {
		return nil
	}
	return atomicfile.Write(path, data, 0o600)
}
