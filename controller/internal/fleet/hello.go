package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// maxGrains bounds an agent's grains, encoded. As JSON they must still fit one message.
	maxGrains = 256 << 10
	maxLabel  = 128
)

// Hello makes an instance the one that takes an agent's jobs, unless another still answers.
func (f *Fleet) Hello(ctx context.Context, id string, hello bus.Hello) error {
	if err := jobs.CheckInstance(hello.Instance); err != nil {
		return bus.Errorf(bus.Refused, "%v", err)
	}
	if len(hello.Grains) > maxGrains {
		return bus.Errorf(bus.Refused, "the grains take %d bytes, and the limit is %d", len(hello.Grains), maxGrains)
	}
	if max(len(hello.Version), len(hello.Address), len(hello.Saltenv), len(hello.Pillarenv), len(hello.Boot)) > maxLabel {
		return bus.Errorf(bus.Refused,
			"the agent's saltenv, pillarenv, version or address is over the limit of %d bytes", maxLabel)
	}

	sum := sha256.Sum256(hello.Grains)
	next := Record{
		Instance: hello.Instance, Up: true, Version: hello.Version, Address: hello.Address,
		GrainsDigest: hex.EncodeToString(sum[:16]),
	}

	// A reconnect that changes nothing writes nothing.
	known := f.Record(id)
	unchanged := known.Instance == next.Instance && known.GrainsDigest == next.GrainsDigest &&
		known.Address == next.Address
	if known.Up && unchanged && known.Holder.Reports == (len(hello.Lineage) > 0) {
		return nil
	}

	grains, err := value.DecodeCBORDict(hello.Grains)
	if err != nil {
		return bus.Errorf(bus.Refused, "the grains cannot be read: %v", err)
	}

	next.Grains, next.Saltenv, next.Pillarenv = (*targeting.Data)(grains), hello.Saltenv, hello.Pillarenv

	var clone error
	_, err = f.bucket.Change(ctx, id, func(r *Record) bool {
		next.Holder, next.Claimants, clone = f.nextHolder(ctx, id, *r, hello)
		if clone != nil {
			changed := !slices.Equal(r.Claimants.Refused, next.Claimants.Refused)
			r.Claimants = next.Claimants
			return changed
		}

		next.Since = r.Since
		if !r.Up || r.Instance != next.Instance {
			next.Since = clock.Now().UTC()
		}
		next.Approval = r.approvalFor(next)
		*r = next
		return true
	})

	if clone != nil {
		return clone
	}
	if err != nil {
		return err
	}
	return f.mirror.Sync(ctx)
}
