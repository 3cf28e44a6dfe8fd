// Package rehearse plans a state from one step that can also run dry, so that
// test=True and the real run share all their reasoning.
package rehearse

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Step makes a change, or with dry only works it out. It returns the state's
// changes, which are empty if there is nothing to do.
type Step func(dry bool) (*value.Dict, error)

// Plan returns a plan that reports no changes under test=True. Its comments
// say that the subject would be, or was, what the participle says.
func Plan(subject, participle string, step Step) (state.Plan, error) {
	plan, err := Shown(subject, participle, step)
	plan.Changes = nil
	return plan, err
}

// Shown is Plan for a state that reports its changes under test=True too.
func Shown(subject, participle string, step Step) (state.Plan, error) {
	unchanged := state.Unchanged(subject + " needs no change")
	changes, err := step(true)
	if err != nil || changes.Len() == 0 {
		return unchanged, err
	}
	return state.Change(subject+" would be "+participle, changes, func() (state.Report, error) {
		changes, err := step(false)
		if changes.Len() == 0 {
			return unchanged.Report, err
		}
		return state.Done(subject+" was "+participle, changes), err
	}), nil
}

// If returns changes with one entry, or none.
func If(changed bool, key string, v value.Value) *value.Dict {
	if !changed {
		return value.NewDict()
	}
	return value.NewDict().Set(key, v)
}

// Unless ends a step whose changes happen together, or on an error not at all.
func Unless(err error, changes *value.Dict) (*value.Dict, error) {
	if err != nil {
		return nil, err
	}
	return changes, nil
}
