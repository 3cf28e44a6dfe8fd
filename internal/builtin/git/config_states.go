package git

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type configStateArgs struct {
	Repo string `arg:"repo=None" doc:"the repository's absolute path, unless global is set"`
	userArgs
	encodingArg
	globalArg
}

func (a configStateArgs) path() (string, error) { return a.Repo, nil }

// awaitsRepo reports a test of a setting whose repository an earlier state may yet make.
func (a configStateArgs) awaitsRepo(c *state.Call, r *repo) bool {
	return c.Test && !a.Global && !fileops.Exists(r.dir)
}

type configSetStateArgs struct {
	Name string `arg:"name" doc:"the setting, such as user.email"`
	valueArgs
	configStateArgs
}

func planConfigSet(c *state.Call, r *repo, args configSetStateArgs) (state.Plan, error) {
	key := args.Name
	wanted, err := args.values()
	if err != nil {
		return state.Plan{}, err
	}
	settings, err := r.config(args.Global)
	if err != nil {
		return state.Plan{}, err
	}

	difference := value.NewDict().Set("old", value.None).Set("new", value.StrList(wanted))
	if !args.awaitsRepo(c, r) {
		has, err := settings.get(key)
		if err != nil {
			return state.Plan{}, err
		}
		if slices.Equal(has, wanted) {
			return state.Unchanged(key + " is set already"), nil
		}
		if has != nil {
			difference.Set("old", value.StrList(has))
		}
	}

	return state.Change(key+" would be set", difference, func() (state.Report, error) {
		if err := settings.set(key, wanted, false); err != nil {
			return state.Report{}, err
		}
		return state.Done(key+" was set", value.NewDict().Set(key, difference)), nil
	}), nil
}

type configUnsetStateArgs struct {
	Name string `arg:"name" doc:"a regular expression that all of a key must match"`
	valueRegexArg
	configStateArgs
	All bool `arg:"all=False" doc:"allow removing several values of one key"`
}

func planConfigUnset(c *state.Call, r *repo, args configUnsetStateArgs) (state.Plan, error) {
	settings, err := r.config(args.Global)
	if err != nil {
		return state.Plan{}, err
	}
	if args.awaitsRepo(c, r) {
		return state.Unchanged("There is no repository yet"), nil
	}

	keys := "^" + strings.TrimRight(strings.TrimLeft(args.Name, "^"), "$") + "$"
	found, err := settings.matching(keys, args.ValueRegex)
	if err != nil {
		return state.Plan{}, err
	}
	if found.Len() == 0 {
		return state.Unchanged(args.Name + " needs no change"), nil
	}
	for key, values := range found.All() {
		if len(value.Items(values)) > 1 && !args.All {
			return state.Plan{}, fmt.Errorf("%s has several such values. Set all to remove them", key)
		}
	}

	return state.Change(args.Name+" would be unset", found, func() (state.Report, error) {
		report := state.Done(args.Name+" was unset", value.NewDict())
		for key, values := range found.All() {
			if err := settings.unset(value.Text(key), args.ValueRegex, true); err != nil {
				return report, err
			}
			report.Changes.Set(value.Text(key), values)
		}
		return report, nil
	}), nil
}
