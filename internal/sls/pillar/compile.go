// Package pillar compiles an agent's pillar from a tree of SLS files, and holds it on the agent.
//
// A [Compiler] takes a [Request], with the agent's id and grains, and gives its pillar. [Local] does that in steps:
// it matches the top files (top.go), merges the SLS files that they assign with their includes (include.go), adds
// the sources of ext_pillar (external.go), decrypts, and lays the override on top. A step that fails adds a fault
// to "_errors" and the rest go on, so that one compilation reports all that is wrong.
//
// A [Store] keeps the result on the agent. Everything here is safe for concurrent use.
package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/version"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// timeLimit bounds one compilation, with the commands that its templates run.
const timeLimit = 2 * time.Minute

// Request asks for one agent's pillar. Nothing in it is changed.
type Request struct {
	ID     string
	Grains *value.Dict
	// An empty environment stands for the compiler's own setting.
	Saltenv, Pillarenv string
	// Override is merged over the result. It may be nil.
	Override *value.Dict
}

// Compiler makes pillars, in this process or on a controller.
type Compiler interface {
	// Compile returns a pillar that is the caller's own. A broken one has its
	// faults listed under "_errors". An error means that there was no answer.
	Compile(ctx context.Context, request Request) (*value.Dict, error)
}

// Local is the Compiler for a tree that this process can read.
type Local struct {
	// Tree serves the pillar files.
	Tree *fileserver.Client
	// Env gives the settings, and is where templates call functions. Each
	// compilation replaces its ID and Grains, and leaves out its Pillar, Events and Jobs.
	Env *function.Env
	// MineFor, if set, returns the mine as an agent may read it, in place of Env's.
	MineFor func(id string) function.Mine
	// Sources holds external pillars beside the built-in ones, by their names in ext_pillar.
	Sources map[string]Source
	// ForOthers says that the requests are not this machine's own, so that nothing in them may be decrypted.
	ForOthers bool
}

// Compile implements Compiler.
func (l *Local) Compile(ctx context.Context, request Request) (*value.Dict, error) {
	pillar, _, err := l.CompileWithin(ctx, request, nil)
	return pillar, err
}

// Top returns the SLS names that the top files give an agent, by environment.
func (l *Local) Top(ctx context.Context, request Request) (top *value.Dict, err error) {
	c := l.begin(ctx, request)
	c.tree, err = l.Tree.Snapshot(ctx)
	if err != nil {
		return nil, err
	}

	top = value.NewDict()
	for _, assigned := range c.assignments() {
		top.Set(assigned.env, value.StrList(assigned.patterns))
	}

	if len(c.faults) > 0 {
		err = errors.New(strings.Join(c.faults, "\n"))
	}
	return top, err
}

// begin returns a compilation that has no tree yet.
func (l *Local) begin(ctx context.Context, request Request) *compilation {
	if l.ForOthers {
		names := value.StrList([]string{request.ID, request.Saltenv, request.Pillarenv})
		ctx = render.Distrusting(ctx, value.NewList(request.Grains, names), l.Env.Settings.Opts)
	}

	call := l.callFor(ctx, request)
	return &compilation{
		call: call, settings: call.Env.Settings, sources: l.Sources, names: map[string][]string{}, used: newUsage(),
	}
}

// callFor returns the call in which an agent's pillar files are rendered.
func (l *Local) callFor(ctx context.Context, request Request) *function.Call {
	env, id := *l.Env, value.Str(request.ID)
	env.ID, env.Grains = request.ID, ClaimedGrains(request.ID, request.Grains)
	if l.MineFor != nil {
		env.Mine = l.MineFor(request.ID)
	}

	// These are this process's own, and not the agent's. NewEnv puts stand-ins in their place.
	env.Pillar, env.Events, env.Jobs = nil, nil, nil

	own := value.NewDict().Set("id", id).Set("minion_id", id)
	if request.Saltenv != "" {
		own.Set("saltenv", value.Str(request.Saltenv))
	}
	if request.Pillarenv != "" {
		own.Set("pillarenv", value.Str(request.Pillarenv))
	} else if request.Saltenv != "" && env.Settings.PillarenvFromSaltenv {
		own.Set("pillarenv", value.Str(request.Saltenv))
	}
	env.Settings = env.Settings.With(own)

	return &function.Call{Ctx: ctx, Env: function.NewEnv(env), Job: &function.Job{}}
}

