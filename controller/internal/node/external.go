package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// probeID is the name under which a controller tries a server's callout.
const probeID = "brine callout probe"

// ErrWrongConfig says what to do about an external server that is set up wrongly.
var ErrWrongConfig = errors.New("it must run the configuration that `brine controller nats-config` prints")

// joinExternal waits until a server answers, and fails if that one is set up wrongly.
func (n *Node) joinExternal(ctx context.Context) (err error) {
	n.Addresses, err = hostPorts("bus_urls", n.settings.BusURLs, n.settings.Port)
	if err != nil {
		return err
	}

	n.Local = n.Addresses
	if len(n.settings.AdvertiseAddresses) > 0 {
		n.Addresses, err = hostPorts("advertise_addresses", n.settings.AdvertiseAddresses, n.settings.Port)
		if err != nil {
			return err
		}
	}

	var notice daemon.Notice
	for _, account := range n.accounts() {
		for *account.conn == nil {
			// Controllers that all started on one server would all lose it at once.
			*account.conn, err = n.credentials(account.role, rotated(n.Local, n.Name)).Dial(ctx, n.Name)
			if wrong := explainDial(err); wrong != nil {
				return wrong
			}
			if err != nil && notice.Fresh(err.Error()) {
				n.log.Warn().Err(err).Msg("waiting for the NATS servers in bus_urls")
			}
			if err != nil && !retry.Pause(ctx, time.Second) {
				return ctx.Err()
			}
		}

		if err := checkServer(ctx, *account.conn, account.name); err != nil {
			return err
		}
	}

	// bus_urls need not name every server, and a cluster has three at least.
	if n.Store.ConnectedClusterName() != "" {
		n.Size = max(len(n.Local), 3)
	}
	return n.requireJetStream(ctx)
}

// rotated returns the addresses, starting at one that a name picks.
func rotated(addresses []string, by string) []string {
	first := 0
	for _, b := range []byte(by) {
		first = (first + int(b)) % len(addresses)
	}
	return slices.Concat(addresses[first:], addresses[:first])
}

// explainDial returns nil unless the error shows a server that is set up wrongly.
func explainDial(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrNkeysNotSupported):
		return fmt.Errorf("a NATS server does not know the keys of this cluster_secret: %w (%w)", ErrWrongConfig, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("a NATS server does not offer TLS: %w (%w)", ErrWrongConfig, err)
	case untrusted:
		return fmt.Errorf("a NATS server's certificate is from neither this cluster_secret nor tls_ca: %w", err)
	}
	return nil
}

func checkJetStream(conn *nats.Conn) error {
	if enabled, _ := conn.ConnectedServerJetStream(); !enabled && conn.IsConnected() {
		return fmt.Errorf("the NATS server at %s has JetStream turned off. If its disk was full, make room and restart it; "+
			"otherwise %w", conn.ConnectedAddr(), ErrWrongConfig)
	}
	return nil
}

// requireJetStream fails if every server has it turned off.
// One whose disk is full turns it off, and the others do without it.
func (n *Node) requireJetStream(ctx context.Context) error {
	if checkJetStream(n.Store) == nil {
		return nil
	}

	answers := eachServer(n, func(address string) error {
		conn, err := n.credentials(trust.RoleStore, []string{address}).Dial(ctx, n.Name, nats.NoReconnect())
		if err != nil {
			return nil //nolint:nilerr // it may have JetStream once it is up
		}
		defer conn.Close()
		return checkJetStream(conn)
	})
	if slices.Contains(answers, nil) {
		return nil
	}
	return errors.Join(answers...)
}

func checkServer(ctx context.Context, conn *nats.Conn, wantAccount string) error {
	if err := checkConnectedVersion(conn); err != nil {
		return err
	}
	if account, err := bus.AccountOf(ctx, conn); err == nil && account != wantAccount {
		return fmt.Errorf("the NATS server at %s put the controller in account %s, not %s: %w", conn.ConnectedAddr(),
			account, wantAccount, ErrWrongConfig)
	}
	return nil
}

// IsProbe reports whether an applicant is a controller trying the callout. It gets in, and can do nothing there.
func (n *Node) IsProbe(applicant bus.Applicant) bool {
	return applicant.ID == probeID && slices.ContainsFunc(n.Secrets, func(secret trust.Secret) bool {
		return trust.Public(secret.User(trust.RoleProbe)) == applicant.Key
	})
}

// eachServer asks about all the external servers at once.
func eachServer[T any](n *Node, ask func(address string) T) []T {
	if n.Mode != External {
		return nil
	}

	answers := make([]T, len(n.Local))
	var asking sync.WaitGroup
	for i, address := range n.Local {
		asking.Go(func() { answers[i] = ask(address) })
	}

	asking.Wait()
	return answers
}

// CheckServers tries each external server as an agent would, and says what is
// wrong with any that answers. admit decides on whoever connects meanwhile.
func (n *Node) CheckServers(ctx context.Context, admit func(bus.Applicant) (bus.Admission, error)) error {
	return errors.Join(eachServer(n, func(address string) error {
		// The callout is served on that very server, which may not have found the others yet.
		callout, err := n.credentials(trust.RoleCallout, []string{address}).Dial(ctx, n.Name, nats.NoReconnect())
		if err != nil {
			return explainDial(err)
		}
		defer callout.Close()

		if err := checkConnectedVersion(callout); err != nil {
			return err
		}
		if bus.ServeCallout(callout, n.Issuers(), admit) != nil || callout.FlushTimeout(bus.StoreTimeout) != nil {
			return nil // it has gone away
		}

		probe, err := n.credentials(trust.RoleProbe, []string{address}).
			Dial(ctx, n.Name, nats.Name(probeID), nats.NoReconnect())
		if errors.Is(err, nats.ErrAuthorization) {
			return fmt.Errorf("the NATS server at %s has no auth callout to this mesh, so no agent could connect: %w",
				address, ErrWrongConfig)
		}
		if err == nil {
			probe.Close()
		}
		return nil
	})...)
}

// InspectServers looks at each external server's version, JetStream and certificate, for CertificateProblems.
func (n *Node) InspectServers(ctx context.Context) {
	certificates := eachServer(n, func(address string) []string {
		conn, err := n.credentials(trust.RoleStore, []string{address}).Dial(ctx, n.Name, nats.NoReconnect())
		if err != nil {
			if wrong := explainDial(err); wrong != nil {
				return []string{wrong.Error()}
			}
			return nil // a server that is down shows in its replicas
		}
		defer conn.Close()

		if err := checkJetStream(conn); err != nil {
			return []string{err.Error()}
		}

		state, _ := conn.TLSConnectionState()
		if len(state.PeerCertificates) == 0 {
			return nil
		}
		return expiryProblem("the certificate of the NATS server at "+address, state.PeerCertificates[0])
	})
	n.serverProblems.Store(new(append(slices.Concat(certificates...), n.oldServers(ctx)...)))
}
