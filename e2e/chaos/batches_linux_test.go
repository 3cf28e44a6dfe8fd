package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	batchEvery = 3 * time.Second

	windowExceeded rule = "a batch exceeded its window"
)

// batches is the workload of rolling jobs. Each run appends a line to one file as it starts, and another as it ends.
type batches struct {
	*mesh
	effects string
	// submitted holds the batches that were accepted, or may have been, by token.
	submitted map[string]submission
}

func newBatches(m *mesh) workload {
	b := &batches{mesh: m, effects: filepath.Join(m.dir, "batch-effects"), submitted: map[string]submission{}}
	must(m.t, os.WriteFile(b.effects, nil, 0o600))
	return b
}

func (b *batches) run(ctx context.Context, random *rand.Rand) {
	var paused []jobs.ID
	for n := 1; retry.Pause(ctx, batchEvery); n++ {
		token, client, agents := fmt.Sprintf("batch%d", n), pick(random, b.clients), names(b.agents)
		random.Shuffle(len(agents), func(i, j int) { agents[i], agents[j] = agents[j], agents[i] })
		note := func(mark string) string {
			return fmt.Sprintf("echo %s $%s %s >> '%s'", token, agentVariable, mark, b.effects)
		}
		id, err := client.Submit(b.t.Context(), jobs.Request{
			Target: targeting.Target{Type: targeting.List, IDs: agents[:12]}, User: "batches:" + token,
			Calls: []jobs.Call{{Function: "cmd.run", Args: []jobs.Value{jobs.Text(note("start") + "; sleep 1; " + note("end"))}}},
			Batch: &jobs.Batch{Size: jobs.Amount(strconv.Itoa(1 + random.IntN(3))), Canary: random.IntN(4) / 3},
		})

		b.note(fmt.Sprintf("%s %s: %v", token, id, err))
		if _, is := errors.AsType[*jobs.UnsureError](err); is {
			b.submitted[token] = submission{id: id, answer: unsure}
		} else if err == nil {
			b.submitted[token] = submission{id: id, answer: accepted}
		}

		// Any of these may fail, since the mesh may be down. verify resumes what is left.
		for _, id := range paused {
			_, _ = b.nudge(client, id)
		}

		paused = nil
		if err == nil && n%3 == 0 {
			paused = append(paused, id)
			_ = client.Pause(b.t.Context(), id, "chaos")
		}
	}
}

// nudge resumes a paused batch, unless that could give up the slot of a lost agent, and so widen the window.
// A run that was lost with a clone never returns, so its slot must be given up.
func (m *mesh) nudge(client *jobs.Client, id jobs.ID) (*jobs.Report, error) {
	report, err := client.Lookup(m.t.Context(), id)
	if err != nil || report.Job.Batch == nil || report.Batch().Paused == "" {
		return report, err
	}

	mayReturn := func(result jobs.Result) bool { return result.Outcome == jobs.Lost && !m.cloned[result.Agent] }
	if !slices.ContainsFunc(report.Results, mayReturn) {
		err = client.Resume(m.t.Context(), id, "chaos")
	}
	return report, err
}

func (b *batches) verify() (violations []violation, counts figures) {
	err := eventually(func() error {
		c := &checker{history: history{reports: map[string]*jobs.Report{}, starts: map[run]int{}, cloned: b.cloned}}
		for token, s := range b.submitted {
			report, err := b.nudge(b.clients[0], s.id)
			if bus.CodeOf(err) == bus.NotFound {
				c.unless(s.answer != accepted, notStored, "%s, as %s", token, s.id)
				continue
			}
			if err != nil {
				return err
			}

			c.reports[token] = report
			c.unless(report.Done && report.Pending() == 0, noOutcome, "%s (%s) is at %+v", token, s.id, report.Batch())
		}

		effects, err := os.ReadFile(b.effects)
		if err != nil {
			return err
		}

		full := c.checkTurns(string(effects))
		violations, counts = c.found, figures{"batches stored": len(c.reports), "batch runs": len(c.starts), "batch runs that filled the window": full}
		if len(violations) > 0 && !anyFinal(violations) {
			return errUnsettled
		}
		return nil
	})

	if !errors.Is(err, errUnsettled) {
		must(b.t, err)
	}
	return violations, counts
}

// checkTurns returns how many runs took the last free slot.
func (c *checker) checkTurns(effects string) (full int) {
	working := map[string]int{}
	for line := range strings.Lines(effects) {
		words := strings.Fields(line)
		if !strings.HasSuffix(line, "\n") || len(words) != 3 {
			continue
		}

		r, report := run{words[0], words[1]}, c.reports[words[0]]
		if report == nil {
			c.unless(false, notStored, "%v ran", r)
			continue
		}

		// The command of an agent that was killed may outlive its slot, or never end. Only its start counts.
		lasting := 0
		for _, result := range report.Results {
			if result.Agent == r.agent && result.Succeeded() {
				lasting = 1
			}
		}

		if words[2] == "end" {
			working[r.token] -= lasting
			continue
		}

		c.starts[r]++
		outcome, window := c.outcome(r), report.Batch().Window
		c.unless(c.starts[r] == 1, startedTwice, "%v", r)
		c.unless(outcome != jobs.Undelivered && outcome != jobs.Cancelled, ranRegardless, "%v is %s", r, outcome)
		c.unless(c.accountedFor(r), returnLost, "%v is %q", r, outcome)
		c.unless(working[r.token] < window, windowExceeded, "%v started beside %d others, in a window of %d", r, working[r.token], window)
		if working[r.token]+1 == window {
			full++
		}
		working[r.token] += lasting
	}

	return full
}

func TestTheCheckerSeesAWindowExceeded(t *testing.T) {
	report := jobs.NewReport(&jobs.Job{Request: jobs.Request{Batch: &jobs.Batch{Size: "1"}}, Targets: []string{"a", "b"}})
	for _, agent := range report.Job.Targets {
		report.Apply(&jobs.Entry{Kind: jobs.KindReturn, Agent: agent})
	}

	for effects, want := range map[string]rule{
		"j a start\nj a end\nj b start\nj b end\n": "",
		"j a start\nj b start\nj a end\nj b end\n": windowExceeded,
		"j a start\nj a end\nj a start\nj a end\n": startedTwice,
	} {
		c := &checker{history: history{reports: map[string]*jobs.Report{"j": report}, starts: map[run]int{}}}
		c.checkTurns(effects)
		if append(c.found, violation{})[0].rule != want {
			t.Errorf("%q: found %v, want %q", effects, c.found, want)
		}
	}
}
