package git

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const (
	asState     = UserParams + ", "
	loginState  = "identity:list=None, " + HTTPSParams + ", "
	endingState = "!output_encoding=None"
)

var stateFunctions = []state.Function{
	{Name: "git.latest", OldPlan: inRepoState("target", latest),
		Params: "name:str, target:str, rev:str='HEAD', branch:str=None, " + asState + "update_head:bool=True, force_checkout:bool=False, force_clone:bool=False, force_fetch:bool=False, " +
			"force_reset=False, submodules:bool=False, bare:bool=False, mirror:bool=False, remote:str='origin', fetch_tags:bool=True, sync_tags:bool=True, depth:int=None, " +
			loginState + "refspec_branch:str='*', refspec_tag:str='*', " + endingState,
		Doc: "Keep a clone in target at the remote's branch, tag or commit rev.\n\nIt only fast-forwards, and keeps local edits, unless force_reset is True, or remote-changes to reset only when rev has moved. " +
			"force_fetch accepts rewritten remote branches, force_checkout drops edits to change to the local branch named, and force_clone empties a target that is no repository."},
	{Name: "git.detached", OldPlan: inRepoState("target", detached), Doc: "Keep a clone in target at a commit, tag or branch, with a detached HEAD.",
		Params: "name:str, rev:str, target:str, remote:str='origin', " + asState + "force_clone:bool=False, force_checkout:bool=False, fetch_remote:bool=True, hard_reset:bool=False, submodules:bool=False, " + loginState + endingState},
	{Name: "git.cloned", Params: "name:str, target:str, branch:str=None, " + asState + loginState + endingState, OldPlan: inRepoState("target", cloned), Doc: "Keep a clone in target, on a branch if one is named, without updating it."},
	{Name: "git.present", Params: "name:str, force:bool=False, bare:bool=True, " + InitParams + ", " + asState + endingState, OldPlan: inRepoState("name", present),
		Doc: "Keep a repository, bare unless told otherwise, at a path.\n\nforce empties a folder that holds something else."},
	{Name: "git.config_set", Params: "name:str, value:str=None, multivar=None, repo:str=None, " + asState + endingState + ", global:bool=False", OldPlan: inRepoState("repo", configSetState),
		Doc: "Keep a setting of a repository, or with global of a user, at a value or a list of them."},
	{Name: "git.config_unset", Params: "name:str, value_regex:str=None, repo:str=None, " + asState + endingState + ", global:bool=False, all:bool=False", OldPlan: inRepoState("repo", configUnsetState),
		Doc: "Keep the settings whose keys match a regular expression unset.\n\nall allows removing several values of one key."},
}

// inRepo opens the repository whose path is in an argument.
func inRepoState(path string, plan func(*state.Call, *Repo) (state.Plan, error)) state.OldPlanner {
	return func(c *state.Call) (state.Plan, error) {
		if path != "repo" && c.Str(path) == "" {
			return state.Plan{}, function.BadArgument("%s is empty", path)
		}
		r, err := Open(&c.Call, c.Str(path), c.Saltenv())
		if c.Test && errors.Is(err, process.ErrNoAccount) {
			return state.Plan{Report: state.Report{Result: state.Pending, Comment: "An earlier state must add the user: " + err.Error()}}, nil
		} else if err != nil {
			return state.Plan{}, err
		}
		c.Defer(r.Close)
		return plan(c, r)
	}
}

// isRepo looks at the folder itself: git would also find a repository above it.
func isRepo(r *Repo, bare bool) bool {
	if bare {
		return fileops.IsFile(filepath.Join(r.Dir, "HEAD")) && fileops.IsDir(filepath.Join(r.Dir, "objects"))
	}
	return fileops.Exists(filepath.Join(r.Dir, ".git"))
}

// inTheWay reports whether a folder holds something, which is an error unless the argument force allows removing it.
func inTheWay(c *state.Call, dir, force string) (occupied bool, err error) {
	entries, err := fileops.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	switch real := fileops.RealPath(dir); {
	case len(entries) == 0:
		return false, err
	case force == "" || filepath.Dir(real) == real:
		return true, fmt.Errorf("%s is not empty, and is not the repository wanted", dir)
	case !c.Bool(force):
		return true, fmt.Errorf("%s is not empty, and is not the repository wanted. Set %s to remove what it holds", dir, force)
	}
	return true, cmp.Or(err, fileops.Empty(dir, true))
}

func present(c *state.Call, r *Repo) (state.Plan, error) {
	if isRepo(r, c.Bool("bare")) {
		return state.Unchanged(r.Dir + " is a repository"), nil
	}
	occupied, err := inTheWay(c, r.Dir, "force")
	if err != nil {
		return state.Plan{}, err
	}
	changes := value.NewDict().Set("new", c.Value("name")).Update(rehearse.If(occupied, "forced init", value.True))
	return state.Change("A repository would be made at "+r.Dir, changes, func() (_ state.Report, err error) {
		if occupied {
			err = fileops.Empty(r.Dir, false)
		}
		if err == nil {
			_, err = r.Init(&c.Call)
		}
		made, err := rehearse.Unless(err, changes)
		return state.Done("A repository was made at "+r.Dir, made), err
	}), nil
}

func oldAndNew(old, wanted value.Value) *value.Dict {
	return value.NewDict().Set("old", old).Set("new", wanted)
}

func configSetState(c *state.Call, r *Repo) (state.Plan, error) {
	key := c.Str("name")
	wanted, err := ValuesOf(&c.Args)
	config, failure := r.Config(c.Bool("global"))
	if err = cmp.Or(err, failure); err != nil {
		return state.Plan{}, err
	}
	var has []string
	if !awaitsRepo(c, r) {
		if has, err = config.Get(key); err != nil || slices.Equal(has, wanted) {
			return state.Unchanged(key + " is set already"), err
		}
	}
	difference := oldAndNew(value.None, value.StrList(wanted))
	if has != nil {
		difference.Set("old", value.StrList(has))
	}
	return state.Change(key+" would be set", difference, func() (state.Report, error) {
		changes, err := rehearse.Unless(config.Set(key, wanted, false), value.NewDict().Set(key, difference))
		return state.Done(key+" was set", changes), err
	}), nil
}

// awaitsRepo reports a test of a setting whose repository an earlier state may yet make.
func awaitsRepo(c *state.Call, r *Repo) bool {
	return c.Test && !c.Bool("global") && !fileops.Exists(r.Dir)
}

func configUnsetState(c *state.Call, r *Repo) (state.Plan, error) {
	config, err := r.Config(c.Bool("global"))
	if err != nil || awaitsRepo(c, r) {
		return state.Unchanged("There is no repository yet"), err
	}
	keys := "^" + strings.TrimRight(strings.TrimLeft(c.Str("name"), "^"), "$") + "$"
	return rehearse.Shown(c.Str("name"), "unset", func(dry bool) (*value.Dict, error) {
		found, err := config.Matching(keys, c.Str("value_regex"))
		unset := value.NewDict()
		for key, values := range found.All() {
			if items, _ := value.Sequence(values); len(items) > 1 && !c.Bool("all") {
				return unset, fmt.Errorf("%s has several such values. Set all to remove them", key)
			}
			if !dry {
				if err := config.Unset(value.Text(key), c.Str("value_regex"), true); err != nil {
					return unset, err
				}
			}
			unset.Set(value.Text(key), values)
		}
		return unset, err
	})
}
