package git

import (
	"slices"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type addressArg struct {
	Name string `arg:"name" doc:"the address of the remote repository"`
}

type targetArg struct {
	Target string `arg:"target" doc:"the clone's absolute path"`
}

func (a targetArg) path() (string, error) { return requirePath("target", a.Target) }

type forceCloneArg struct {
	ForceClone bool `arg:"force_clone=False" doc:"empty a target that is no repository"`
}

func (a forceCloneArg) force() force { return force{"force_clone", a.ForceClone} }

type submodulesArg struct {
	Submodules bool `arg:"submodules=False" doc:"update the submodules whenever the clone changes"`
}

func (a submodulesArg) updateSubmodules(r *repo) error {
	if !a.Submodules {
		return nil
	}
	return r.do("submodule", "update", "--init", "--recursive")
}

// workTree is a clone, which need not exist yet, and its source.
type workTree struct {
	*repo
	// address is for git, and shownAddress for reports. Neither holds a secret.
	address, shownAddress string
}

// newWorkTree also checks the names of revisions, branches and remotes that the state will hand to git.
func newWorkTree(r *repo, name string, https httpsArgs, names ...string) (*workTree, error) {
	address, err := r.useAddress("name", name, https)
	if err != nil {
		return nil, err
	}
	return &workTree{r, address, secret.WithoutLogins(name)}, checkNames(names...)
}

func (w *workTree) isEdited() (bool, error) {
	output, err := w.git("status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
	return output != "", err
}

func (w *workTree) remoteRefs() (*value.Dict, error) {
	output, err := w.outside().git("ls-remote", "--", w.address)
	return parseRefs(output), err
}

// planClone plans a clone with options. Then finish, which may be nil, runs and adds to the changes.
func (w *workTree) planClone(by force, options []string, finish func(changes *value.Dict) error) (state.Plan, error) {
	occupied, err := w.isOccupied(by)
	if err != nil {
		return state.Plan{}, err
	}

	route := w.shownAddress + " => " + w.dir
	changes := value.NewDict()
	if occupied {
		changes.Set("forced clone", value.True)
	}
	predicted := changes.Copy().Set("new", value.Str(route))

	return state.Change("It would clone "+route, predicted, func() (state.Report, error) {
		report := state.Done("It cloned "+route, changes)
		if occupied {
			if err := fileops.Empty(w.dir); err != nil {
				return report, err
			}
		}

		command := slices.Concat([]string{"clone"}, options, []string{"--", w.address, w.dir})
		if err := w.outside().do(command...); err != nil {
			return report, err
		}
		changes.Set("new", value.Str(route))

		if err := w.keepLogins(); err != nil || finish == nil {
			return report, err
		}
		return report, finish(changes)
	}), nil
}