// ClaimedGrains returns the grains that an agent has sent, for code that runs on its behalf.
// Its id replaces the grain, as the one fact about it that is not its own claim.
func ClaimedGrains(id string, grains *value.Dict) function.Grains {
	return fixedGrains{grains.Copy().Set("id", value.Str(id))}
}

type fixedGrains struct{ grains *value.Dict }

func (g fixedGrains) All() *value.Dict            { return g.grains }
func (fixedGrains) Refresh(context.Context) error { return nil }

func (fixedGrains) EditStatic(context.Context, func(*value.Dict) error) error {
	return errors.New("a pillar template cannot change grains")
}

// compilation is the making of one pillar.
type compilation struct {
	call     *function.Call
	settings *config.Settings
	tree     *fileserver.Snapshot
	sources  map[string]Source
	faults   []string
	// names holds the SLS names of each environment that a glob has searched.
	names map[string][]string
	// gitEntries counts the git entries of ext_pillar so far.
	gitEntries int
	// remote follows the names of files that are a git remote's.
	remote string
	used   *usage
	// renders is set in a trial, which only finds out what files it reaches. It picks the SLS files to look into.
	renders func(file string) bool
}

// fail records a fault whose text the agent may see.
func (c *compilation) fail(format string, args ...any) {
	fault := fmt.Sprintf(format, args...)
	c.call.Env.Log.Error().Str("agent", c.call.Env.ID).Msg("pillar: " + fault)
	c.faults = append(c.faults, fault)
}

// failPrivately logs a cause, which the agent learns only if pillar_safe_render_error is off.
func (c *compilation) failPrivately(what string, cause error) {
	if fault, ok := errors.AsType[*jinja.Error](cause); ok {
		// In a pillar file, the text of an expression may be a secret.
		cause = &jinja.Error{Position: fault.Position, Chain: fault.Chain, Err: fault.Err}
	}

	c.call.Env.Log.Error().Str("agent", c.call.Env.ID).Err(cause).Msg("pillar: " + what)
	if !c.settings.PillarSafeRenderError {
		c.faults = append(c.faults, fmt.Sprintf("%s, render error:\n%v", what, secret.Error(cause)))
	} else {
		c.faults = append(c.faults, what+". Please see master log for details.")
	}
}

// gather merges the files and the external pillars.
func (c *compilation) gather() *value.Dict {
	pillar := value.NewDict()
	externalFirst := c.settings.ExtPillarFirst
	if externalFirst {
		c.addExternal(pillar)
		// The top file and the templates can then read what it gave.
		c.call = c.call.Derive(function.Overlay{})
		c.call.Env.Pillar = fixedPillar{value.Clone(pillar)}
	}

	c.addFiles(pillar)
	if !externalFirst {
		c.addExternal(pillar)
	}
	return pillar
}

// compile returns the whole pillar, without its faults.
func (c *compilation) compile(override *value.Dict) *value.Dict {
	pillar := c.addSettings(c.gather())

	// The override is the agent's, and is left out: it could hold any ciphertext that the agent has found.
	c.decrypt(pillar)
	if override.Len() == 0 {
		return pillar
	}

	// The override goes in first for the order of its keys, and again last so that its values win.
	merged := c.merge(value.NewDict(), override)
	merged = c.merge(merged, pillar)
	return c.merge(merged, override)
}

// credentialSettings may hold the controller's own credentials, which pillar_opts withholds:
// with them an agent could log in to the mesh, or read the sources of every pillar.
const credentialSettings = `sharedsecret auth.ldap.bindpw external_auth bus_urls proxy_password engines
	ext_pillar git_pillar_password git_pillar_passphrase gitfs_remotes gitfs_password gitfs_passphrase
	key_pass signing_key_pass ssh_passwd ssh_priv_passwd roster_defaults
	winrepo_password winrepo_passphrase cluster_secret cluster_secret_file syndic_join`

// addSettings applies pillar_opts, and puts a masterless agent's pillar setting beneath the rest.
func (c *compilation) addSettings(pillar *value.Dict) *value.Dict {
	if c.settings.PillarOpts {
		shared := value.Clone(c.settings.Opts).Set("saltversion", value.Str(version.Salt))
		shared.Delete(value.Str("grains"))
		for key := range strings.FieldsSeq(credentialSettings) {
			if value.Truth(shared.At(key)) {
				shared.Delete(value.Str(key))
			}
		}
		pillar.Set("master", shared)
	}

	beneath, _ := c.settings.Opts.At("pillar").(*value.Dict)
	if beneath.Len() > 0 && value.Truth(c.settings.Opts.At("ssh_merge_pillar")) {
		return c.merge(value.Clone(beneath), pillar)
	}
	return pillar
}

