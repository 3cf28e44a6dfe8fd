package pkgrepo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/builtin/pkg"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgrepo"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type nameArgs struct {
	Name string `arg:"name" doc:"a line of a sources file on apt, an id on dnf and zypper, an address on apk"`
	_    function.KeywordsOnly
	_    function.Refused `arg:"repo=None"`
}

// refuseOverride fails if the state would go round a site's own code. A site's pkg module that leaves the functions
// for repositories alone is no obstacle.
func refuseOverride(c *state.Call) error {
	if !c.Overridden() {
		return nil
	}

	for _, name := range []string{"pkg.list_repos", "pkg.get_repo", "pkg.mod_repo", "pkg.del_repo"} {
		if pkg.IsReplaced(&c.Call, name) {
			return fmt.Errorf("the site's own code replaces %s, and this state cannot work through it. "+
				"Rename that function, or give the site a pkgrepo state module of its own too", name)
		}
	}
	return nil
}

type managedArgs struct {
	nameArgs
	pkg.RepoSettingArgs
}

func managed(c *state.Call, a managedArgs) (state.Plan, error) {
	if err := refuseOverride(c); err != nil {
		return state.Plan{}, err
	}
	repo, err := a.Complete(a.Name).Open(&c.Call, a.Name, c.Saltenv())
	if err != nil {
		return state.Plan{}, err
	}

	edit, err := repo.Configure()
	if err != nil {
		return state.Plan{}, err
	}
	if edit.Apply == nil {
		return state.Unchanged(fmt.Sprintf("Package repo '%s' already configured", a.Name)), nil
	}

	changes := value.NewDict().Set("repo", value.Str(a.Name))
	if edit.Before != nil {
		changes = differences(edit.Before, edit.After)
	}

	comment := fmt.Sprintf("Package repo '%s' would be configured", a.Name)
	return state.Change(comment, changes, func() (state.Report, error) {
		return apply(edit, repo.Configure, state.Done(fmt.Sprintf("Configured package repo '%s'", a.Name), changes))
	}), nil
}

// differences returns the settings that change. On apt, Salt reports only disabled, and not its opposite too.
func differences(before, after *value.Dict) *value.Dict {
	changes := value.NewDict()
	for _, name := range slices.Concat(after.Keys(), before.Keys()) {
		key := value.Text(name)
		repeatsDisabled := key == "enabled" && before.Has("disabled")
		if !value.Equal(before.At(key), after.At(key)) && !repeatsDisabled {
			changes.Set(key, value.NewDict().Set("new", after.At(key)).Set("old", before.At(key)))
		}
	}
	return changes
}

type absentArgs struct {
	nameArgs
	pkg.RepoEditArgs
	_ function.IgnoredKeywords
}

func absent(c *state.Call, a absentArgs) (state.Plan, error) {
	if err := refuseOverride(c); err != nil {
		return state.Plan{}, err
	}
	repo, err := a.Open(&c.Call, a.Name)
	if err != nil {
		return state.Plan{}, err
	}

	edit, err := repo.Remove()
	if err != nil {
		return state.Plan{}, err
	}
	if edit.Apply == nil {
		return state.Unchanged(fmt.Sprintf("Package repo %s is absent", a.Name)), nil
	}

	changes := value.NewDict().Set("repo", value.Str(a.Name))
	if len(a.KeyID) > 0 {
		changes.Set("keyid", a.KeyID[0])
	}
	return state.Change(fmt.Sprintf("Package repo '%s' will be removed", a.Name), nil, func() (state.Report, error) {
		return apply(edit, repo.Remove, state.Done("Removed repo "+a.Name, changes))
	}), nil
}

// apply makes an edit, and plans it again to check that it took.
// It reports the changes if they were made, even though the refresh after them failed.
func apply(edit pkgrepo.Edit, planAgain func() (pkgrepo.Edit, error), done state.Report) (state.Report, error) {
	failure := edit.Apply()

	remaining, err := planAgain()
	if err == nil && remaining.Apply != nil {
		err = errors.New("the edit succeeded, but the repository is still not as wanted")
	}
	if failure != nil && err != nil {
		done.Changes = nil
	}
	return done, cmp.Or(failure, err)
}
