package chaos

import (
	"context"
	crypto "crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const (
	submitEvery = 500 * time.Millisecond
	// userPrefix and a token make a job's user, by which it is found even if its id never came back.
	userPrefix = "commands:"
	// bulkSize takes a throttled agent about eight seconds to send.
	bulkSize = 64 << 10
)

// commands is the workload of plain jobs. Each appends its token and its agent to one file as it starts.
type commands struct {
	*mesh
	began   time.Time
	effects string
	// bulk is a text that does not compress, and bulkFile holds it.
	bulk, bulkFile string

	mu          sync.Mutex
	submissions map[string]submission
	followed    reading
}

// order is one job to submit.
type order struct {
	token           string
	client          *jobs.Client
	agents          []string
	takes, queueFor time.Duration
	// cancelAfter is zero for a job that is left alone.
	cancelAfter time.Duration
	// bulky asks for a large return.
	bulky bool
}

func newCommands(m *mesh) workload {
	c := &commands{mesh: m, began: time.Now(), effects: filepath.Join(m.dir, "effects"), submissions: map[string]submission{}, followed: newReading()}
	must(m.t, os.WriteFile(c.effects, nil, 0o600))

	var bulk strings.Builder
	for bulk.Len() < bulkSize {
		bulk.WriteString(crypto.Text())
	}
	c.bulk, c.bulkFile = bulk.String(), filepath.Join(m.dir, "bulk")
	must(m.t, os.WriteFile(c.bulkFile, []byte(c.bulk), 0o600))

	var following sync.WaitGroup
	m.t.Cleanup(following.Wait)
	following.Go(func() {
		if err := c.read(jobs.EventOptions{Since: c.began}, c.followed); m.t.Context().Err() == nil {
			m.t.Errorf("the reader that follows has ended: %v", err)
		}
	})
	return c
}

func (c *commands) run(ctx context.Context, random *rand.Rand) {
	var submitting sync.WaitGroup
	defer submitting.Wait()

	for n := 1; retry.Pause(ctx, submitEvery); n++ {
		o := order{token: fmt.Sprintf("job%d", n), client: pick(random, c.clients), agents: names(c.agents)}
		if n%8 != 1 {
			random.Shuffle(len(o.agents), func(i, j int) { o.agents[i], o.agents[j] = o.agents[j], o.agents[i] })
			o.agents = o.agents[:1+random.IntN(10)]
		}
		if n%8 == 5 {
			o.bulky, o.agents = true, c.withThrottled(o.agents[0])
		}
		if random.IntN(3) == 0 {
			o.takes = time.Duration(1+random.IntN(8)) * time.Second
		}

		if random.IntN(3) == 0 {
			o.queueFor = time.Duration(2+random.IntN(20)) * time.Second
		}
		if random.IntN(5) == 0 {
			o.cancelAfter = time.Duration(1+random.IntN(2000)) * time.Millisecond
		}
		submitting.Go(func() { c.submit(o) })
	}
}

// withThrottled returns an agent, and all whose lines are slow at the moment.
func (c *commands) withThrottled(agent string) []string {
	agents := []string{agent}
	for _, p := range c.agents {
		if p.throttled.Load() && p.name != agent {
			agents = append(agents, p.name)
		}
	}
	return agents
}

