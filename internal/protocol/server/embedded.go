package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const tlsTimeoutSeconds = 10

// Embedded is a NATS server in this process.
type Embedded struct {
	server *natsd.Server
	gate   *routeGate
	log    *logger
}

// Start runs a server, and returns once it listens. certificate chooses what clients see.
func Start(
	ctx context.Context, config Config, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error),
	log zerolog.Logger,
) (*Embedded, error) {
	options := &natsd.Options{}
	if err := options.ProcessConfigString(config.Text()); err != nil {
		return nil, fmt.Errorf("NATS configuration: %w", err)
	}

	options.NoSigs, options.DontListen = true, config.Private
	// An early first ping would break the handshake of an agent whose admission is slow.
	options.DisableShortFirstPing = true
	options.TLS, options.TLSTimeout = true, tlsTimeoutSeconds
	options.TLSConfig = &tls.Config{
		GetCertificate: certificate, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true,
	}

	gate := newRouteGate(config)
	if len(config.Routes) > 0 {
		options.Cluster.TLSConfig, options.Cluster.TLSTimeout = gate.tlsConfig(), tlsTimeoutSeconds
	}

	server, err := natsd.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("NATS configuration: %w", err)
	}

	embedded := &Embedded{server, gate, newLogger(log)}
	server.SetLoggerV2(embedded.log, false, false, false)
	server.Start()

	for !server.ReadyForConnections(50 * time.Millisecond) {
		select {
		case err = <-embedded.Failed():
		case <-ctx.Done():
			err = ctx.Err()
		default:
			continue
		}

		embedded.Stop()
		return nil, err
	}

	return embedded, nil
}

// InProcessConn connects without a socket, for nats.InProcessServer.
func (e *Embedded) InProcessConn() (net.Conn, error) { return e.server.InProcessConn() }

// Port returns the port on which it listens for clients.
func (e *Embedded) Port() int {
	address, _ := e.server.Addr().(*net.TCPAddr)
	return address.Port
}

// HasSubscriber reports whether anyone in the cluster listens on a subject of an account.
func (e *Embedded) HasSubscriber(account, subject string) bool {
	found, err := e.server.LookupAccount(account)
	return err != nil || found.SubscriptionInterest(subject)
}

// Failed yields the error that the server cannot go on from.
func (e *Embedded) Failed() <-chan error { return e.log.fatal }

// Unwritable yields the first failed write to the disk. The stream that it hit takes no more writes until the server is
// started again.
func (e *Embedded) Unwritable() <-chan error { return e.log.unwritable }

// Stop hands over whatever the server leads, and waits until its files are closed.
func (e *Embedded) Stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// CanWrite reports whether every write to the disk has worked so far.
func (e *Embedded) CanWrite() bool { return !e.log.writeFailed.Load() }

// ReplicaStates returns what the server believes that it has of each stream.
func (e *Embedded) ReplicaStates() (map[string]bus.ReplicaState, error) {
	report, err := e.server.Jsz(&natsd.JSzOptions{Account: bus.AccountStore, Streams: true})
	if err != nil {
		return nil, err
	}

	states := map[string]bus.ReplicaState{}
	for _, account := range report.AccountDetails {
		for _, stream := range account.Streams {
			states[stream.Name] = bus.ReplicaState{
				Last: stream.State.LastSeq, Count: stream.State.Msgs, Bytes: stream.State.Bytes,
			}
		}
	}
	return states, nil
}
