package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	// maxGrains bounds an agent's grains, encoded. As JSON they must still fit one message.
	maxGrains = 256 << 10
	// probePatience is how long an instance gets to show that it still lives.
	// Only one that vanished without closing its connection takes this long.
	probePatience = time.Second
	maxLabel      = 128
)

// Hello makes an instance the one that takes an agent's jobs, unless another still answers.
func (f *Fleet) Hello(ctx context.Context, id string, hello bus.Hello) error {
	if err := jobs.CheckInstance(hello.Instance); err != nil {
		return bus.Errorf(bus.Refused, "%v", err)
	}
	if len(hello.Grains) > maxGrains {
		return bus.Errorf(bus.Refused, "the grains take %d bytes, and the limit is %d", len(hello.Grains), maxGrains)
	}
	if max(len(hello.Version), len(hello.Address), len(hello.Saltenv), len(hello.Pillarenv)) > maxLabel {
		return bus.Errorf(bus.Refused, "the agent's saltenv, pillarenv, version or address is over the limit of %d bytes", maxLabel)
	}
	sum := sha256.Sum256(hello.Grains)
	next := Record{Instance: hello.Instance, Up: true, Version: hello.Version, Address: hello.Address, GrainsDigest: hex.EncodeToString(sum[:16])}
	if known := f.Record(id); known.Up && known.Instance == next.Instance && known.GrainsDigest == next.GrainsDigest && known.Address == next.Address {
		return nil
	}
	grains, err := value.DecodeCBORDict(hello.Grains)
	if err != nil {
		return bus.Errorf(bus.Refused, "the grains cannot be read: %v", err)
	}
	next.Grains, next.Saltenv, next.Pillarenv = (*targeting.Data)(grains), hello.Saltenv, hello.Pillarenv
	var clone error
	_, err = f.bucket.Change(ctx, id, func(r *Record) bool {
		if clone = f.checkForClone(ctx, id, *r, hello); clone != nil {
			return false
		}
		if next.Since = r.Since; !r.Up || r.Instance != next.Instance {
			next.Since = time.Now().UTC()
		}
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

func (f *Fleet) checkForClone(ctx context.Context, id string, current Record, hello bus.Hello) error {
	if current.Instance == "" || current.Instance == hello.Instance {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	if _, err := bus.OpProbe.Call(ctx, f.Hub, id, current.Instance, struct{}{}); err != nil {
		return nil //nolint:nilerr // silence is the answer hoped for
	}
	if f.clones.Fresh(id) {
		f.Log.Warn().Msgf("agent %s has a clone at %s, which is refused while the one at %s answers", id, hello.Address, current.Address)
		f.Events.Fire("brine/agent/"+id+"/clone", value.NewDict().Set("id", value.Str(id)).
			Set("address", value.Str(current.Address)).Set("clone_address", value.Str(hello.Address)))
	}
	return bus.Errorf(bus.Refused, "this is a clone: an agent with the same id and key is running at %s. Give this machine its own id and data_dir", current.Address)
}
