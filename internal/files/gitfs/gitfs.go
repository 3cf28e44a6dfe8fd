// Package gitfs adds the files of git remotes to the state and pillar trees.
//
// [Open] takes the settings and gives [Trees]: one fileserver.Source for states, and one for pillar.
//
// Each remote has a mirror on disk, whose last good version is served whatever
// becomes of the remote. A reader waits for a fetch only where there is no such
// version. Everything here is safe for concurrent use.
package gitfs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs/mirror"
)

const fetchesAtOnce = 8

// Kind says which tree a remote is for.
type Kind string

// The kinds.
const (
	ForStates Kind = "gitfs"
	ForPillar Kind = "git_pillar"
)

// Trees is a machine's own two trees: its roots, with what its remotes add.
type Trees struct {
	States, Pillar fileserver.Source

	settings *config.Common
	roots    *fileserver.Server
	remotes  []*remote
	log      zerolog.Logger
	// fetching has a slot for each fetch that may run at once.
	fetching chan struct{}
}

// Options vary Open.
type Options struct {
	// Settings goes into the manifest of the state tree.
	Settings string
	// FetchFirst, for a process that does not Run, fetches each remote before its first use.
	FetchFirst bool
	Log        zerolog.Logger
}

// Open returns the trees that the settings describe. It reads nothing, and starts nothing.
func Open(settings *config.Common, options Options) (*Trees, error) {
	stateOptions := fileserver.StateOptions(settings)
	stateOptions.Settings = options.Settings
	roots, err := fileserver.NewServer(stateOptions)
	if err != nil {
		return nil, err
	}

	pillar, err := fileserver.NewServer(fileserver.PillarOptions(settings))
	if err != nil {
		return nil, err
	}

	t := &Trees{
		States: roots, Pillar: pillar,
		settings: settings, roots: roots, log: options.Log, fetching: make(chan struct{}, fetchesAtOnce),
	}
	for i := range settings.Gitfs {
		t.add(&remote{GitRemote: &settings.Gitfs[i], kind: ForStates, fetchFirst: options.FetchFirst})
	}
	for group, remotes := range settings.GitPillars {
		for i := range remotes {
			t.add(&remote{GitRemote: &remotes[i], kind: ForPillar, group: group, fetchFirst: options.FetchFirst})
		}
	}

	// Without remotes, the roots are served directly.
	if len(settings.Gitfs) > 0 {
		t.States = t.Only(settings.FileserverBackend)
	}
	if len(settings.GitPillars) > 0 {
		t.Pillar = &source{roots: pillar, remotes: t.ofKind(ForPillar), build: t.addAnnexes}
	}
	return t, nil
}

// add gives a remote its mirror, and appends it.
func (t *Trees) add(r *remote) {
	// Remotes with one URL may want different refs, so each has its own folder.
	sameLabel := slices.DeleteFunc(t.ofKind(r.kind), func(other *remote) bool { return other.Label != r.Label })
	sum := sha256.Sum256(fmt.Append(nil, r.Label, len(sameLabel)))
	dir := filepath.Join(t.settings.DataDir, string(r.kind), fmt.Sprintf("%x", sum[:8]))

	r.mirror = &mirror.Mirror{Remote: r.GitRemote, Dir: dir, Wants: r.wants, Pins: r.pins()}
	r.trees = t
	r.updating = make(chan struct{}, 1)
	r.tried = make(chan struct{})
	t.remotes = append(t.remotes, r)
}

func (t *Trees) ofKind(kind Kind) []*remote {
	return slices.DeleteFunc(slices.Clone(t.remotes), func(r *remote) bool { return r.kind != kind })
}

// Run fetches each remote now and at its interval, until ctx ends. changed, if
// not nil, is told of a remote that has a new version.
func (t *Trees) Run(ctx context.Context, changed func(Selection)) {
	var loops sync.WaitGroup
	defer loops.Wait()

	for _, r := range t.remotes {
		r.begun.Store(true)
		loops.Go(func() {
			for ctx.Err() == nil {
				outcome := r.update(ctx, false)
				if outcome.Changed && changed != nil {
					changed(Selection{Kind: r.kind, Names: []string{r.Label}})
				}

				select {
				case <-ctx.Done():
				case <-time.After(r.UpdateInterval):
				}
			}
		})
	}
}

// Selection chooses remotes to fetch. An empty field rules none out.
type Selection struct {
	Kind Kind `json:"kind,omitempty"`
	// Names holds names or URLs.
	Names  []string `json:"names,omitempty"`
	Branch string   `json:"branch,omitempty"`
	// Afresh fetches all the files again.
	Afresh bool `json:"afresh,omitempty"`
}

func (s Selection) has(r *remote) bool {
	named := func(name string) bool { return name == r.Name || name == r.URL || name == r.Label }
	return (s.Kind == "" || s.Kind == r.kind) &&
		(s.Branch == "" || s.Branch == r.Branch) &&
		(len(s.Names) == 0 || slices.ContainsFunc(s.Names, named))
}

// Outcome is how the fetch of one remote ended.
type Outcome struct {
	Remote  string `json:"remote"`
	Changed bool   `json:"changed,omitempty"`
	// Problem names the remote, and says what is served instead. It is empty after a success.
	Problem string `json:"problem,omitempty"`
	// Absent says that the remote has never been fetched.
	Absent bool `json:"absent,omitempty"`
}

// Update fetches remotes now, and returns their outcomes in the order of the settings.
func (t *Trees) Update(ctx context.Context, selection Selection) []Outcome {
	chosen := slices.DeleteFunc(slices.Clone(t.remotes), func(r *remote) bool { return !selection.has(r) })

	outcomes := make([]Outcome, len(chosen))
	var fetches sync.WaitGroup
	for i, r := range chosen {
		fetches.Go(func() { outcomes[i] = r.update(ctx, selection.Afresh) })
	}
	fetches.Wait()
	return outcomes
}

// Problems describes the remotes whose last fetch failed.
func (t *Trees) Problems() (problems []string) {
	for _, r := range t.remotes {
		if problem := r.problem.Load(); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}
