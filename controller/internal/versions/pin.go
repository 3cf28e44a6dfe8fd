package versions

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// fixTimeout is how long a submission waits for its version. A first scan or fetch may take minutes.
	fixTimeout = 5 * time.Second
	// maxUnclaimedRounds outlasts a client's attempts to store the job that a pin was made for.
	maxUnclaimedRounds = 10
)

// Fix gives a job that is about to be stored its version, if it is sure to need one or can take its parent's.
func (v *Versions) Fix(ctx context.Context, job *jobs.Job) error {
	limited, cancel := context.WithTimeout(ctx, fixTimeout)
	defer cancel()

	id, err := v.versionAtStart(limited, job)
	if err == nil && id != "" {
		var pin trees.Pin
		pin, err = v.extend(limited, job.ID, id)
		job.Trees = pin.Version()
	}

	// A slow scan or an election is no reason to refuse the job: its first read fixes the version.
	if err != nil && bus.CodeOf(err) != bus.Refused {
		job.Trees = ""
		return nil
	}
	return err
}

// versionAtStart returns nothing for a job that may never read the trees, which then costs no scan.
func (v *Versions) versionAtStart(ctx context.Context, job *jobs.Job) (string, error) {
	// A site has trees of its own.
	here := func(agent string) bool { return v.Fleet.SiteOf(agent) == "" }
	if !job.Runner && !slices.ContainsFunc(job.Targets, here) {
		return "", nil
	}

	if SureToRead(job) {
		return v.firstVersion(ctx, job)
	}
	if job.Parent == "" {
		return "", nil
	}

	inherited, err := v.pins.Get(ctx, job.Parent)
	if err != nil || inherited.Outdated {
		return "", err
	}
	return inherited.Version(), nil
}

var (
	// readers holds the beginnings of the names of functions that read the trees, and nonReaders the exceptions.
	readers = []string{
		"state.", "cp.", "slsutil.", "defaults.get", "cmd.script",
		"pillar.items", "pillar.data", "pillar.ls", "pillar.obfuscate",
		"saltutil.sync_", "saltutil.refresh_pillar", "saltutil.pillar_refresh",
	}
	nonReaders = []string{
		"cp.recv", "cp.is_cached", "cp.list_minion",
		"state.running", "state.event", "state.clear_", "state.check_request", "state.enable", "state.disable",
		"state.list_disabled", "state.pause", "state.resume", "state.get_pauses", "state.soft_kill",
	}
)

// SureToRead reports whether a job will read the trees. One that it misses gets its version at its first read.
func SureToRead(job *jobs.Job) bool { return slices.ContainsFunc(job.Calls, readsTrees) }

func readsTrees(call jobs.Call) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(call.Function, prefix) }
	if slices.ContainsFunc(nonReaders, begins) {
		return false
	}

	namesFile := func(argument jobs.Value) bool { return bytes.Contains(argument, []byte("salt://")) }
	return slices.ContainsFunc(readers, begins) || slices.ContainsFunc(call.Args, namesFile) || namesFile(call.Kwargs)
}

// firstVersion chooses the version for a job that has none.
func (v *Versions) firstVersion(ctx context.Context, job *jobs.Job) (string, error) {
	parent, err := v.parentOf(ctx, job)
	if err != nil {
		return "", err
	}
	if parent != nil {
		return v.versionOf(ctx, parent)
	}

	version, err := v.current(ctx, BothTrees)
	return version.ID, err
}

// parentOf returns nil unless a runner of this mesh started the job, and is still at work.
func (v *Versions) parentOf(ctx context.Context, job *jobs.Job) (*jobs.Job, error) {
	if job.FromAbove || job.Parent.Check() != nil || job.Parent == job.ID {
		return nil, nil
	}

	parent, err := v.unfinished(ctx, job.Parent)
	if err != nil || parent == nil || !parent.Runner {
		return nil, err
	}
	return parent, nil
}

// unfinished returns a job, or nil if it has finished or was never stored.
func (v *Versions) unfinished(ctx context.Context, id jobs.ID) (*jobs.Job, error) {
	record, err := v.work.Get(ctx, string(id))
	if err != nil || record.Revision == 0 {
		return nil, err
	}

	job, err := v.Ledger.Job(ctx, id)
	if bus.CodeOf(err) == bus.NotFound {
		return nil, nil
	}
	return job, err
}

// extend gives a pin a version, unless it has one that still counts: the first of several controllers decides.
func (v *Versions) extend(ctx context.Context, job jobs.ID, id string) (trees.Pin, error) {
	return v.pins.Change(ctx, job, func(pin *trees.Pin) bool {
		if pin.Version() != "" && !pin.Outdated {
			return false
		}

		if pin.Version() != id {
			pin.IDs, pin.Recorded = append(pin.IDs, id), false
		}
		pin.Outdated = false
		return true
	})
}

