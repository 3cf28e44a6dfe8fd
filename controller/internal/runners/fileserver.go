package runners

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func (r *Runners) fileserverRunners() []function.Function {
	return []function.Function{
		r.lister("file_list", "files", listFiles),
		r.lister("dir_list", "folders", func(env *fileserver.Environment) value.Value { return value.StrList(env.Dirs) }),
		r.lister("empty_dir_list", "empty folders", listEmptyDirs),
		r.lister("symlink_list", "symbolic links", listLinks),
		{
			Name: "fileserver.envs", Run: function.With(r.listEnvs), ReadOnly: true,
			Doc: "Return the environments of the state tree.",
		},
		{
			Name: "fileserver.update", Run: function.With(r.updateFiles),
			Doc: "Fetch the gitfs remotes on every controller.\n\nIt fails if any fetch does.",
		},
		{
			Name: "fileserver.clear_cache", Run: function.With(r.refetchFiles),
			Doc: "Fetch all the files of the gitfs remotes anew, on every controller.\n\n" +
				"The old copies are served until that has succeeded.",
		},
		{
			Name: "fileserver.clear_file_list_cache", Run: function.With(clearListCache), ReadOnly: true,
			Doc: "Return an empty map: the lists of files are always current.",
		},
		{
			Name: "fileserver.clear_lock", Run: function.With(clearLock), ReadOnly: true,
			Doc: "Report that there is no lock to remove: each ends with its process.",
		},
		{
			Name: "git_pillar.update", Run: function.With(r.updateGitPillar),
			Doc: "Fetch the remotes of the git external pillar on every controller.\n\n" +
				"Each maps to True if it has changed, and to None if not.",
		},
	}
}

type backendArgs struct {
	Backend value.Value `arg:"backend=None" doc:"the backends to use, such as roots or gitfs; a minus before one leaves it out"`
}

type listFilesArgs struct {
	Saltenv string `arg:"saltenv=base" doc:"the environment"`
	backendArgs
}

// lister declares a runner that lists one kind of thing in an environment.
func (r *Runners) lister(name, what string, list func(*fileserver.Environment) value.Value) function.Function {
	run := func(c *function.Call, a listFilesArgs) (value.Value, error) {
		manifest, err := r.manifest(c, a.backendArgs)
		if err != nil {
			return nil, err
		}

		env := manifest.Env(a.Saltenv)
		if err := env.CheckListing(""); err != nil && name != "symlink_list" {
			return nil, err
		}
		return list(env), nil
	}

	return function.Function{
		Name: "fileserver." + name, Run: function.With(run), ReadOnly: true,
		Doc: "Return the " + what + " that an environment serves.",
	}
}

func listFiles(env *fileserver.Environment) value.Value {
	paths := value.NewList()
	for _, file := range env.Files {
		paths.Append(value.Str(file.Path))
	}
	return paths
}

func listEmptyDirs(env *fileserver.Environment) value.Value {
	return value.StrList(slices.DeleteFunc(slices.Clone(env.Dirs), func(dir string) bool {
		return len(env.FilesUnder(dir))+len(env.DirsUnder(dir))+len(env.LinksUnder(dir)) > 0
	}))
}

func listLinks(env *fileserver.Environment) value.Value {
	links := value.NewDict()
	for _, link := range env.Links {
		links.Set(link.Path, value.Str(link.Target))
	}
	return links
}

// words reads a list, or text with commas or spaces.
func words(v value.Value) []string {
	if text, isText := v.(value.Str); isText {
		v = value.Str(strings.ReplaceAll(string(text), " ", ","))
	}
	return value.CommaTexts(v)
}

// backends applies the backend argument: those named, or all but those named after a minus.
func (r *Runners) backends(a backendArgs) ([]string, error) {
	var enabled, chosen []string
	for _, name := range r.Settings.FileserverBackend {
		enabled = append(enabled, config.Backend(name))
	}

	rest := slices.Clone(enabled)
	for _, word := range words(a.Backend) {
		name, without := strings.CutPrefix(word, "-")
		name = config.Backend(name)

		switch {
		case without:
			rest = slices.DeleteFunc(rest, func(other string) bool { return other == name })
		case slices.Contains(enabled, name):
			chosen = append(chosen, name)
		default:
			return nil, fmt.Errorf("fileserver_backend does not name '%s'", word)
		}
	}

	if chosen == nil {
		return rest, nil
	}
	return chosen, nil
}

func (r *Runners) manifest(c *function.Call, a backendArgs) (*fileserver.Manifest, error) {
	if value.IsNone(a.Backend) {
		return r.Content.Served(c.Ctx)
	}
	backends, err := r.backends(a)
	if err != nil {
		return nil, err
	}
	return r.Content.Own.Only(backends).Manifest(c.Ctx, "")
}

