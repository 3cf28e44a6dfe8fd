package salt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type waitArgs struct {
	Name    string           `arg:"name" doc:"a glob for the events' tags"`
	IDList  []value.Value    `arg:"id_list" doc:"the ids from each of which an event must come"`
	EventID string           `arg:"event_id=id" doc:"the key of an event's data that holds its id"`
	Timeout time.Duration    `arg:"timeout=300" doc:"seconds after which the step fails"`
	_       function.Refused `arg:"node=master"`
}

func waitForEvent(c *state.Call, a waitArgs) (state.Plan, error) {
	comment := fmt.Sprintf("Orchestration would wait for event '%s'", a.Name)
	return state.Change(comment, nil, func() (state.Report, error) { return wait(c, a) }), nil
}

func wait(c *state.Call, a waitArgs) (state.Report, error) {
	controller, err := c.Controller()
	if err != nil {
		return state.Report{}, fmt.Errorf("this is a step of an orchestration: %w", err)
	}

	// An SLS may write the id of an agent as a number, so ids are compared as text.
	awaited, seen := value.Texts(value.Tuple(a.IDList)), value.NewList()
	take := func(data *value.Dict) (used, enough bool) {
		for _, id := range idsIn(data, a.EventID) {
			if i := slices.Index(awaited, value.Text(id)); i >= 0 {
				awaited, used = slices.Delete(awaited, i, i+1), true
				seen.Append(id)
			}
		}
		return used, len(awaited) == 0
	}

	began, enough := time.Now(), len(awaited) == 0
	if !enough {
		enough, err = controller.Await(&c.Call, function.Wait{
			Step: state.Tag(c.Low), Requires: c.Requisites(), Tags: a.Name, Timeout: a.Timeout, Take: take,
		})
	}

	// The ids that were seen are reported even if the wait has failed.
	report := state.Done(fmt.Sprintf("All events seen in %.3f seconds.", time.Since(began).Seconds()), nil)
	if len(seen.Items) > 0 {
		report.Changes = value.NewDict().Set("minions_seen", seen)
	}
	if !enough {
		report.Result = state.Failed
		report.Comment = "Timeout value reached. No event came from: " + strings.Join(awaited, ", ")
	}
	return report, err
}

// idsIn returns the ids that an event names under key, which event.send puts one level down.
func idsIn(data *value.Dict, key string) []value.Value {
	named := data.At(key)
	if inner, _ := data.At("data").(*value.Dict); value.IsNone(named) {
		named = inner.At(key)
	}
	return value.Items(named)
}
