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

func (m *Mesh) fileserverRunners() []function.Function {
	lister := func(name, what string, list func(*fileserver.Environment) value.Value) function.Function {
		return function.Function{
			Name: "fileserver." + name, Params: "saltenv:str='base', backend=None", ReadOnly: true, Doc: "Return the " + what + " that an environment serves.",
			OldRun: func(c *function.Call) (value.Value, error) {
				manifest, err := m.manifest(c)
				if err != nil {
					return nil, err
				}
				env := manifest.Env(c.Str("saltenv"))
				if err := env.CheckListing(""); err != nil && name != "symlink_list" {
					return nil, err
				}
				return list(env), nil
			},
		}
	}
	return []function.Function{
		lister("file_list", "files", listFiles),
		lister("dir_list", "folders", func(env *fileserver.Environment) value.Value { return value.StrList(env.Dirs) }),
		lister("empty_dir_list", "empty folders", listEmptyDirs),
		lister("symlink_list", "symbolic links", listLinks),
		{Name: "fileserver.envs", Params: "backend=None, !sources=False", ReadOnly: true, OldRun: m.listEnvs, Doc: "Return the environments of the state tree."},
		{
			Name: "fileserver.update", Params: "backend=None, remotes=None", OldRun: m.updateFiles,
			Doc: "Fetch the gitfs remotes on every controller.\n\nremotes chooses among them by name or URL. It fails if any fetch does.",
		},
		{
			Name: "fileserver.clear_cache", Params: "backend=None", OldRun: m.refetchFiles,
			Doc: "Fetch all the files of the gitfs remotes anew, on every controller.\n\nThe old copies are served until that has succeeded.",
		},
		{
			Name: "fileserver.clear_file_list_cache", Params: "~saltenv=None(there is no cache), ~backend=None(there is no cache)", ReadOnly: true, Doc: "Return an empty map: the lists of files are always current.",
			OldRun: func(*function.Call) (value.Value, error) { return value.NewDict(), nil },
		},
		{
			Name: "fileserver.clear_lock", Params: "~backend=None(there is no lock), ~remote=None(there is no lock)", ReadOnly: true, Doc: "Report that there is no lock to remove: each ends with its process.",
			OldRun: func(*function.Call) (value.Value, error) { return value.Str("No locks were removed"), nil },
		},
		{
			Name: "git_pillar.update", Params: "branch:str=None, repo:str=None", OldRun: m.updateGitPillar,
			Doc: "Fetch the remotes of the git external pillar on every controller.\n\nEach maps to True if it has changed, and to None if not.",
		},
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

// words reads a list, or text with commas.
func words(v value.Value) (all []string) {
	items, isList := value.Sequence(v)
	if !isList && !value.IsNone(v) {
		return strings.FieldsFunc(value.Text(v), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, item := range items {
		all = append(all, value.Text(item))
	}
	return all
}

// backends applies the backend argument: those named, or all but those named after a minus.
func (m *Mesh) backends(c *function.Call) ([]string, error) {
	var enabled, chosen []string
	for _, name := range m.Settings.FileserverBackend {
		enabled = append(enabled, config.Backend(name))
	}
	rest := slices.Clone(enabled)
	for _, word := range words(c.Value("backend")) {
		name, without := strings.CutPrefix(word, "-")
		if name = config.Backend(name); without {
			rest = slices.DeleteFunc(rest, func(other string) bool { return other == name })
		} else if chosen = append(chosen, name); !slices.Contains(enabled, name) {
			return nil, fmt.Errorf("fileserver_backend does not name '%s'", word)
		}
	}
	if chosen == nil {
		return rest, nil
	}
	return chosen, nil
}

func (m *Mesh) manifest(c *function.Call) (*fileserver.Manifest, error) {
	if !c.Has("backend") {
		return m.Content.Served(c.Ctx)
	}
	backends, err := m.backends(c)
	if err != nil {
		return nil, err
	}
	return m.Content.Own.Only(backends).Manifest(c.Ctx, "")
}

func (m *Mesh) listEnvs(c *function.Call) (value.Value, error) {
	manifest, err := m.manifest(c)
	if err != nil {
		return nil, err
	}
	return value.StrList(slices.Sorted(slices.Values(manifest.EnvNames()))), nil
}

// fetch fails if any remote does, and if what it has fetched is not what agents get.
func (m *Mesh) fetch(c *function.Call, selection gitfs.Selection) ([]gitfs.Outcome, error) {
	if c.Declares("backend") {
		if backends, err := m.backends(c); err != nil || !slices.Contains(backends, "gitfs") {
			return nil, err
		}
	}
	outcomes := m.Fetch(c.Ctx, selection)
	var faults []error
	for _, outcome := range outcomes {
		if outcome.Problem != "" {
			faults = append(faults, errors.New(outcome.Problem))
		}
	}
	if len(outcomes) == 0 || len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	id, published, err := m.Content.Serving(c.Ctx)
	if published {
		err = fmt.Errorf("the remotes were fetched, but agents get the published version %s until `brine files push` or `brine files withdraw`", id)
	}
	return outcomes, err
}

func (m *Mesh) updateFiles(c *function.Call) (value.Value, error) {
	outcomes, err := m.fetch(c, gitfs.Selection{Kind: gitfs.ForStates, Names: words(c.Value("remotes"))})
	if err == nil && len(outcomes) == 0 && c.Has("remotes") {
		err = errors.New("no gitfs remote has that name or URL")
	}
	return value.True, err
}

func (m *Mesh) refetchFiles(c *function.Call) (value.Value, error) {
	outcomes, err := m.fetch(c, gitfs.Selection{Kind: gitfs.ForStates, Afresh: true})
	if len(outcomes) == 0 {
		return value.Str("No cache was cleared"), err
	}
	var cleared []string
	for _, outcome := range outcomes {
		cleared = append(cleared, "The copy of "+outcome.Remote+" was replaced")
	}
	return value.NewDict().Set("cleared", value.StrList(slices.Compact(slices.Sorted(slices.Values(cleared))))), err
}

func (m *Mesh) updateGitPillar(c *function.Call) (value.Value, error) {
	selection := gitfs.Selection{Kind: gitfs.ForPillar, Branch: c.Str("branch")}
	if c.Has("repo") {
		selection.Names = []string{c.Str("repo")}
	}
	outcomes, err := m.fetch(c, selection)
	if err == nil && len(outcomes) == 0 {
		err = errors.New("ext_pillar has no git remote, or none with that branch and repo")
	}
	changed := value.NewDict()
	for _, outcome := range outcomes {
		if outcome.Changed {
			changed.Set(outcome.Remote, value.True)
		} else if !changed.Has(outcome.Remote) {
			changed.Set(outcome.Remote, value.None)
		}
	}
	return changed, err
}
