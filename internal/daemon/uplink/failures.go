package uplink

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// A failure is why one address could not be used.
type failure struct {
	address string
	err     error
}

type failures []failure

func (f failures) any(test func(error) bool) bool {
	for _, failed := range f {
		if test(failed.err) {
			return true
		}
	}
	return false
}

func (f failures) all(test func(error) bool) bool {
	return !f.any(func(err error) bool { return !test(err) })
}

func isRefusal(err error) bool {
	return errors.Is(err, bus.ErrNotAdmitted) || bus.CodeOf(err) == bus.Refused
}

func isNameError(err error) bool {
	_, ok := errors.AsType[*net.DNSError](err)
	return ok
}

// explain words a round's failures for the log. The same failures give the same text, so that it is logged once.
func (u *Uplink) explain(failed failures, wasConnected bool) string {
	if wasConnected {
		return fmt.Sprintf("left %s: %v", failed[0].address, failed[0].err)
	}
	if failed.any(isRefusal) {
		key := admin.Key{ID: u.settings.ID, Public: trust.Public(u.key)}
		explanation := "waiting for acceptance: the controller is in reach and has not accepted this agent's key. " +
			"There, run `" + key.AcceptCommand() + "`, " +
			"which also takes a key that is denied, as a rebuilt machine's is"
		if _, learned := u.mesh.addresses(); len(learned) > 0 {
			explanation += ". A controller without a quorum refuses accepted keys too: see `brine status`"
		}
		if token := u.token.Load(); token != nil && time.Now().After(token.Expires) {
			explanation += ". The join token expired at " + token.Expires.Format(time.RFC3339)
		}
		return explanation
	}

	reasons := make([]string, len(failed))
	for i, f := range failed {
		reason := f.err
		if untrusted, ok := errors.AsType[*trust.UntrustedError](reason); ok {
			reason = fmt.Errorf("%w. If the mesh has really changed, set brine_finger, join with a new token, "+
				"or remove %s", untrusted, u.mesh.path)
		} else if network, ok := errors.AsType[*net.OpError](reason); ok {
			reason = network.Err // without the local port, which differs each time
		}
		reasons[i] = fmt.Sprintf("%s: %v", f.address, reason)
	}

	slices.Sort(reasons)
	return "the controller is unreachable (" + strings.Join(reasons, "; ") + ")"
}
