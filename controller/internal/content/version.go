package content

import (
	"context"
	"sync/atomic"

	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

type versionKey struct{}

// withVersion makes all that is done for one request read one version.
func withVersion(ctx context.Context, version versions.Version) context.Context {
	return context.WithValue(ctx, versionKey{}, version)
}

// version returns that of the request or the job in ctx, or else the current one.
func (c *Content) version(ctx context.Context, need versions.Need) (versions.Version, error) {
	if version, given := ctx.Value(versionKey{}).(versions.Version); given {
		return version, nil
	}
	return c.Versions.ForController(ctx, need)
}

// VersionID returns the id of the trees that the job in ctx reads.
func (c *Content) VersionID(ctx context.Context) (string, error) {
	version, err := c.version(ctx, versions.BothTrees)
	return version.ID, err
}

// PreferVersion returns a context under which a version is read, unless it is kept no longer.
func (c *Content) PreferVersion(ctx context.Context, id string) (context.Context, error) {
	if !trees.IsVersion(id) {
		return ctx, nil
	}

	version, err := c.Versions.Open(ctx, id)
	if bus.CodeOf(err) == bus.Refused {
		return ctx, nil
	}
	return withVersion(ctx, version), err
}

// tree returns the trees to compile a pillar from, and their version.
// It fails if the controllers might compile different ones.
func (c *Content) tree(ctx context.Context) (trees.Tree, string, error) {
	version, err := c.version(ctx, versions.OnlyPillar)
	if err != nil {
		return trees.Tree{}, "", err
	}
	return version.Tree, version.ID, c.Versions.CheckPillar(ctx, version.Tree)
}

// ServePillar answers trees.OpPillar, from the version of the job that asks.
func (c *Content) ServePillar(ctx context.Context, agent string, asked trees.PillarRequest) (trees.Versioned, error) {
	grant, err := c.Versions.ForAgent(ctx, agent, asked.Version, asked.Reader, versions.OnlyPillar)
	if err != nil {
		return trees.Versioned{}, err
	}

	reply, err := c.Pillar(withVersion(ctx, grant.Version), agent, asked)
	reply.Ticket = grant.Ticket
	return reply, err
}

// lazyTree finds the trees for code on the controller only when that first reads them. As a source, it is the state
// tree.
type lazyTree struct {
	content *Content
	// job is nil for code that belongs to none, such as an engine. Each of its calls gets the current version.
	job   *jobs.Job
	found atomic.Pointer[trees.Tree]
}

func (t *lazyTree) get(ctx context.Context) (trees.Tree, error) {
	if found := t.found.Load(); found != nil {
		return *found, nil
	}

	version, err := t.content.Versions.ForController(trees.WithJob(ctx, t.job), versions.BothTrees)
	if err != nil || t.job == nil {
		return version.Tree, err
	}
	t.found.CompareAndSwap(nil, &version.Tree)
	return *t.found.Load(), nil
}

func (t *lazyTree) Manifest(ctx context.Context, held string) (*fileserver.Manifest, error) {
	tree, err := t.get(ctx)
	if err != nil {
		return nil, err
	}
	return tree.States.Manifest(ctx, held)
}

func (t *lazyTree) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	if t.job == nil {
		return t.content.Versions.StateFile(ctx, hash, offset, limit)
	}

	tree, err := t.get(ctx)
	if err != nil {
		return nil, err
	}
	return tree.States.Content(ctx, hash, offset, limit)
}
