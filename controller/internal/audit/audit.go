// Package audit finds out whether the store still has all that it acknowledged.
//
// NATS does not: it serves whatever its files hold, and a record that it cannot read is one that it
// does not have. So an [Auditor] looks at the store from three sides:
//
//   - An embedded server's files are checked before it opens them, and while it runs (package storefiles).
//   - Each stream is compared with marks of what it has acknowledged, which are kept outside of it.
//   - A stream's replicas are compared with each other.
//
// A replica that is damaged is copied again from the others. A loss that no replica can make good is a
// finding. All controllers share it, and it stays until a backup is restored or an admin accepts it.
package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/brinemesh/brine/controller/internal/storefiles"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// checksDir, in data_dir, has the marks and the findings, and asideDir the damaged files.
	checksDir  = "checks"
	marksFile  = "acknowledged"
	recordFile = "findings.json"
	asideDir   = "damaged"

	checkEvery = 2 * time.Second
)

// Advice says what to do about a finding.
const Advice = "To go back to a backup, stop the controllers, " +
	"move each data_dir (and any external server's store) aside, and run `brine restore FILE`. " +
	"To go on with what is left, run `brine store accept-loss`"

// emptiedAdvice is for a stream of which every copy was damaged.
const emptiedAdvice = "no copy of stream %s was sound, so it has begun again empty. To get back what can still " +
	"be read, stop the controllers, run `brine backup FILE` on one, and restore that file. " +
	"Do so before you accept the loss or remove damaged/"

// ErrReopen asks for the store to be closed and opened again.
var ErrReopen = errors.New("the store must be opened again")

// Auditor watches one controller's store, from before it is opened until after it is closed.
// It is safe for concurrent use, once it is attached.
type Auditor struct {
	dataDir string
	log     zerolog.Logger
	marks   *marks
	// files is nil for external servers.
	files *storefiles.Files

	store   *bus.Store
	servers Servers
	checks  singleflight.Group
	sharing sync.Mutex
	// restarts counts those of the servers that have been noticed.
	restarts atomic.Uint64
	// serversSeen is how many have ever answered.
	serversSeen atomic.Int64

	mu           sync.Mutex
	record       record
	foundAtStart []bus.Damage
	// repairing says, for each stream that this controller is copying again, what was wrong with its own copy.
	repairing map[string]string
	// suspects describes the replicas that are damaged, while others may be whole. An entry ends by itself.
	suspects map[suspectKey]string
	// readings are when each stream of external servers was last read through.
	readings map[string]reading
	// unreadable is why the files could not be read at the last attempt.
	unreadable *fs.PathError
	// serving is set once the controller may have read from the store.
	serving, mustReopen bool
}

// Open checks the files in storeDir, whose server must not be running, and makes them fit to open.
// storeDir is empty for external servers.
func Open(dataDir, storeDir string, clustered bool, log zerolog.Logger) (_ *Auditor, err error) {
	a := &Auditor{
		dataDir: dataDir, log: log,
		repairing: map[string]string{}, suspects: map[suspectKey]string{}, readings: map[string]reading{},
	}
	if err := os.MkdirAll(filepath.Join(dataDir, checksDir), 0o700); err != nil {
		return nil, err
	}

	a.record, err = readRecord(dataDir)
	if err != nil {
		return nil, err
	}
	a.marks, err = openMarks(filepath.Join(dataDir, checksDir, marksFile))
	if err != nil {
		return nil, err
	}

	if storeDir != "" {
		if err := a.checkFiles(storeDir, clustered); err != nil {
			a.marks.file.Close()
			return nil, fmt.Errorf("check the store in %s: %w", storeDir, err)
		}
	}
	return a, nil
}

