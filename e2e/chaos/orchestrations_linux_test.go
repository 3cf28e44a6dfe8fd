package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	orchestrateEvery = 4 * time.Second
	stepsEach        = 4

	stepTwice         rule = "a step starts at most once"
	stepOutOfTurn     rule = "a step starts only after the one that it requires has succeeded"
	stepUnreported    rule = "an orchestration reports each step, and a success only of one that ran"
	eventMissed       rule = "a wait sees the event of the step that it requires"
	orchestrationLost rule = "an orchestration returns, or never begins"
)

// orchestrations is a workload of chains. Each step notes its start in one file, and the last two fire an event and wait for it.
type orchestrations struct {
	*mesh
	effects string
	// started holds the tokens of those that may have become jobs.
	started map[jobs.ID]string
}

func newOrchestrations(m *mesh) workload {
	o := &orchestrations{mesh: m, effects: filepath.Join(m.dir, "steps"), started: map[jobs.ID]string{}}
	must(m.t, os.WriteFile(o.effects, nil, 0o600))
	return o
}

func (o *orchestrations) chain(token string, random *rand.Rand) jobs.Value {
	var steps []string
	required := ""
	for n := range stepsEach {
		steps = append(steps, fmt.Sprintf(`"%d": {"salt.function": [{"name": "cmd.run"}, {"tgt": %q}, {"arg": ["echo %s %d >>'%s'; sleep %d"]}%s]}`,
			n, pick(random, o.agents).name, token, n, o.effects, random.IntN(4), required))
		required = fmt.Sprintf(`, {"require": ["%d"]}`, n)
	}

	sender := pick(random, o.agents).name
	steps = append(steps,
		fmt.Sprintf(`"fire": {"salt.function": [{"name": "event.send"}, {"tgt": %q}, {"arg": [%q]}]}`, sender, token),
		fmt.Sprintf(`"wait": {"salt.wait_for_event": [{"name": %q}, {"id_list": [%q]}, {"timeout": 60}, {"require": ["fire"]}]}`, token, sender))
	high, err := value.DecodeJSON([]byte("{" + strings.Join(steps, ", ") + "}"))
	must(o.t, err)
	encoded, err := value.EncodeCBOR(high)
	must(o.t, err)
	return encoded
}

func (o *orchestrations) run(ctx context.Context, random *rand.Rand) {
	for n := 1; retry.Pause(ctx, orchestrateEvery); n++ {
		token := fmt.Sprintf("orchestration%d", n)
		call := jobs.Call{Function: "state.orchestrate_high", Args: []jobs.Value{o.chain(token, random)}}
		id, err := pick(random, o.clients).Submit(o.t.Context(), jobs.Request{Runner: true, User: token, Calls: []jobs.Call{call}})
		o.note(fmt.Sprintf("%s is %q: %v", token, id, err))
		if id != "" {
			o.started[id] = token
		}
	}
}

func (o *orchestrations) verify() ([]violation, figures) {
	results := map[string]jobs.Result{}
	for id, token := range o.started {
		o.await("the end of "+token, func() error {
			report, err := o.clients[0].Lookup(o.t.Context(), id)
			switch {
			case bus.CodeOf(err) == bus.NotFound:
				results[token] = jobs.Result{Outcome: jobs.Undelivered}
				return nil
			case err == nil && !report.Done:
				return errUnsettled
			case err == nil:
				results[token] = report.Results[0]
			}
			return err
		})
	}

	effects, err := os.ReadFile(o.effects)
	must(o.t, err)
	var c checker
	counts := figures{}
	for token, result := range results {
		counts["orchestrations "+string(result.Outcome)]++
		succeeded := o.verdicts(result)
		c.unless(result.Outcome == jobs.Returned || result.Outcome == jobs.Undelivered, orchestrationLost, "%s is %s: %s", token, result.Outcome, result.Reason)
		c.unless(result.Outcome != jobs.Returned || len(succeeded) == stepsEach+2, stepUnreported, "%s returned %s", token, value.Repr(value.Readable(result.Value)))
		c.unless(succeeded["wait"] == succeeded["fire"], eventMissed, "%s: %v", token, succeeded)
		for n := range stepsEach {
			starts := strings.Count(string(effects), fmt.Sprintf("%s %d\n", token, n))
			counts["orchestration steps started"] += starts
			c.unless(starts <= 1, stepTwice, "step %d of %s started %d times", n, token, starts)
			c.unless(starts > 0 || !succeeded[fmt.Sprint(n)], stepUnreported, "step %d of %s succeeded without starting", n, token)
			inTurn := result.Outcome == jobs.Returned && (n == 0 || succeeded[fmt.Sprint(n-1)])
			c.unless(starts == 0 || inTurn, stepOutOfTurn, "step %d of %s, which is %s: %v", n, token, result.Outcome, succeeded)
		}
	}

	c.unless(counts["orchestration steps started"] > 0, stepUnreported, "no step ever ran")
	return c.found, counts
}

// verdicts returns whether each step succeeded, by its id.
func (o *orchestrations) verdicts(result jobs.Result) map[string]bool {
	var runs map[string]map[string]struct {
		ID     string `json:"__id__"`
		Result bool
	}

	text, _ := json.Marshal(result.Value)
	_ = json.Unmarshal(text, &runs) // anything else has no verdicts, which is reported
	verdicts := map[string]bool{}
	for _, steps := range runs {
		for _, step := range steps {
			verdicts[step.ID] = step.Result
		}
	}
	return verdicts
}
