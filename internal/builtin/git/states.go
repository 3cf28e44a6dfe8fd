package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// stateArgs is a state's struct of arguments.
type stateArgs interface {
	repoArgs
	// path returns that of the repository, which may be empty where none is needed.
	path() (string, error)
}

// onRepo returns the planner of a state that works on the repository which its arguments name.
func onRepo[A stateArgs](plan func(*state.Call, *repo, A) (state.Plan, error)) state.Planner {
	return state.With(func(c *state.Call, args A) (state.Plan, error) {
		dir, err := args.path()
		if err != nil {
			return state.Plan{}, err
		}

		how := accessOf(args)
		how.saltenv = c.Saltenv()
		r, err := openRepo(&c.Call, dir, how)
		if c.Test && errors.Is(err, process.ErrNoAccount) {
			return state.Change("An earlier state must add the user: "+err.Error(), nil, nil), nil
		}
		if err != nil {
			return state.Plan{}, err
		}

		c.Defer(r.close)
		return plan(c, r, args)
	})
}

func requirePath(param, path string) (string, error) {
	if path == "" {
		return "", function.BadArgument("%s is empty", param)
	}
	return path, nil
}

// exists looks at the folder itself: git would also find a repository above it.
func (r *repo) exists(bare bool) bool {
	if bare {
		return fileops.IsFile(filepath.Join(r.dir, "HEAD")) && fileops.IsDir(filepath.Join(r.dir, "objects"))
	}
	return fileops.Exists(filepath.Join(r.dir, ".git"))
}

// force is the argument that lets a state empty a folder. The zero value is for a state that has none.
type force struct {
	param string
	given bool
}

// isOccupied reports whether the folder holds something, which is an error unless it may be emptied.
func (r *repo) isOccupied(by force) (bool, error) {
	entries, err := fileops.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || len(entries) == 0 {
		return false, err
	}

	realPath := fileops.RealPath(r.dir)
	switch {
	case by.param == "" || filepath.Dir(realPath) == realPath:
		return true, fmt.Errorf("%s is not empty, and is not the repository wanted", r.dir)
	case !by.given:
		return true, fmt.Errorf("%s is not empty, and is not the repository wanted. Set %s to remove what it holds",
			r.dir, by.param)
	}
	return true, fileops.CheckEmptiable(r.dir)
}

type presentArgs struct {
	Name  string `arg:"name" doc:"the repository's absolute path"`
	Force bool   `arg:"force=False" doc:"empty a folder that holds something else"`
	Bare  bool   `arg:"bare=True" doc:"make it without a work tree"`
	initOptions
	userArgs
	encodingArg
}

func (a presentArgs) path() (string, error) { return requirePath("name", a.Name) }

func planPresent(_ *state.Call, r *repo, args presentArgs) (state.Plan, error) {
	if r.exists(args.Bare) {
		return state.Unchanged(r.dir + " is a repository"), nil
	}
	occupied, err := r.isOccupied(force{"force", args.Force})
	if err != nil {
		return state.Plan{}, err
	}

	changes := value.NewDict().Set("new", value.Str(args.Name))
	if occupied {
		changes.Set("forced init", value.True)
	}
	return state.Change("A repository would be made at "+r.dir, changes, func() (state.Report, error) {
		if occupied {
			if err := fileops.Empty(r.dir); err != nil {
				return state.Report{}, err
			}
		}
		if err := r.outside().do(append([]string{"init"}, args.operands(r.dir, args.Bare)...)...); err != nil {
			return state.Report{}, err
		}
		return state.Done("A repository was made at "+r.dir, changes), nil
	}), nil
}

// oldAndNew reports an empty old text as None.
func oldAndNew(old, wanted string) *value.Dict {
	change := value.NewDict().Set("old", value.None).Set("new", value.Str(wanted))
	if old != "" {
		change.Set("old", value.Str(old))
	}
	return change
}