type envsArgs struct {
	backendArgs
	_ function.Refused `arg:"sources=False"`
}

func (r *Runners) listEnvs(c *function.Call, a envsArgs) (value.Value, error) {
	manifest, err := r.manifest(c, a.backendArgs)
	if err != nil {
		return nil, err
	}
	return value.StrList(slices.Sorted(slices.Values(manifest.EnvNames()))), nil
}

// fetch fails if any remote does, and if what it has fetched is not what agents get.
func (r *Runners) fetch(c *function.Call, selection gitfs.Selection) ([]gitfs.Outcome, error) {
	outcomes := r.Fetch(c.Ctx, selection)
	var faults []error
	for _, outcome := range outcomes {
		if outcome.Problem != "" {
			faults = append(faults, errors.New(outcome.Problem))
		}
	}

	if len(outcomes) == 0 || len(faults) > 0 {
		return nil, errors.Join(faults...)
	}

	id, published, err := r.Content.Serving(c.Ctx)
	if published {
		err = fmt.Errorf("the remotes were fetched, but agents get the published version %s until `brine files "+
			"push` or `brine files withdraw`", id)
	}
	return outcomes, err
}

// fetchStates fetches nothing unless gitfs is among the backends.
func (r *Runners) fetchStates(c *function.Call, a backendArgs, selection gitfs.Selection) ([]gitfs.Outcome, error) {
	backends, err := r.backends(a)
	if err != nil || !slices.Contains(backends, "gitfs") {
		return nil, err
	}

	selection.Kind = gitfs.ForStates
	return r.fetch(c, selection)
}

type updateFilesArgs struct {
	backendArgs
	Remotes value.Value `arg:"remotes=None" doc:"fetch only the remotes with these names or URLs"`
}

func (r *Runners) updateFiles(c *function.Call, a updateFilesArgs) (value.Value, error) {
	outcomes, err := r.fetchStates(c, a.backendArgs, gitfs.Selection{Names: words(a.Remotes)})
	if err != nil {
		return nil, err
	}
	if len(outcomes) == 0 && !value.IsNone(a.Remotes) {
		return nil, errors.New("no gitfs remote has that name or URL")
	}
	return value.True, nil
}

func (r *Runners) refetchFiles(c *function.Call, a backendArgs) (value.Value, error) {
	outcomes, err := r.fetchStates(c, a, gitfs.Selection{Afresh: true})
	if err != nil {
		return nil, err
	}
	if len(outcomes) == 0 {
		return value.Str("No cache was cleared"), nil
	}

	var cleared []string
	for _, outcome := range outcomes {
		cleared = append(cleared, "The copy of "+outcome.Remote+" was replaced")
	}
	slices.Sort(cleared)
	return value.NewDict().Set("cleared", value.StrList(slices.Compact(cleared))), nil
}

type clearListCacheArgs struct {
	_ function.NoEffect `arg:"saltenv=None" doc:"there is no cache"`
	_ function.NoEffect `arg:"backend=None" doc:"there is no cache"`
}

func clearListCache(*function.Call, clearListCacheArgs) (value.Value, error) {
	return value.NewDict(), nil
}

type clearLockArgs struct {
	_ function.NoEffect `arg:"backend=None" doc:"there is no lock"`
	_ function.NoEffect `arg:"remote=None" doc:"there is no lock"`
}

func clearLock(*function.Call, clearLockArgs) (value.Value, error) {
	return value.Str("No locks were removed"), nil
}

type gitPillarArgs struct {
	Branch string               `arg:"branch=None" doc:"fetch only the remotes with this branch"`
	Repo   function.Opt[string] `arg:"repo=None" doc:"fetch only the remote with this name or URL"`
}

func (r *Runners) updateGitPillar(c *function.Call, a gitPillarArgs) (value.Value, error) {
	selection := gitfs.Selection{Kind: gitfs.ForPillar, Branch: a.Branch}
	if a.Repo.Set {
		selection.Names = []string{a.Repo.Value}
	}

	outcomes, err := r.fetch(c, selection)
	if err != nil {
		return nil, err
	}
	if len(outcomes) == 0 {
		return nil, errors.New("ext_pillar has no git remote, or none with that branch and repo")
	}

	// Each controller has an outcome for a remote, and a change on any of them counts.
	changed := value.NewDict()
	for _, outcome := range outcomes {
		if outcome.Changed {
			changed.Set(outcome.Remote, value.True)
		} else if !changed.Has(outcome.Remote) {
			changed.Set(outcome.Remote, value.None)
		}
	}
	return changed, nil
}
