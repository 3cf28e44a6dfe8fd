package gitfs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/gitfs/mirror"
)

// remote is one git remote of the settings, with the version of it that is served.
type remote struct {
	*config.GitRemote
	kind Kind
	// group counts the git entries of ext_pillar before this remote's.
	group      int
	fetchFirst bool
	trees      *Trees
	mirror     *mirror.Mirror

	// updating is held through an update, so that versions go into service in order.
	updating chan struct{}
	loaded   sync.Once
	version  atomic.Pointer[mirror.Version]
	problem  atomic.Pointer[string]
	// begun is set once a fetch is sure to come, and tried is closed when the first has ended.
	begun     atomic.Bool
	tried     chan struct{}
	triedOnce sync.Once
}

// held returns the last good version, or nil.
func (r *remote) held() *mirror.Version {
	r.loaded.Do(func() { r.version.Store(r.mirror.Stored()) })
	return r.version.Load()
}

// usable reports whether a reader can go on without waiting for a fetch.
func (r *remote) usable() bool { return r.held() != nil && !r.fetchFirst }

// begin starts the first fetch, if a reader needs it.
func (r *remote) begin(ctx context.Context) {
	if !r.usable() && !r.begun.Swap(true) {
		go r.update(context.WithoutCancel(ctx), false)
	}
}

// await waits for the first fetch, if a reader needs it.
func (r *remote) await(ctx context.Context) error {
	if r.usable() {
		return nil
	}

	select {
	case <-r.tried:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the first fetch of %s has not ended yet: %w", r.Label, context.Cause(ctx))
	}
}

// awaitUpdate waits for the update that is under way, if any.
func (r *remote) awaitUpdate(ctx context.Context) {
	select {
	case r.updating <- struct{}{}:
		<-r.updating
	case <-ctx.Done():
	}
}

// update fetches the remote, and serves the new version if that succeeds.
func (r *remote) update(ctx context.Context, afresh bool) Outcome {
	r.begun.Store(true)
	defer r.triedOnce.Do(func() { close(r.tried) })

	// Wait first for this remote's update before, then for one of the slots that all remotes share.
	for _, slot := range []chan struct{}{r.updating, r.trees.fetching} {
		select {
		case slot <- struct{}{}:
			defer func() { <-slot }()
		case <-ctx.Done():
			return r.failure(context.Cause(ctx))
		}
	}

	previous := r.held()
	version, err := r.mirror.Fetch(ctx, afresh)
	if err != nil {
		outcome := r.failure(err)
		if ctx.Err() != nil {
			return outcome
		}

		// Only the first failure in a row is logged.
		if earlier := r.problem.Swap(&outcome.Problem); earlier == nil {
			r.trees.log.Warn().Str("kind", string(r.kind)).Str("remote", r.Label).Msg(outcome.Problem)
		}
		return outcome
	}

	r.version.Store(version)
	if earlier := r.problem.Swap(nil); earlier != nil {
		r.trees.log.Warn().Str("kind", string(r.kind)).Str("remote", r.Label).Msg("a git remote can be fetched again")
	}
	return Outcome{Remote: r.Label, Changed: previous == nil || previous.Digest != version.Digest}
}

// neverFetched is the error of a reader who needs a remote that has no version.
func (r *remote) neverFetched() error {
	if problem := r.problem.Load(); problem != nil {
		return errors.New(*problem)
	}
	return fmt.Errorf("the %s remote %s has never been fetched", r.kind, r.Label)
}

func (r *remote) failure(err error) Outcome {
	outcome := Outcome{Remote: r.Label, Absent: r.held() == nil}

	served := "its last good version is served"
	if outcome.Absent {
		served = "what needs it fails"
	}
	outcome.Problem = fmt.Sprintf("the %s remote %s cannot be fetched, and %s: %v", r.kind, r.Label, served, err)
	return outcome
}
