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

func waitForEvent(c *state.Call) (state.Plan, error) {
	return state.Change(fmt.Sprintf("Orchestration would wait for event '%s'", c.Str("name")), nil, func() (state.Report, error) {
		controller, err := c.Controller()
		if err != nil {
			return state.Report{}, fmt.Errorf("this is a step of an orchestration: %w", err)
		}
		began, awaited, seen := time.Now(), slices.Clone(c.List("id_list")), value.NewList()
		take := func(data *value.Dict) (used, enough bool) {
			for _, id := range idsIn(data, c.Str("event_id")) {
				// An SLS may write the id of an agent as a number.
				if i := slices.IndexFunc(awaited, func(v value.Value) bool { return value.Text(v) == value.Text(id) }); i >= 0 {
					awaited, used = slices.Delete(awaited, i, i+1), true
					seen.Append(id)
				}
			}
			return used, len(awaited) == 0
		}
		enough := len(awaited) == 0
		if !enough {
			enough, err = controller.Await(&c.Call, function.Wait{
				Step: state.Tag(c.Low), Requires: c.Requisites(), Tags: c.Str("name"), Timeout: c.Seconds("timeout"), Take: take,
			})
		}
		report := state.Done(fmt.Sprintf("All events seen in %.3f seconds.", time.Since(began).Seconds()), nil)
		if len(seen.Items) > 0 {
			report.Changes = value.NewDict().Set("minions_seen", seen)
		}
		if !enough {
			report.Result, report.Comment = state.Failed, "Timeout value reached. No event came from: "+strings.Join(words(value.NewList(awaited...)), ", ")
		}
		return report, err
	}), nil
}

// idsIn returns the ids that an event names under key, which event.send puts one level down.
func idsIn(data *value.Dict, key string) []value.Value {
	named := data.At(key)
	if inner, _ := data.At("data").(*value.Dict); value.IsNone(named) {
		named = inner.At(key)
	}
	if ids, isList := value.Sequence(named); isList || value.IsNone(named) {
		return ids
	}
	return []value.Value{named}
}