// versionOf returns the version of a stored job, and fixes one if it has none. The job's history then has it too.
func (v *Versions) versionOf(ctx context.Context, job *jobs.Job) (string, error) {
	pin, err := v.pins.Get(ctx, job.ID)
	if err != nil {
		return "", err
	}

	if pin.Version() == "" || pin.Outdated {
		id, err := v.nextVersion(ctx, job, pin)
		if err != nil {
			return "", err
		}
		pin, err = v.extend(ctx, job.ID, id)
		if err != nil {
			return "", err
		}
	}

	if pin.Recorded || len(pin.IDs) == 1 && pin.Version() == job.Trees {
		return pin.Version(), nil
	}
	return pin.Version(), v.record(ctx, job.ID, pin.Version())
}

func (v *Versions) nextVersion(ctx context.Context, job *jobs.Job, pin trees.Pin) (string, error) {
	switch {
	case pin.Outdated:
		version, err := v.current(ctx, BothTrees)
		return version.ID, err
	case job.Trees != "":
		return job.Trees, nil
	}
	return v.firstVersion(ctx, job)
}

func (v *Versions) record(ctx context.Context, job jobs.ID, id string) error {
	if err := v.Ledger.AppendWithRetry(ctx, []jobs.Entry{{Kind: jobs.KindTrees, JID: job, Trees: id}}); err != nil {
		return err
	}

	_, err := v.pins.Change(ctx, job, func(pin *trees.Pin) bool {
		pin.Recorded = pin.Version() == id
		return pin.Recorded
	})
	return err
}

// Outdate lets the runner in ctx, and those that started it, take the current version when they next need one.
// It is for a runner that has changed the trees on purpose. The jobs that it has started keep their versions.
func (v *Versions) Outdate(ctx context.Context) error {
	for job := trees.JobOf(ctx); job != nil; {
		_, err := v.pins.Change(ctx, job.ID, func(pin *trees.Pin) bool {
			pin.Outdated = true
			return pin.Version() != ""
		})
		if err != nil {
			return err
		}

		job, err = v.parentOf(ctx, job)
		if err != nil {
			return err
		}
	}

	return nil
}

// OnDisk returns the version in the controllers' own folders, or nothing while one is published.
func (v *Versions) OnDisk(ctx context.Context) (string, error) {
	published, err := v.Published(ctx)
	if err != nil || published != "" {
		return "", err
	}
	return v.agreed(ctx, BothTrees)
}

// FollowEdit is Outdate after a step that may have written to the controllers' own folders.
// before is what OnDisk gave ahead of the step, if that is known: what others edited earlier is no reason to move on.
func (v *Versions) FollowEdit(ctx context.Context, before string) error {
	now, err := v.OnDisk(ctx)
	switch {
	case bus.CodeOf(err) == bus.Refused: // the step may have made the controllers differ
	case err != nil || now == "" || now == before:
		return err
	}
	return v.Outdate(ctx)
}

// FollowPillar is Outdate if the pillar on the controllers' own disks is no longer that of the runner in ctx.
// A published pillar changes only by a push, which is not the runner's doing unless it says so.
func (v *Versions) FollowPillar(ctx context.Context) error {
	job := trees.JobOf(ctx)
	published, err := v.Published(ctx)
	if err != nil || published != "" || job == nil {
		return err
	}
	pin, err := v.pins.Get(ctx, job.ID)
	if err != nil || pin.Version() == "" || pin.Outdated {
		return err
	}

	held, err := v.Open(ctx, pin.Version())
	if err != nil {
		return err
	}
	current, err := v.current(ctx, OnlyPillar)
	if err != nil || samePillar(ctx, held, current) {
		return err
	}
	return v.Outdate(ctx)
}

func samePillar(ctx context.Context, a, b Version) bool {
	first, firstErr := a.Pillar.Manifest(ctx, "")
	second, secondErr := b.Pillar.Manifest(ctx, "")
	return firstErr == nil && secondErr == nil && trees.Digest(first) == trees.Digest(second)
}

func (v *Versions) removeFinishedPins(ctx context.Context) error {
	pins, err := v.pins.All(ctx)
	if err != nil {
		return err
	}

	v.mu.Lock()
	before := v.unclaimed
	v.mu.Unlock()

	unclaimed := map[jobs.ID]int{}
	for id := range pins {
		// A job is stored after its work, so one that is stored and then has no work has finished.
		_, err := v.Ledger.Job(ctx, id)
		stored := err == nil
		if !stored && bus.CodeOf(err) != bus.NotFound {
			return err
		}

		record, err := v.work.Get(ctx, string(id))
		switch {
		case err != nil:
			return err
		case record.Revision > 0:
		case !stored && before[id] < maxUnclaimedRounds:
			unclaimed[id] = before[id] + 1
		default:
			if err := v.pins.Delete(ctx, id); err != nil {
				return err
			}
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	v.unclaimed = unclaimed
	return nil
}
