// Package salt holds the steps of an orchestration: states that run on a
// controller, start jobs and wait for them.
package salt

import (
	"fmt"

	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

const agentParams = "name:str, tgt, tgt_type:str='glob', fail_minions=None, " + saltutil.JobParams

var stateFunctions = []state.Function{
	{Name: "salt.function", OldPlan: runFunction,
		Params: agentParams + ", expect_minions:bool=False, fail_function:str=None, arg=None, kwarg:dict=None, **kwargs",
		Doc:    "Run a function on agents.\n\nAn agent that is offline fails the step only with expect_minions; one that is lost always does."},
	{Name: "salt.state", OldPlan: applyStates,
		Params: agentParams + `, expect_minions:bool=True, highstate:bool=None, sls=None, top:str=None, saltenv:str=None, test:bool=None,
			pillar:dict=None, pillarenv:str=None, exclude=None, allow_fail:int=0, concurrent:bool=False, queue=False, !env=None,
			~orchestration_jid=None(a step's job is tied to its orchestration anyway), **kwargs`,
		Doc: "Apply sls, top or the highstate on agents.\n\nThe step fails if more than allow_fail agents do, not counting fail_minions."},
	{Name: "salt.runner", Params: "name:str, arg:list=None, kwarg:dict=None, **kwargs(go to the runner)", Relays: true, OldPlan: runner, Doc: "Run a runner."},
	{Name: "salt.wheel", Params: "name:str, **kwargs(go to the function)", Relays: true, OldPlan: wheel, Doc: "Run a wheel function."},
	{Name: "salt.parallel_runners", Params: "name, runners, **kwargs", OldPlan: parallelRunners, Doc: "Run several runners at once, each given by name, arg and kwarg."},
	{Name: "salt.wait_for_event", Params: "name:str, id_list:list, event_id:str='id', timeout:float=300, !node='master'", OldPlan: waitForEvent,
		Doc: "Wait until an event whose tag fits name has come from each id in id_list.\n\n" +
			"It also sees the events since the start of the earliest step that it requires, or of the step before it. Each event serves one wait."},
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
