package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// controllerSchedule stamps each run with the second that it was for.
const controllerSchedule = "schedule: {chaos: {function: test.arg, cron: '* * * * * */2', metadata: {}}}\n"

const (
	firedTwice rule = "the controllers ran a scheduled job twice for one time"
	neverFired rule = "a schedule made no run"
)

// schedules is the workload of scheduled jobs. Each run on an agent appends a token of its own to one file, and returns it.
type schedules struct {
	*mesh
	began   time.Time
	effects string
}

func newSchedules(m *mesh) workload {
	s := &schedules{mesh: m, began: time.Now(), effects: filepath.Join(m.dir, "scheduled")}
	script := fmt.Sprintf(`read id </proc/sys/kernel/random/uuid; echo $id $%s >>'%s'; echo $id`, agentVariable, s.effects)
	s.tellAll("schedule.add", value.NewDict().Set("function", value.Str("cmd.run")).Set("job_args", value.NewList(value.Str(script))).
		Set("seconds", value.Int(3)).Set("splay", value.Int(4)).Set("run_on_start", value.True))
	return s
}

// tellAll calls a function for the job on every agent, and waits until all have returned.
func (s *schedules) tellAll(function string, options *value.Dict) {
	kwargs, err := value.EncodeCBOR(options.Set("name", value.Str("chaos")))
	must(s.t, err)
	var id jobs.ID
	s.await(function+" to be taken", func() (err error) {
		id, err = s.clients[0].Submit(s.t.Context(), jobs.Request{
			Target: targeting.Target{Type: targeting.List, IDs: names(s.agents)}, QueueFor: waitLimit, Calls: []jobs.Call{{Function: function, Kwargs: kwargs}},
		})
		return err
	})

	s.await(function+" on every agent", func() error {
		report, err := s.clients[0].Lookup(s.t.Context(), id)
		if err == nil && report.Summary().Counts.Returned < len(s.agents) {
			return errUnsettled
		}
		return err
	})
}

// run has nothing to do: the daemons start the work themselves.
func (s *schedules) run(context.Context, *rand.Rand) {}

// scheduledRuns is what the ledger holds of this workload.
type scheduledRuns struct {
	returns map[run]int
	// failures counts by agent the returns that hold no token.
	failures map[string]int
	runners  []jobs.ID
}

func (s *schedules) read() (scheduledRuns, error) {
	runs := scheduledRuns{returns: map[run]int{}, failures: map[string]int{}}
	match := func(tag string) bool {
		return strings.Contains(tag, "/ret/") || strings.HasPrefix(tag, "salt/run/") && strings.HasSuffix(tag, "/new")
	}
	for event, err := range s.clients[0].Events(s.t.Context(), jobs.EventOptions{Since: s.began, Stored: true, Match: match}) {
		if err != nil {
			return runs, err
		}

		data, err := value.DecodeCBORDict(event.Data)
		switch agent := value.Text(data.At("id")); {
		case err != nil:
			return runs, err
		case data.At("schedule") != value.Str("chaos"):
		case strings.HasPrefix(event.Tag, "salt/run/"):
			runs.runners = append(runs.runners, jobs.ID(value.Text(data.At("jid"))))
		case value.Truth(data.At("success")):
			runs.returns[run{value.Text(data.At("return")), agent}]++
		default:
			runs.failures[agent]++
		}
	}

	return runs, nil
}

func (s *schedules) verify() ([]violation, figures) {
	s.tellAll("schedule.delete", value.NewDict())
	var runs scheduledRuns
	var violations []violation
	var effects []byte
	err := eventually(func() (err error) {
		runs, err = s.read()
		if err != nil {
			return err
		}
		effects, err = os.ReadFile(s.effects)
		if err != nil {
			return err
		}
		violations = s.checkAgents(runs, string(effects))
		if len(violations) > 0 {
			return errUnsettled
		}
		return nil
	})

	if !errors.Is(err, errUnsettled) {
		must(s.t, err)
	}

	return append(violations, s.checkRunners(runs.runners)...),
		figures{"scheduled runs on agents": strings.Count(string(effects), "\n"), "scheduled runners": len(runs.runners)}
}

func (s *schedules) checkAgents(runs scheduledRuns, effects string) (violations []violation) {
	ran, unreturned := map[string]int{}, map[string]int{}
	for line := range strings.Lines(effects) {
		token, agent, _ := strings.Cut(strings.TrimSpace(line), " ")
		ran[agent]++
		if count := runs.returns[run{token, agent}]; count == 0 {
			unreturned[agent]++
		} else if count > 1 {
			violations = append(violations, violation{readTwice, "the scheduled run " + line})
		}
	}

	for _, agent := range names(s.agents) {
		// A run that was cut short by a kill returns as failed.
		switch failures := runs.failures[agent]; {
		case ran[agent] == 0:
			violations = append(violations, violation{neverFired, agent})
		case unreturned[agent] > failures && !s.cloned[agent]: // a clone's last runs go with its disk
			violations = append(violations, violation{returnLost, fmt.Sprintf("%d scheduled runs of %s", unreturned[agent]-failures, agent)})
		case failures > 0 && !s.mayFail[agent]:
			violations = append(violations, violation{wrongReturn, fmt.Sprintf("%d scheduled runs failed on %s for no reason", failures, agent)})
		}
	}
	return violations
}

func (s *schedules) checkRunners(ids []jobs.ID) (violations []violation) {
	if len(ids) == 0 {
		return []violation{{neverFired, "the controllers"}}
	}

	seconds := map[string]jobs.ID{}
	for _, id := range ids {
		var stamps map[string]string
		s.await("the scheduled runner "+string(id)+" to end", func() error {
			report, err := s.clients[0].Lookup(s.t.Context(), id)
			if err != nil {
				return err
			}
			if report.Pending() > 0 {
				return errUnsettled
			}
			return report.Job.Metadata.Decode(&stamps)
		})

		if other, twice := seconds[stamps["_TS"]]; twice {
			violations = append(violations, violation{firedTwice, fmt.Sprintf("%s and %s", other, id)})
		}
		seconds[stamps["_TS"]] = id
	}

	return violations
}
