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

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/bus/trust"
	"github.com/brinemesh/brine/internal/daemon"
)

// probeID is the name under which a controller tries a server's callout.
const probeID = "brine callout probe"

var errWrongConfig = errors.New("it must run the configuration that `brine controller nats-config` prints")

// joinExternal waits until a server answers, and fails if that one is set up wrongly.
func (n *Node) joinExternal(ctx context.Context) (err error) {
	if n.Addresses, err = hostPorts("bus_urls", n.settings.BusURLs, n.settings.Port); err != nil {
		return err
	}
	n.Local = n.Addresses
	if len(n.settings.AdvertiseAddresses) > 0 {
		if n.Addresses, err = hostPorts("advertise_addresses", n.settings.AdvertiseAddresses, n.settings.Port); err != nil {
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
			if err != nil && !bus.Pause(ctx, time.Second) {
				return ctx.Err()
			}
		}
		if err := checkServer(ctx, *account.conn, account.name); err != nil {
			return err
		}
	}
	if n.Store.ConnectedClusterName() != "" {
		n.Size = max(len(n.Local), 3)
	}
	return nil
}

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
		return fmt.Errorf("a NATS server does not know the keys of this cluster_secret: %w (%w)", errWrongConfig, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("a NATS server does not offer TLS: %w (%w)", errWrongConfig, err)
	case untrusted:
		return fmt.Errorf("a NATS server's certificate is from neither this cluster_secret nor tls_ca: %w", err)
	}
	return nil
}

func checkJetStream(conn *nats.Conn) error {
	if enabled, _ := conn.ConnectedServerJetStream(); !enabled && conn.IsConnected() {
		return fmt.Errorf("the NATS server at %s has JetStream turned off: %w", conn.ConnectedAddr(), errWrongConfig)
	}
	return nil
}

func checkServer(ctx context.Context, conn *nats.Conn, wantAccount string) error {
	if account, err := bus.AccountOf(ctx, conn); err == nil && account != wantAccount {
		return fmt.Errorf("the NATS server at %s put the controller in account %s, not %s: %w", conn.ConnectedAddr(), account, wantAccount, errWrongConfig)
	}
	return checkJetStream(conn)
}

// IsProbe reports whether an applicant is a controller trying the callout. It gets in, and can do nothing there.
func (n *Node) IsProbe(applicant bus.Applicant) bool {
	return applicant.ID == probeID && slices.ContainsFunc(n.Secrets, func(secret trust.Secret) bool {
		return trust.Public(secret.User(trust.RoleProbe)) == applicant.Key
	})
}

// CheckServers tries each external server as an agent would, and says what is
// wrong with any that answers. The callout must be served meanwhile.
func (n *Node) CheckServers(ctx context.Context) error {
	if n.Mode != External {
		return nil
	}
	wrong := make([]error, len(n.Local))
	var checks sync.WaitGroup
	for i, address := range n.Local {
		checks.Go(func() {
			conn, err := n.credentials(trust.RoleProbe, []string{address}).Dial(ctx, probeID, nats.NoReconnect())
			if errors.Is(err, nats.ErrAuthorization) {
				wrong[i] = fmt.Errorf("the NATS server at %s has no auth callout to this mesh, so no agent could connect: %w", address, errWrongConfig)
			} else if wrong[i] = explainDial(err); err == nil {
				wrong[i] = checkJetStream(conn)
				conn.Close()
			}
		})
	}
	checks.Wait()
	return errors.Join(wrong...)
}
