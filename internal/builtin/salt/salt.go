// Package salt holds the steps of an orchestration: states that run on a
// controller, start jobs and wait for them.
package salt

import (
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Module declares the salt module.
var Module = module.Module{
	Name: "salt",
	States: []state.Function{
		{
			Name: "salt.function", Plan: state.With(runFunction),
			Doc: "Run a function on agents.\n\n" +
				"An agent that is offline fails the step only with expect_minions; one that is lost always does.",
		},
		{Name: "salt.state", Plan: state.With(applyStates), Doc: "Apply sls, top or the highstate on agents."},
		{Name: "salt.runner", Plan: state.With(runner), Relays: true, Doc: "Run a runner."},
		{Name: "salt.wheel", Plan: state.With(wheel), Relays: true, Doc: "Run a wheel function."},
		{Name: "salt.parallel_runners", Plan: state.With(parallelRunners), Doc: "Run several runners at once."},
		{
			Name: "salt.wait_for_event", Plan: state.With(waitForEvent),
			Doc: "Wait until an event whose tag fits name has come from each id in id_list.\n\n" +
				"It also sees the events since the start of the earliest step that it requires, " +
				"or of the step before it. Each event serves one wait.",
		},
	},
}

// run starts a step's jobs, and waits for them.
func run(c *state.Call, orders ...function.Order) ([]function.Finished, error) {
	controller, err := c.Controller()
	if err != nil {
		return nil, fmt.Errorf("this is a step of an orchestration: %w", err)
	}
	step := state.Tag(c.Low)
	if c.Test {
		step = "" // a test may run again, and a prereq's must not be taken for the step itself
	}
	return controller.Run(&c.Call, step, orders...)
}

func withJID(report state.Report, finished function.Finished) state.Report {
	if finished.JID != "" {
		report.Extra = value.NewDict().Set("__jid__", value.Str(finished.JID))
	}
	return report
}
