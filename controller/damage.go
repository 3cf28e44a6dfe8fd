package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/audit"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/metrics"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const lossAcceptedTag = "brine/store/loss_accepted"

// watchStore checks the store, and the ways to the other servers, until ctx ends or the store must be opened again.
func (c *controller) watchStore(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.node.Audit.Run(ctx) })
	group.Go(func() error { c.node.WatchPeers(ctx); return nil })
	group.Go(func() error { return c.shareFullDisks(ctx) })
	return group.Wait()
}

// isAlone reports whether no other controller has ever joined, or all have been forgotten.
func (c *controller) isAlone(ctx context.Context) bool {
	if c.node.Mode == node.Lone {
		return true
	}
	leases, err := c.leases.Stored(ctx)
	return err == nil && len(leases) <= 1
}

// checkStore returns once it is known what the store has lost, if anything.
func (c *controller) checkStore(ctx context.Context) error {
	var notice daemon.Notice
	for began := time.Now(); ; {
		err := c.node.Audit.Begin(ctx)
		if err == nil {
			break
		}
		if time.Since(began) > warnAfter && notice.Fresh(err.Error()) {
			c.log.Warn().Err(err).Msg("waiting to check the store")
		}
		if !retry.Pause(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}

	// An admin may have accepted the loss while the controller was stopped.
	user, err := c.node.Audit.TakeAcceptance()
	if user != "" && err == nil {
		_, err = c.acceptLoss(ctx, access.AdminPrincipal(), user)
	}
	return err
}

// acceptLoss goes on with what is left of the store. A damaged stream that grants access may hold values from before a
// revocation, so all access in it is withdrawn. It is safe to repeat after a failure.
func (c *controller) acceptLoss(ctx context.Context, p *access.Principal, user string) (admin.AcceptedLoss, error) {
	var accepted admin.AcceptedLoss
	if err := c.node.Audit.ShareFindings(ctx); err != nil {
		return accepted, err
	}
	accepted.Damage = c.node.Audit.Damage()
	if len(accepted.Damage) == 0 {
		return accepted, nil
	}

	var lines []string
	for _, damage := range accepted.Damage {
		step, err := c.withdrawAccess(ctx, damage.Stream)
		if err != nil {
			return accepted, err
		}
		if step != "" {
			accepted.Steps = append(accepted.Steps, step)
		}
		lines = append(lines, damage.String())
	}

	event := value.NewDict().Set("user", value.Str(p.RecordedName(user))).Set("damage", value.StrList(lines))
	c.events.Record(ctx, lossAcceptedTag, event)
	c.log.Warn().Str("user", p.RecordedName(user)).Strs("damage", lines).Msg("the store's loss is accepted")

	if err := c.control.Store.ResetChecks(ctx); err != nil {
		return accepted, err
	}
	return accepted, c.node.Audit.ShareFindings(ctx)
}

// withdrawAccess returns a sentence on what it did, or nothing for a stream that grants no access.
func (c *controller) withdrawAccess(ctx context.Context, stream string) (string, error) {
	switch stream {
	case bus.Keys.Stream():
		count, err := c.unacceptKeys(ctx)
		return fmt.Sprintf("Accepted keys that are pending again: %d. A key that was rejected or deleted "+
			"may be among them, or may apply anew: look at `brine key`, and accept those you know.", count), err
	case bus.Users.Stream():
		return "All users and logins are removed: add them again with `brine user add`.", c.removeAllUsers(ctx)
	case bus.Tokens.Stream():
		return "All join tokens are revoked.", bus.OpenBucket[struct{}](c.control.Store, bus.Tokens).Clear(ctx)
	}
	return "", nil
}

func (c *controller) unacceptKeys(ctx context.Context) (count int, err error) {
	// A rewrite keeps the record's other fields.
	type key struct {
		State admin.KeyState `json:"state"`
	}
	bucket := bus.OpenBucket[key](c.control.Store, bus.Keys)
	records, _, err := bucket.List(ctx) // a record that cannot be read counts as not accepted
	if err != nil {
		return 0, err
	}

	var writes errgroup.Group
	writes.SetLimit(32)
	for _, record := range records {
		if record.Value.State != admin.Accepted {
			continue
		}

		count++
		record.Value.State = admin.Pending
		writes.Go(func() error {
			_, err := bucket.Put(ctx, record)
			return err
		})
	}
	return count, writes.Wait()
}

func (c *controller) removeAllUsers(ctx context.Context) error {
	if err := bus.OpenBucket[struct{}](c.control.Store, bus.Users).Clear(ctx); err != nil {
		return err
	}
	// The others' requests are checked one by one, but an admin reads the store directly.
	return c.system.KickAdmins(ctx)
}

// AcceptMissingStore lets a lone controller start empty, if it refuses to since its store is missing.
// It reports false if the controller is running, or its store is not missing.
func AcceptMissingStore(cfg Config, user string) (bool, error) {
	// The request to a running controller reports whatever else is wrong.
	settings, _ := cfg.load()
	if settings == nil || !errors.Is(node.CheckStorePresent(settings), node.ErrStoreMissing) {
		return false, nil
	}

	unlock, err := daemon.Lock(settings.DataDir)
	if errors.Is(err, daemon.ErrLocked) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer unlock()
	return true, audit.AcceptMissingStore(settings.DataDir, user)
}

// storeProblems are for the status, whether or not this controller has a quorum.
func (c *controller) storeProblems() []string {
	problems := c.node.Audit.MeshProblems()
	if c.inService() != nil {
		// In service, these reach the status through its lease.
		for _, problem := range c.ownProblems() {
			problems = append(problems, "controller "+c.node.Name+": "+problem)
		}
	}
	return problems
}

func (c *controller) readStoreMetrics(s metrics.Scrape) {
	figures := c.node.Audit.Metrics()
	s.Gauge("brine_store_damaged_streams", "Streams that have lost what they had acknowledged.", float64(figures.Lost))
	s.Gauge("brine_store_damaged_replicas", "Damaged copies of streams, not yet mended.", float64(figures.Replicas))
	s.Gauge("brine_store_set_aside", "Folders of damaged files in data_dir.", float64(figures.SetAside))
}
