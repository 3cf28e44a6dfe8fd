package git

import (
	"cmp"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type clonedArgs struct {
	addressArg
	targetArg
	Branch string `arg:"branch=None" doc:"the branch or tag to have checked out"`
	userArgs
	identityArg
	httpsArgs
	encodingArg
}

func planCloned(_ *state.Call, r *repo, args clonedArgs) (state.Plan, error) {
	wanted := args.Branch
	w, err := newWorkTree(r, args.Name, args.httpsArgs, wanted)
	if err != nil {
		return state.Plan{}, err
	}
	if !w.exists(false) {
		var options []string
		if wanted != "" {
			options = []string{"--branch", wanted}
		}
		return w.planClone(force{}, options, nil)
	}

	current, err := w.branch()
	if err != nil {
		return state.Plan{}, err
	}
	settled := wanted == "" || wanted == cmp.Or(current, "HEAD")
	if !settled && current == "" {
		settled, err = w.isAtTag(wanted)
		if err != nil {
			return state.Plan{}, err
		}
	}
	if settled {
		return state.Unchanged(w.dir + " is cloned"), nil
	}

	changes := value.NewDict().Set("branch", oldAndNew(cmp.Or(current, "HEAD"), wanted))
	return state.Change("It would check out "+wanted, changes, func() (state.Report, error) {
		if err := w.switchTo(wanted); err != nil {
			return state.Report{}, err
		}
		return state.Done("It checked out "+wanted, changes), nil
	}), nil
}

func (w *workTree) isAtTag(tag string) (bool, error) {
	tagged, err := w.commit("refs/tags/" + tag)
	if err != nil {
		return false, err
	}
	head, err := w.commit("HEAD")
	return tagged == head, err
}

// switchTo fetches first, unless there is a local branch of that name.
func (w *workTree) switchTo(name string) error {
	isLocal, err := w.hasCommit("refs/heads/" + name)
	if err != nil {
		return err
	}
	if !isLocal {
		if err := w.do("fetch"); err != nil {
			return err
		}
	}
	return w.do("checkout", name, "--")
}
