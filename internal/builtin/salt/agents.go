package salt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// agentArgs are the arguments of every step that runs on agents.
type agentArgs struct {
	Tgt         value.Value `arg:"tgt" doc:"the agents to run on"`
	TgtType     string      `arg:"tgt_type=glob" doc:"how tgt is read, such as list, grain or compound"`
	FailMinions value.Value `arg:"fail_minions=None" doc:"agents whose failure does not fail the step, as a list or between commas"`
	saltutil.JobArgs
}

func (a agentArgs) order(c *state.Call, fun string, given []value.Value, keywords *value.Dict) function.Order {
	return a.Order(&c.Call, topfile.Target(a.Tgt, a.TgtType), fun, given, keywords)
}

// tally sorts the agents of one step.
type tally struct {
	excused []string
	failed  []string
	// returns holds what the step reports as changes.
	returns *value.Dict
	silent  []string
}

func newTally(a agentArgs) *tally {
	return &tally{excused: value.CommaTexts(a.FailMinions), returns: value.NewDict()}
}

// runOnAgents leaves out the agents that were offline, unless the step expects all.
func runOnAgents(c *state.Call, order function.Order, expectAll bool) (function.Finished, error) {
	all, err := run(c, order)
	if err != nil {
		return function.Finished{}, err
	}

	finished := all[0]
	finished.Answers = slices.DeleteFunc(finished.Answers, func(answer function.Answer) bool {
		skipped := answer.Offline && !expectAll
		if skipped {
			c.Warn("%s was left out: %s", answer.Agent, answer.Missing)
		}
		return skipped
	})
	return finished, nil
}

func (t *tally) fail(answer function.Answer) {
	if answer.Missing != "" {
		answer.Value = value.False
		t.silent = append(t.silent, fmt.Sprintf("\n%s did not return: %s", answer.Agent, answer.Missing))
	}
	if answer.Trouble != "" {
		t.silent = append(t.silent, fmt.Sprintf("\n%s %s", answer.Agent, answer.Trouble))
	}
	t.returns.Set(answer.Agent, answer.Value)
	if !slices.Contains(t.excused, answer.Agent) {
		t.failed = append(t.failed, answer.Agent)
	}
}

func (t *tally) agents() string {
	return strings.Join(value.Texts(value.Tuple(t.returns.Keys())), ", ")
}