func (c *commands) submit(o order) submission {
	script := fmt.Sprintf(`echo %s $%s >> '%s'; `, o.token, agentVariable, c.effects)
	if o.takes > 0 {
		script += fmt.Sprintf("sleep %v; ", o.takes.Seconds())
	}
	if o.bulky {
		script += fmt.Sprintf("cat '%s'; ", c.bulkFile)
	}

	script += fmt.Sprintf("echo %s $%s", o.token, agentVariable)
	id, err := o.client.Submit(c.t.Context(), jobs.Request{
		Target: targeting.Target{Type: targeting.List, IDs: o.agents}, User: userPrefix + o.token, QueueFor: o.queueFor,
		Calls: []jobs.Call{{Function: "cmd.run", Args: []jobs.Value{jobs.Text(script)}}},
	})

	s := submission{id: id, answer: accepted, agents: o.agents}
	if o.bulky {
		s.bulk = c.bulk
	}
	if _, is := errors.AsType[*jobs.UnsureError](err); is {
		s.answer = unsure
	} else if err != nil {
		s.answer = refused
	}

	c.note(fmt.Sprintf("%s %s is %s: %v", o.token, id, s.answer, err))
	if err == nil && o.cancelAfter > 0 {
		time.Sleep(o.cancelAfter)
		s.cancelled = true
		_ = o.client.Cancel(c.t.Context(), id, "chaos") // it may have finished, or the mesh may be down
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.submissions[o.token] = s
	return s
}

// read counts this workload's events into a reading.
func (c *commands) read(options jobs.EventOptions, into reading) error {
	options.Match = func(tag string) bool { return strings.HasPrefix(tag, "salt/job/") }
	for event, err := range c.clients[0].Events(c.t.Context(), options) {
		var data struct {
			JID      jobs.ID
			ID, User string
		}

		if err == nil {
			err = event.Data.Decode(&data)
		}
		if err != nil {
			return err
		}

		token, ours := strings.CutPrefix(data.User, userPrefix)
		c.mu.Lock()
		switch {
		case ours && strings.HasSuffix(event.Tag, "/new"):
			into.jobs[token] = append(into.jobs[token], data.JID)
		case ours && strings.Contains(event.Tag, "/ret/"):
			into.returns[run{token, data.ID}]++
		}
		c.mu.Unlock()
	}

	return nil
}

func (c *commands) verify() ([]violation, figures) {
	// This job is queued, and goes through each agent's outbox behind all that was left there.
	last := order{token: "last", client: c.clients[0], agents: names(c.agents), queueFor: waitLimit}
	for attempt := 1; c.submit(last).answer != accepted; attempt++ {
		last.token = fmt.Sprintf("last%d", attempt)
		if attempt == 5 {
			c.t.Fatal("the healed mesh takes no job")
		}
	}

	var h history
	var violations []violation
	finished := map[string]*jobs.Report{}
	err := eventually(func() (err error) {
		h, err = c.gather(finished)
		if err != nil {
			return err
		}
		h.healed = last.token
		violations = h.check()
		if len(violations) > 0 && !anyFinal(violations) {
			return errUnsettled
		}
		return nil
	})

	if !errors.Is(err, errUnsettled) {
		must(c.t, err)
	}
	return violations, h.figures()
}

var errUnsettled = errors.New("work is still going on")

// gather reads what has happened so far. finished keeps the reports that can no longer change.
func (c *commands) gather(finished map[string]*jobs.Report) (history, error) {
	h := history{
		submissions: c.submissions, reports: maps.Clone(finished), replayed: newReading(), starts: map[run]int{},
		mayFail: c.mayFail, cloned: c.cloned,
	}

	if err := c.read(jobs.EventOptions{Since: c.began, Stored: true}, h.replayed); err != nil {
		return h, err
	}

	for token, ids := range h.replayed.jobs {
		if finished[token] != nil {
			continue
		}

		report, err := c.clients[0].Lookup(c.t.Context(), ids[0])
		if err != nil {
			return h, err
		}
		h.reports[token] = report
		if report.Done && report.Summary().Counts.Returned == len(report.Results) {
			finished[token] = report
		}
	}

	c.mu.Lock()
	h.followed = reading{maps.Clone(c.followed.jobs), maps.Clone(c.followed.returns)}
	c.mu.Unlock()

	// The effects are read last, so they hold the start of every return above.
	effects, err := os.ReadFile(c.effects)
	for line := range strings.Lines(string(effects)) {
		if token, agent, _ := strings.Cut(line, " "); strings.HasSuffix(agent, "\n") {
			h.starts[run{token, strings.TrimSpace(agent)}]++
		}
	}
	return h, err
}
