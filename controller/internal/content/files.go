// Package content serves agents their files, their pillar and the mine.
// What each may see follows from its id, which the hub vouches for.
package content

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/gitfs"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules"
	"github.com/brinemesh/brine/internal/trees"
)

// Content is safe for concurrent use.
type Content struct {
	Mine *Mine
	// Own is served unless a version is published.
	Own *gitfs.Trees

	fleet     *fleet.Fleet
	local     trees.Tree
	published *trees.Published
	// env is where pillar templates call functions.
	env *module.Env
	// compiling bounds the compilations at once. Some wait for commands, so there are more than cores.
	compiling chan struct{}
	broken    daemon.Notice
	// refreshEvents keeps an agent that asks without end from filling the history.
	refreshEvents *rate.Limiter
	pillarEvents  bool

	mu sync.Mutex
	// encoded is the last manifest sent, which a whole fleet asks for after an edit.
	encoded        []byte
	encodedVersion string
	// compilingFor counts each agent's compilations, running or waiting.
	compilingFor map[string]int
	targeted     map[string]targetedPillar
}

// New makes no request, and reads no tree yet.
func New(settings *config.Controller, store *bus.Store, agents *fleet.Fleet, log zerolog.Logger) (*Content, error) {
	own, err := trees.Local(settings, log)
	if err != nil {
		return nil, err
	}
	c := &Content{
		refreshEvents: rate.NewLimiter(100, 20_000), fleet: agents, Own: own, local: trees.Tree{States: own.States, Pillar: own.Pillar}, published: trees.Open(store),
		env:       &module.Env{Opts: settings.Opts, Functions: modules.Registry(), Log: log, CacheDir: settings.CacheDir},
		compiling: make(chan struct{}, 4*runtime.GOMAXPROCS(0)), compilingFor: map[string]int{}, targeted: map[string]targetedPillar{},
	}
	c.Mine, c.pillarEvents = newMine(store, agents, log), settings.PillarEvents
	return c, nil
}

// tree returns the version that a job has begun on, or for an empty one the version being served.
func (c *Content) tree(ctx context.Context, version string) (trees.Tree, string, error) {
	if version == trees.Unpublished {
		// An agent must not reach what a push has replaced, by asking for it.
		if _, serving, err := c.published.Versions(ctx); err != nil || serving {
			return trees.Tree{}, "", cmp.Or(err, errSuperseded)
		}
		return c.local, version, nil
	}
	versions, serving, err := c.published.Versions(ctx)
	switch {
	case err != nil:
		return trees.Tree{}, "", err
	case version == "" && !serving:
		return c.local, trees.Unpublished, nil
	case version == "":
		version = versions[0].ID
	case !serving || !stillServed(versions, version):
		return trees.Tree{}, "", errSuperseded
	}
	tree, err := c.published.Tree(ctx, version)
	return tree, version, err
}

// supersededFor is how long a job may go on with a version after the next push.
// It also ends an agent's reach into a pillar that a push has taken away from it.
const supersededFor = time.Hour

var errSuperseded = bus.Errorf(bus.NotFound, "the trees were published anew after this job began; run the job again")

func stillServed(versions []trees.Version, id string) bool {
	i := slices.IndexFunc(versions, func(v trees.Version) bool { return v.ID == id })
	return i == 0 || i > 0 && time.Since(versions[i].Superseded) < supersededFor
}

// Serving returns the id of the trees that this controller serves, and whether they are published.
func (c *Content) Serving(ctx context.Context) (id string, published bool, err error) {
	tree, version, err := c.tree(ctx, "")
	if err != nil || version != trees.Unpublished {
		return version, err == nil, err
	}
	id, err = tree.ID(ctx)
	return id, false, err
}

// Served returns the list of the state tree that a new job would get.
func (c *Content) Served(ctx context.Context) (*fileserver.Manifest, error) {
	tree, _, err := c.tree(ctx, "")
	if err != nil {
		return nil, err
	}
	return tree.States.Manifest(ctx, "")
}

// Manifest answers trees.OpManifest.
func (c *Content) Manifest(ctx context.Context, _ string, request trees.ManifestRequest) (trees.Versioned, error) {
	tree, version, err := c.tree(ctx, request.Version)
	if err != nil {
		return trees.Versioned{}, err
	}
	manifest, err := tree.States.Manifest(ctx, request.Held)
	if err != nil && ctx.Err() == nil {
		err = bus.Errorf(bus.Refused, "the file server: %v", err)
	}
	if manifest == nil {
		return trees.Versioned{Version: version}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.encodedVersion != manifest.Version {
		c.encodedVersion, c.encoded = manifest.Version, bus.Encode(manifest)
	}
	return trees.Versioned{Version: version, Data: c.encoded}, nil
}

// File answers trees.OpContent, from any version of the state tree that a job may be on.
func (c *Content) File(ctx context.Context, _ string, request trees.ContentRequest) ([]byte, error) {
	if request.Offset < 0 || request.Limit < 1 {
		return nil, bus.Errorf(bus.Refused, "the offset and the limit must be positive")
	}
	read := func(tree trees.Tree) ([]byte, error) {
		return tree.States.Content(ctx, request.Hash, request.Offset, min(request.Limit, bus.ChunkSize))
	}
	versions, serving, err := c.published.Versions(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range versions {
		if !serving || !stillServed(versions, version.ID) {
			continue
		}
		tree, err := c.published.Tree(ctx, version.ID)
		if err != nil {
			return nil, err
		}
		if data, err := read(tree); !errors.Is(err, fileserver.ErrChanged) {
			return data, err
		}
	}
	if serving {
		return nil, bus.Errorf(bus.NotFound, "%v", fileserver.ErrChanged)
	}
	data, err := read(c.local)
	if errors.Is(err, fileserver.ErrChanged) {
		// The manifest may be another controller's, and this one may not have looked at its disk since.
		if _, err = c.local.States.Manifest(ctx, ""); err == nil {
			data, err = read(c.local)
		}
	}
	switch {
	case errors.Is(err, fileserver.ErrChanged):
		err = bus.Errorf(bus.NotFound, "%v", err)
	case err != nil && ctx.Err() == nil:
		err = bus.Errorf(bus.Refused, "the file server: %v", err)
	}
	return data, err
}
