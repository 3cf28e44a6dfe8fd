package kmod

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "kmod.present", Plan: state.With(present),
		Doc: "Keep a kernel module loaded.\n\nOne that is built into the kernel counts as loaded.",
	},
	{
		Name: "kmod.absent", Plan: state.With(absent),
		Doc: "Keep a kernel module unloaded.",
	},
}

type presentArgs struct {
	Name    string                 `arg:"name" doc:"the module, which its parameters may follow"`
	Persist bool                   `arg:"persist=False" doc:"load it at each start too"`
	Mods    function.Opt[[]string] `arg:"mods=None" doc:"several modules, in place of name"`
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	return planEach(c, args.Mods.Or([]string{args.Name}), "loaded", func(mod string) (change, error) {
		return planLoad(&c.Call, mod, args.Persist)
	})
}

type absentArgs struct {
	Name    string                 `arg:"name" doc:"the module"`
	Persist bool                   `arg:"persist=False" doc:"take it from those that are loaded at each start too"`
	Comment bool                   `arg:"comment=True" doc:"with persist, comment its line out instead of deleting it"`
	Mods    function.Opt[[]string] `arg:"mods=None" doc:"several modules, in place of name"`
}

func absent(c *state.Call, args absentArgs) (state.Plan, error) {
	return planEach(c, args.Mods.Or([]string{args.Name}), "removed", func(mod string) (change, error) {
		return planRemove(&c.Call, mod, args.Persist, args.Comment)
	})
}

// planEach joins the changes to several modules into one plan. outcome is "loaded" or "removed".
func planEach(c *state.Call, mods []string, outcome string, plan func(string) (change, error)) (state.Plan, error) {
	var pending []change
	for _, mod := range mods {
		needed, err := plan(mod)
		if err != nil {
			return state.Plan{}, err
		}

		repeated := slices.ContainsFunc(pending, func(other change) bool { return other.name == needed.name })
		if !needed.isEmpty() && !repeated {
			pending = append(pending, needed)
		}
	}

	subject := "The kernel module " + strings.Join(mods, " and ")
	if len(pending) == 0 {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be "+outcome, nil, func() (state.Report, error) {
		// One module that fails does not hold back the others.
		changes := value.NewDict()
		var failures []error
		for _, needed := range pending {
			changed, err := needed.apply(&c.Call)
			failures = append(failures, err)
			for _, name := range changed {
				changes.Set(name, value.Str(outcome))
			}
		}

		// modprobe has nothing to do for another name of a module that is loaded.
		if changes.Len() == 0 {
			return state.Done(subject+" needs no change", nil), errors.Join(failures...)
		}
		return state.Done(subject+" was "+outcome, changes), errors.Join(failures...)
	}), nil
}