// CopyChecks gives a copy of a store, in another data_dir, the marks and findings of the original.
func CopyChecks(fromDataDir, toDataDir string) error {
	err := os.CopyFS(filepath.Join(toDataDir, checksDir), os.DirFS(filepath.Join(fromDataDir, checksDir)))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

func (a *Auditor) checkFiles(storeDir string, clustered bool) (err error) {
	checks, damaged := filepath.Join(a.dataDir, checksDir), filepath.Join(a.dataDir, asideDir)
	a.files, err = storefiles.Open(storeDir, checks, damaged, clustered)
	if err != nil {
		return err
	}

	// A member of a cluster may be behind what a majority has acknowledged.
	var acknowledged map[string]uint64
	if !clustered {
		acknowledged = a.marks.lasts()
	}
	report, err := a.files.Check(acknowledged)
	if err != nil {
		return err
	}
	if report.RunByOther {
		a.marks.changeAll(func(tracked *trackedMark) { tracked.Count = 0 })
	}

	// The findings are stored first, since Repair leaves no trace in the store.
	for _, fault := range report.Faults {
		switch {
		case clustered:
			a.log.Error().Str("damage", fault.What).
				Msg("this controller's copy of the store is damaged, and is copied again from the others")
			a.repairing[fault.Stream] = fault.What
		case bus.IsEphemeral(fault.Stream):
			a.log.Warn().Str("damage", fault.What).Msg("the store is damaged, but only in what is written anew")
		default:
			if err := a.recordLoss(bus.Damage{Stream: fault.Stream, What: fault.What}); err != nil {
				return err
			}
		}
	}

	aside, err := a.files.Repair(report.Faults)
	if aside != "" {
		a.log.Warn().Str("folder", aside).Msg("the damaged files are kept: remove them once `brine status` succeeds")
	}
	return err
}

// Close is for when the server has stopped.
func (a *Auditor) Close() error {
	var err error
	if a.files != nil {
		err = a.files.Close()
	}
	return errors.Join(err, a.marks.file.Close())
}

// Servers is what an Auditor needs to know of the NATS servers.
type Servers struct {
	System bus.System
	// Size is how many there are, and Replicas how many hold each stream.
	Size, Replicas int
	// Own is the name of the embedded server, ReplicaStates what it believes that it has, and
	// CanWrite whether its disk takes writes. All are unset for external servers.
	Own           string
	ReplicaStates func() (map[string]bus.ReplicaState, error)
	CanWrite      func() bool
	// Alone reports whether this is the mesh's only controller.
	Alone func(context.Context) bool
}

// Attach has a store report to the auditor. The store must not be in use yet.
func (a *Auditor) Attach(store *bus.Store, servers Servers) error {
	a.store, a.servers = store, servers
	return store.SetAuditor(a)
}

// Acknowledged is part of bus.Auditor.
func (a *Auditor) Acknowledged(stream string, seq uint64) { a.marks.acknowledged(stream, seq) }

// Deleting is part of bus.Auditor.
func (a *Auditor) Deleting(stream string) { a.marks.deleting(stream) }

// Begin makes the checks that must come before any use of the store. Repeat it until it succeeds.
func (a *Auditor) Begin(ctx context.Context) error {
	if err := a.checkStreams(ctx, a.store.Streams()); err != nil {
		return err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.serving = true
	delete(a.repairing, "") // the cluster's own records are back, or no stream would have answered
	return nil
}

// Run goes on checking until ctx ends, or until it returns ErrReopen. It may start before the store answers.
func (a *Auditor) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(name string, check func(context.Context) error) {
		group.Go(func() error { return a.repeat(ctx, name, check) })
	}

	repeat("checking the streams", a.whileServing(a.streamWatch()))
	if a.servers.Replicas > 1 {
		repeat("comparing the replicas", a.newComparison().round)
	}
	if a.files == nil {
		repeat("reading the streams through", a.whileServing(a.readStreams))
	} else {
		repeat("checking the store's files", a.whileServing(a.scrub))
	}
	return group.Wait()
}

func (a *Auditor) repeat(ctx context.Context, name string, check func(context.Context) error) error {
	// An election makes a check fail, and is no news.
	const warnAfter = 10 * checkEvery

	var notice daemon.Notice
	for lastSuccess := time.Now(); retry.Pause(ctx, checkEvery); {
		err := check(ctx)

		a.mu.Lock()
		mustReopen := a.mustReopen
		a.mu.Unlock()
		switch {
		case mustReopen || errors.Is(err, ErrReopen):
			return ErrReopen
		case err == nil:
			lastSuccess = time.Now()
		case ctx.Err() == nil && time.Since(lastSuccess) > warnAfter && notice.Fresh(name):
			a.log.Warn().Err(err).Str("check", name).Msg("a check of the store keeps failing")
		}
	}
	return nil
}

func (a *Auditor) whileServing(check func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		a.mu.Lock()
		serving := a.serving
		a.mu.Unlock()

		if !serving {
			return nil
		}
		return check(ctx)
	}
}

