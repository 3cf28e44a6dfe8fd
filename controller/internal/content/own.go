package content

import (
	"context"
	"sync"

	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/internal/sls/tops"
)

// BareEnv returns a new environment without files or a pillar.
func (c *Content) BareEnv(id string, grains function.Grains) *function.Env {
	env := *c.env()
	env.ID, env.Grains, env.Mine = id, grains, c.Mine.As("")
	env.Settings = env.Settings.With(value.NewDict().
		Set("id", value.Str(id)).
		Set("__role", value.Str(config.ControllerRole)).
		Set("file_client", value.Str("local")))
	return &env
}

// OwnEnv returns a new environment, with settings of its own, in which the
// controller is served as an agent with this id would be.
func (c *Content) OwnEnv(ctx context.Context, id string, grains function.Grains) (*function.Env, error) {
	return c.servedEnv(ctx, id, grains, function.PillarOptions{})
}

// servedEnv is OwnEnv for the saltenv and pillarenv in envs, where those are not empty.
func (c *Content) servedEnv(
	ctx context.Context, id string, grains function.Grains, envs function.PillarOptions,
) (*function.Env, error) {
	tree := &lazyTree{content: c, job: trees.JobOf(ctx)}
	if given, isGiven := ctx.Value(versionKey{}).(versions.Version); isGiven {
		tree.found.Store(&given.Tree)
	}
	// A job that is known to read the trees fails before it has done anything.
	if tree.job != nil && versions.SureToRead(tree.job) {
		if _, err := tree.get(ctx); err != nil {
			return nil, err
		}
	}

	env := c.BareEnv(id, grains)
	env.Files = fileserver.NewClient(tree, "")
	env.Pillar = &ownPillar{content: c, tree: tree, id: id, grains: grains, envs: envs}
	env.Tops = tops.Resolve
	for key, name := range map[string]string{"saltenv": envs.Saltenv, "pillarenv": envs.Pillarenv} {
		if name != "" {
			env.Settings = env.Settings.With(value.NewDict().Set(key, value.Str(name)))
		}
	}
	return env, nil
}

type ownPillar struct {
	content *Content
	tree    *lazyTree
	id      string
	grains  function.Grains
	// envs are those of the current pillar.
	envs function.PillarOptions

	mu      sync.Mutex
	current *value.Dict
}

func (p *ownPillar) compile(ctx context.Context, options function.PillarOptions) (*value.Dict, error) {
	tree, err := p.tree.get(ctx)
	if err == nil {
		err = p.content.Versions.CheckPillar(ctx, tree)
	}
	if err != nil {
		return nil, err
	}

	return p.content.compile(ctx, tree, pillar.Request{
		ID: p.id, Grains: p.grains.All(), Saltenv: options.Saltenv, Pillarenv: options.Pillarenv, Override: options.Override,
	})
}

func (p *ownPillar) Compile(ctx context.Context, options function.PillarOptions) (*value.Dict, error) {
	compiled, err := p.compile(ctx, options)
	if err == nil {
		err = function.CheckPillar(compiled)
	}
	if err != nil {
		return nil, err
	}
	return compiled, nil
}

func (p *ownPillar) Current(ctx context.Context) (_ *value.Dict, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		p.current, err = p.compile(ctx, p.envs)
	}
	return p.current, err
}

func (p *ownPillar) Refresh(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current = nil
	return nil
}
