// Package content serves agents their files, their pillar and the mine. What each may see follows from its id, which
// the hub has verified.
//
// Requests are served concurrently. Pillar compilations are bounded in all and for each agent: past the first limit a
// request waits, and past the second it fails with bus.Unavailable.
package content

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/brinemesh/brine/controller/internal/approval"
	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Content is safe for concurrent use.
type Content struct {
	Mine      *Mine
	Approvals *approval.Approvals
	// Own is served unless a version is published.
	Own *gitfs.Trees
	// Versions decides which trees each reader gets.
	Versions *versions.Versions

	fleet *fleet.Fleet
	// env returns where pillar templates call functions.
	env func() *function.Env
	// compiling bounds the compilations at once. Some wait for commands, so there are more than cores.
	compiling chan struct{}
	// refreshEvents keeps an agent that asks without end from filling the history.
	refreshEvents *rate.Limiter
	pillarEvents  bool

	mu sync.Mutex
	// encoded is the last manifest sent, which a whole fleet asks for after an edit.
	encoded        []byte
	encodedVersion string
	// compilingFor counts each agent's compilations, running or waiting.
	compilingFor map[string]int
	targeted     map[string]*targetedPillar
}

// Options configure a Content.
type Options struct {
	Settings *config.Controller
	Store    *bus.Store
	Fleet    *fleet.Fleet
	// Own is the trees on this controller's disk, and in its git remotes.
	Own      *gitfs.Trees
	Versions *versions.Versions
	// Env returns the environment of templates. They may start jobs, which read the trees, so it is built later.
	Env func() *function.Env
	Log zerolog.Logger
}

// New makes no request, and reads no tree yet.
func New(options Options) *Content {
	c := &Content{
		Own: options.Own, Versions: options.Versions, fleet: options.Fleet, env: options.Env,

		compiling:     make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
		refreshEvents: rate.NewLimiter(100, 20_000),
		pillarEvents:  options.Settings.PillarEvents,
		compilingFor:  map[string]int{},
		targeted:      map[string]*targetedPillar{},
	}

	c.Approvals = approval.New(options.Fleet, c.servedEnv)
	c.Mine = newMine(options.Store, options.Fleet, c.Approvals, options.Log)
	return c
}

// Serving returns the id of the published trees, and whether any are.
func (c *Content) Serving(ctx context.Context) (id string, published bool, err error) {
	id, err = c.Versions.Published(ctx)
	return id, id != "", err
}

// Served returns the list of the state tree that the job in ctx gets, or else that a new job would.
func (c *Content) Served(ctx context.Context) (*fileserver.Manifest, error) {
	version, err := c.version(ctx, versions.BothTrees)
	if err != nil {
		return nil, err
	}
	return version.States.Manifest(ctx, "")
}

// Manifest answers trees.OpManifest.
func (c *Content) Manifest(ctx context.Context, agent string, request trees.ManifestRequest) (trees.Versioned, error) {
	grant, err := c.Versions.ForAgent(ctx, agent, request.Version, request.Reader, versions.BothTrees)
	if err != nil {
		return trees.Versioned{}, err
	}
	reply := trees.Versioned{Version: grant.ID, Ticket: grant.Ticket}

	manifest, err := grant.States.Manifest(ctx, request.Held)
	if err != nil && ctx.Err() == nil {
		err = bus.Errorf(bus.Refused, "the file server: %v", err)
	}
	if manifest == nil {
		return reply, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.encodedVersion != manifest.Version {
		c.encodedVersion, c.encoded = manifest.Version, bus.Encode(manifest)
	}
	reply.Data = c.encoded
	return reply, nil
}

// File answers trees.OpContent, from any version of the state tree that a job may be on.
func (c *Content) File(ctx context.Context, _ string, request trees.ContentRequest) ([]byte, error) {
	if request.Offset < 0 || request.Limit < 1 {
		return nil, bus.Errorf(bus.Refused, "the offset and the limit must be positive")
	}

	data, err := c.Versions.StateFile(ctx, request.Hash, request.Offset, min(request.Limit, bus.ChunkSize))
	if errors.Is(err, fileserver.ErrChanged) {
		err = bus.Errorf(bus.NotFound, "%v", err)
	}
	return data, err
}
