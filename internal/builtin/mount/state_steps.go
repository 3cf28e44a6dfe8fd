package mount

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// A step is one part of a state's work. It adds what it has done to changes.
type step func(changes *value.Dict) error

// reported returns a step that sets a key of the changes once it has succeeded.
func reported(key string, note value.Value, act func() error) step {
	return func(changes *value.Dict) error {
		if err := act(); err != nil {
			return err
		}
		changes.Set(key, note)
		return nil
	}
}

// unreported returns a step for which Salt reports no change.
func unreported(act func() error) step {
	return func(*value.Dict) error { return act() }
}

// planSteps returns the plan that takes the steps in turn, until one fails.
// Its comments say that the subject would be, or was, what the participle says.
func planSteps(subject, participle string, steps []step) state.Plan {
	unchanged := state.Unchanged(subject + " needs no change")
	if len(steps) == 0 {
		return unchanged
	}

	return state.Change(subject+" would be "+participle, nil, func() (state.Report, error) {
		changes := value.NewDict()
		for _, take := range steps {
			if err := take(changes); err != nil {
				return state.Report{Changes: changes}, err
			}
		}

		if changes.Len() == 0 {
			return unchanged.Report, nil
		}
		return state.Done(subject+" was "+participle, changes), nil
	})
}

// persistSteps returns the step that writes an entry to fstab, or none if it is there.
func persistSteps(c *state.Call, edit entryEdit) ([]step, error) {
	expected, err := edit.preview()
	if err != nil || expected == outcomePresent {
		return nil, err
	}

	return []step{func(changes *value.Dict) error {
		result, err := edit.write(&c.Call)
		switch {
		case err != nil:
			return err
		case result == outcomeNew:
			changes.Set("persist", value.Str("new"))
		case result == outcomeChange:
			changes.Set("persist", value.Str("update"))
		}
		return nil
	}}, nil
}

// removalSteps returns the step that takes entries out of fstab, or none if there are none.
// word is what the changes then report.
func removalSteps(c *state.Call, removal entryRemoval, word string) ([]step, error) {
	needed, err := removal.preview()
	if err != nil || !needed {
		return nil, err
	}

	return []step{func(changes *value.Dict) error {
		changed, err := removal.write(&c.Call)
		if changed {
			changes.Set("persist", value.Str(word))
		}
		return err
	}}, nil
}