// addFiles merges the files that the top file assigns into pillar.
func (c *compilation) addFiles(pillar *value.Dict) {
	for _, assigned := range c.assignments() {
		files := &envFiles{
			compilation: c, env: assigned.env, optional: assigned.optional, own: map[string]*value.Dict{},
		}
		for _, pattern := range assigned.patterns {
			for _, sls := range c.expand(assigned.env, pattern) {
				c.merge(pillar, files.load(sls, nil))
			}
		}
	}
}

// merge folds a copy of src into dst.
func (c *compilation) merge(dst, src *value.Dict) *value.Dict {
	if src == nil {
		return dst
	}

	strategy, mergeLists := c.settings.PillarMergeStrategy, c.settings.PillarMergeLists
	return Merge(dst, value.Clone(src), strategy, mergeLists)
}

// Merge folds src into dst by one of Salt's strategies: overwrite replaces
// top-level keys, none never joins lists, and any other merges deeply.
func Merge(dst, src *value.Dict, strategy string, mergeLists bool) *value.Dict {
	if strategy == "overwrite" {
		return dst.Update(src)
	}
	return value.Merge(dst, src, mergeLists && strategy != "none")
}

// expand returns the SLS names that fit a glob, or else the pattern itself.
func (c *compilation) expand(env, pattern string) []string {
	if !glob.HasMagic(pattern) {
		return []string{pattern}
	}
	if c.names[env] == nil {
		c.names[env] = render.ListSLS(c.tree.Env(env))
	}

	dotted := strings.ReplaceAll(pattern, "/", ".")
	if err := c.tree.Env(env).CheckPillarGlob(dotted); err != nil {
		c.failPrivately(fmt.Sprintf("Finding the SLS files that fit '%s' failed", pattern), err)
	}

	found := slices.DeleteFunc(slices.Clone(c.names[env]), func(sls string) bool { return !glob.Match(dotted, sls) })
	if len(found) > 0 {
		return found
	}
	return []string{pattern}
}

// render returns a file's data, or nil if it has none or is broken.
func (c *compilation) render(what string, source render.Source) *value.Dict {
	file := c.fileName(source.Saltenv, source.Name)
	isTop := source.SLS == ""
	c.used.note(file, isTop)
	if c.renders != nil && !isTop && !c.renders(file) {
		return nil
	}

	var data value.Value
	var err error
	source.Tree = c.tree
	source.Imported = func(name string) { c.used.noteImport(c.fileName(source.Saltenv, name), file) }
	source.Content, err = c.tree.ReadFile(c.call.Ctx, source.Saltenv, source.Name)
	if err == nil {
		data, err = render.Data(c.call, source)
	}

	if err != nil {
		c.failPrivately("Rendering "+what+" failed", err)
		return nil
	}

	dict, ok := data.(*value.Dict)
	if !ok && value.Truth(data) {
		c.fail("%s does not render to a dictionary", what)
	}
	c.used.note(file, dict.Has("include"))
	return dict
}

// decrypt applies the decrypt_pillar setting: paths, each alone or mapped to its renderer.
func (c *compilation) decrypt(pillar *value.Dict) {
	setting := c.settings.DecryptPillar
	if !value.Truth(setting) {
		return
	}

	paths := value.NewDict()
	for _, item := range value.Items(setting) {
		if mapped, ok := item.(*value.Dict); ok {
			paths.Update(mapped)
		} else {
			paths.Set(value.Text(item), value.None)
		}
	}

	for path, renderer := range paths.All() {
		c.decryptAt(pillar, value.Text(path), renderer)
	}
}

// decryptAt decrypts what the pillar has at a path, if anything.
func (c *compilation) decryptAt(pillar *value.Dict, path string, renderer value.Value) {
	parent, steps := pillar, strings.Split(path, c.settings.DecryptPillarDelimiter)
	for _, step := range steps[:len(steps)-1] {
		parent, _ = parent.At(step).(*value.Dict)
	}
	key := steps[len(steps)-1]
	if !parent.Has(key) {
		return
	}

	if value.Truth(renderer) && renderer != value.Str("gpg") {
		c.fail("Failed to decrypt pillar key '%s': the renderer '%s' is not available", path, value.Text(renderer))
		return
	}

	plain, err := render.Decrypt(c.call, parent.At(key))
	if err != nil {
		c.failPrivately(fmt.Sprintf("Failed to decrypt pillar key '%s'", path), err)
		return
	}
	parent.Set(key, plain)
}