func (a *Auditor) scrub(context.Context) error {
	// On a full disk the files lag behind the server, which is opened again in any case.
	if !a.servers.CanWrite() {
		return nil
	}

	fault, err := a.files.Scrub(a.servers.ReplicaStates)
	a.mu.Lock()
	a.unreadable = nil
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op == "read" {
		a.unreadable = failure
	}
	a.mu.Unlock()

	if fault == nil || err != nil {
		return err
	}
	a.log.Error().Str("damage", fault.What).Msg("the store is damaged, and is closed to be checked")
	return ErrReopen
}

// CheckSound is part of bus.Auditor.
func (a *Auditor) CheckSound(ctx context.Context, stream string) error {
	// An external server may have come back with less since the last check.
	if a.files == nil {
		if err := a.checkStream(ctx, a.store.Stream(stream)); err != nil {
			return err
		}
	}
	return a.checkTrusted(stream)
}

// MayAdmit says why no agent or user may be let in, or returns nil.
func (a *Auditor) MayAdmit() error {
	if err := a.checkTrusted(bus.Keys.Stream()); err != nil {
		return err
	}
	return a.checkTrusted(bus.Users.Stream())
}

// checkTrusted says why nothing in a stream may be believed now, or returns nil.
func (a *Auditor) checkTrusted(stream string) error {
	a.mu.Lock()
	defer a.mu.Unlock()

	if slices.ContainsFunc(a.record.Damage, func(damage bus.Damage) bool { return damage.Stream == stream }) {
		return bus.Errorf(bus.Refused, "stream %s is damaged, so nothing in it is believed: see `brine status`", stream)
	}
	for key := range a.suspects {
		if key.stream == stream {
			return bus.Errorf(bus.Unavailable, "a replica of stream %s is damaged: see `brine status`", stream)
		}
	}
	return nil
}

// MeshProblems says what is wrong with the store as a whole.
func (a *Auditor) MeshProblems() (problems []string) {
	shut := a.MayAdmit() != nil

	a.mu.Lock()
	defer a.mu.Unlock()

	for _, damage := range a.record.Damage {
		problems = append(problems, damage.String())
		if setAsideCopy(a.dataDir, damage) != "" {
			problems = append(problems, fmt.Sprintf(emptiedAdvice, damage.Stream))
		}
	}
	problems = append(problems, slices.Sorted(maps.Values(a.suspects))...)
	if shut {
		problems = append(problems, "no agent or user is admitted while the keys or the users are damaged")
	}
	if len(a.record.Damage) > 0 {
		problems = append(problems, "the store has lost what it had acknowledged. "+Advice)
	}
	return problems
}

// OwnProblems says what is wrong with this controller's copy.
func (a *Auditor) OwnProblems() (problems []string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	if a.unreadable != nil {
		problems = append(problems, fmt.Sprintf("its store cannot be read (%v): check the disk", a.unreadable))
	}
	if len(a.repairing) > 0 {
		what := slices.Min(slices.Collect(maps.Values(a.repairing)))
		problems = append(problems, fmt.Sprintf("its copy of the store was damaged (%s), and is being copied again "+
			"from the others. That needs a sound copy, and may need every controller to run", what))
	}
	return problems
}

// Metrics are for the metrics.
type Metrics struct {
	// Lost counts the findings, Replicas the copies that are damaged and not yet mended,
	// and SetAside the folders of damaged files.
	Lost, Replicas, SetAside int
}

// Metrics counts what is wrong.
func (a *Auditor) Metrics() (figures Metrics) {
	if a.files != nil {
		figures.SetAside = a.files.SetAside()
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	figures.Lost, figures.Replicas = len(a.record.Damage), len(a.suspects)+len(a.repairing)
	return figures
}
