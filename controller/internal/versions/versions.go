// Package versions decides which version of the state and pillar trees a job reads, and finds that version.
//
// The current version is the published one. While there is none, it is what the
// controllers that have trees agree on, and each of those keeps a snapshot of it.
// The others read from them, so unpublished files never enter the store.
//
// A job's version is fixed by its pin: on submission if the job is sure to read the
// trees, and else by its first read. A version stays for as long as a pin names it,
// and a pin for as long as its job is unfinished.
//
// Everything here is safe for concurrent use.
package versions

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

// Options configure Versions.
type Options struct {
	// Name is the controller's. Lone says that there can be no other.
	Name string
	Lone bool
	// Expected is how many controllers the settings name, or 0 if they name none.
	Expected int
	Secrets  []trust.Secret
	Settings *config.Controller
	Control  *bus.Control
	Leases   *bus.Leases
	Ledger   *jobs.Ledger
	Fleet    *fleet.Fleet
	// Own is the trees on this controller's disk.
	Own trees.Tree
	// Fetch fetches the git remotes on every controller.
	Fetch func(context.Context)
	Log   zerolog.Logger
}

// Version is one version of the trees.
type Version struct {
	ID string
	trees.Tree
}

// Versions is one controller's view of them.
type Versions struct {
	Options

	published *trees.Published
	snapshots *trees.Snapshots
	pins      trees.Pins
	work      *bus.Bucket[work.Record]
	// remoteChunks holds content that came from other controllers.
	remoteChunks trees.Chunks
	keyring      keyring
	// fileTrees scans the folders of the external pillar file_tree, if there is one.
	fileTrees *fileserver.Server
	started   time.Time
	calls     singleflight.Group

	mu sync.Mutex
	// pinned holds the versions of the agents' jobs that were found to be unfinished a moment ago.
	pinned map[jobs.ID]checkedPin
	// atPeers holds the versions that are read from other controllers.
	atPeers map[string]trees.Tree
	// inUse holds the versions that agents have read lately, the latest first.
	inUse []Version
	// unclaimed counts the rounds of Tidy for which a pin has had no job.
	unclaimed map[jobs.ID]int
	digested  struct{ states, pillar fileDigest }
	// encoded is the listing that another controller asked for last.
	encoded  encodedListing
	compared comparison
	fetched  time.Time
}

// New makes no request, and reads no tree.
func New(options Options) *Versions {
	store := options.Control.Store
	return &Versions{
		Options:   options,
		published: trees.Open(store),
		snapshots: trees.NewSnapshots(filepath.Join(options.Settings.DataDir, "trees"), options.Own, options.Log),
		pins:      trees.OpenPins(store),
		work:      bus.OpenBucket[work.Record](store, bus.Work),
		fileTrees: scannerOfFileTrees(options.Settings),
		started:   time.Now(),
		pinned:    map[jobs.ID]checkedPin{},
		atPeers:   map[string]trees.Tree{},
	}
}

// Published returns the id of the version that is published, or nothing.
func (v *Versions) Published(ctx context.Context) (string, error) {
	stored, serving, err := v.published.Versions(ctx)
	if err != nil || !serving {
		return "", err
	}
	return stored[0].ID, nil
}

// Need says which trees a reader needs the controllers to agree on.
type Need int

// The needs.
const (
	BothTrees Need = iota
	OnlyPillar
)

// current returns the version that a new job would get. It fails with bus.Refused if the controllers disagree.
func (v *Versions) current(ctx context.Context, need Need) (Version, error) {
	id, err := v.Published(ctx)
	if err != nil {
		return Version{}, err
	}
	if id != "" {
		tree, err := v.published.Tree(ctx, id)
		return Version{id, tree}, err
	}

	id, err = v.agreed(ctx, need)
	if err != nil {
		return Version{}, err
	}
	return v.openUnpublished(ctx, id)
}

// latest is current for a reader that asks only once. A lone controller then needs no snapshot.
func (v *Versions) latest(ctx context.Context, need Need) (Version, error) {
	if !v.Lone {
		return v.current(ctx, need)
	}

	id, err := v.Published(ctx)
	if err != nil || id == "" {
		return Version{trees.Unpublished, v.Own}, err
	}
	tree, err := v.published.Tree(ctx, id)
	return Version{id, tree}, err
}

// ForController returns the version for code that runs on this controller: that of the job in ctx, if there is one.
func (v *Versions) ForController(ctx context.Context, need Need) (Version, error) {
	job := trees.JobOf(ctx)
	if job == nil {
		return v.latest(ctx, need)
	}

	// Nobody asks again for a runner.
	return trees.ThroughOutage(ctx, func() (Version, error) {
		id, err := v.versionOf(ctx, job)
		if err != nil {
			return Version{}, err
		}
		return v.Open(ctx, id)
	})
}

// Open returns a version, wherever it is kept. It is for the caller to know that the reader may have it.
func (v *Versions) Open(ctx context.Context, id string) (Version, error) {
	stored, _, err := v.published.Versions(ctx)
	if err != nil {
		return Version{}, err
	}
	if !slices.ContainsFunc(stored, func(version trees.Version) bool { return version.ID == id }) {
		return v.openUnpublished(ctx, id)
	}

	tree, err := v.published.Tree(ctx, id)
	return Version{id, tree}, err
}

func (v *Versions) openUnpublished(ctx context.Context, id string) (Version, error) {
	if snapshot, kept := v.snapshots.Open(id); kept {
		return Version{id, snapshot.Tree}, nil
	}

	tree, err := v.openRemote(ctx, id)
	if err == nil {
		return Version{id, tree}, nil
	}

	// The snapshot may be lost, as after a restore, while the trees are still the same.
	if snapshot, failed := v.snapshots.Take(ctx); failed == nil && snapshot.ID() == id {
		return Version{id, snapshot.Tree}, nil
	}
	if errors.Is(err, errNotKept) {
		err = bus.Errorf(bus.Refused, "no controller has version %s of the trees any more, on which this job began; "+
			"run the job again", id)
	}
	return Version{}, err
}

// Tidy removes what no job needs any more. Call it at intervals of TidyEvery.
func (v *Versions) Tidy(ctx context.Context) error {
	if v.Leases.IsLeader() {
		if err := v.removeFinishedPins(ctx); err != nil {
			return err
		}
	}

	pinned, err := v.pins.InUse(ctx)
	if err != nil {
		return err
	}
	v.forgetUnused(pinned)

	published, err := v.Published(ctx)
	if err != nil {
		return err
	}
	return v.snapshots.Prune(pinned, published == "")
}

// forgetUnused frees the memory of the versions that are neither pinned nor were read since the last round.
func (v *Versions) forgetUnused(pinned map[string]bool) {
	v.mu.Lock()
	defer v.mu.Unlock()

	maps.DeleteFunc(v.atPeers, func(id string, _ trees.Tree) bool {
		return !pinned[id] && !slices.ContainsFunc(v.inUse, func(read Version) bool { return read.ID == id })
	})
	clear(v.pinned)
	v.inUse, v.encoded = nil, encodedListing{}
}

// TidyEvery is the interval for Tidy.
const TidyEvery = 30 * time.Second
