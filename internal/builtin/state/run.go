package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

// runData runs what an SLS has rendered to.
func (s *session) runData(data value.Value) (value.Value, error) {
	h, err := compile.FromData(data)
	if err != nil {
		return nil, err
	}
	return s.runHigh(h)
}

func (s *session) runHigh(h *compile.High) (value.Value, error) {
	lowstate, err := s.lower(h)
	if err != nil {
		return nil, err
	}

	s.engine.Warnings = h.Warnings
	for _, id := range slices.Sorted(maps.Keys(h.Warnings)) {
		for _, warning := range h.Warnings[id] {
			s.call.Env.Log.Warn().Msg(warning)
		}
	}
	return s.run(lowstate), nil
}

func (s *session) runOne(low *value.Dict) (value.Value, error) {
	if err := s.engine.Functions.Check(low); err != nil {
		return nil, compile.Errors{err.Error()}
	}
	return s.run([]*value.Dict{low}), nil
}

// run returns the result of each state, by its tag.
func (s *session) run(lowstate []*value.Dict) *value.Dict {
	settings := s.call.Env.Settings
	s.engine.Test = settings.Test
	s.engine.Failhard = settings.Failhard
	noteLogins(s.call.Ctx, lowstate)

	nextNumber := 0
	s.engine.After = func(_ string, low, result *value.Dict) error {
		number, _ := result.At("__run_num__").(value.Int)
		nextNumber = max(nextNumber, int(number)+1)
		s.announce(low, result, int(number), len(lowstate))
		return nil
	}
	outcome := s.runEngine(lowstate)

	results := outcome.Results
	if outcome.Failed || results.Len() == 0 {
		s.retcode = retcodeState
	}
	if outcome.Stopped != nil {
		comment := fmt.Sprintf("The run was stopped after %d of %d states: %v",
			results.Len(), len(lowstate), outcome.Stopped)
		results.Set("state_|-stopped_|-stopped_|-run", s.failure("stopped", comment, nextNumber))
	}

	if s.options.Terse || settings.Opts.At("state_data") == value.Str("terse") {
		return notable(results)
	}
	return results
}

// notable leaves out the states that succeeded without changes.
func notable(results *value.Dict) *value.Dict {
	kept := value.NewDict()
	for tag, v := range results.All() {
		result, _ := v.(*value.Dict)
		if result.At("result") != value.True || value.Truth(result.At("changes")) {
			kept.Set(value.Text(tag), v)
		}
	}
	return kept
}

// failure fails the run, and returns a result that stands for it as a whole.
func (s *session) failure(name, comment string, number int) *value.Dict {
	s.retcode = retcodeState
	return value.NewDict().
		Set("name", value.Str(name)).
		Set("changes", value.NewDict()).
		Set("result", value.False).
		Set("comment", value.Str(comment)).
		Set("__run_num__", value.Int(number))
}

func (s *session) noStates(comment string) *value.Dict {
	return value.NewDict().Set("no_|-states_|-states_|-None", s.failure("No States", comment, 0))
}
