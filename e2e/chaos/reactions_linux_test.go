package chaos

import (
	"context"
	"fmt"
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
	reactionTag = "chaos/react/"
	reactEvery  = 2 * time.Second
	// The job is told from all others by its arguments: the event's tag and sender.
	reactionFile = "answer: {local.test.echo: [tgt: {{ data.id }}, arg: ['{{ tag }} {{ data.id }}']]}"
)

// reactions is the workload in which agents send events, each of which must cause one job.
type reactions struct {
	*mesh
	began time.Time
}

func newReactions(m *mesh) workload {
	path := filepath.Join(m.dir, "reaction.sls")
	must(m.t, os.WriteFile(path, []byte(reactionFile), 0o600))
	_, err := m.command(m.controllers[0], "run", "reactor.add", reactionTag+"*", path)
	must(m.t, err)
	return &reactions{m, time.Now()}
}

func (r *reactions) run(ctx context.Context, random *rand.Rand) {
	var submitting sync.WaitGroup
	defer submitting.Wait()
	for n := 1; retry.Pause(ctx, reactEvery); n++ {
		client, senders := pick(random, r.clients), names([]*process{pick(random, r.agents), pick(random, r.agents), pick(random, r.agents)})
		// Whatever becomes of this job, the events that are stored are the ones that count.
		submitting.Go(func() { _ = r.send(client, fmt.Sprint(n), senders, 0) })
	}
}

func (r *reactions) send(client *jobs.Client, token string, senders []string, queueFor time.Duration) error {
	_, err := client.Submit(r.t.Context(), jobs.Request{
		Target: targeting.Target{Type: targeting.List, IDs: senders}, User: "reactions", QueueFor: queueFor,
		Calls: []jobs.Call{{Function: "event.send", Args: []jobs.Value{jobs.Text(reactionTag + token)}}},
	})
	return err
}

func (r *reactions) verify() (violations []violation, counts figures) {
	// Each agent's last event follows its others through its outbox, and then through the reactor.
	r.await("the last events", func() error {
		return r.send(r.clients[0], "last"+fmt.Sprint(time.Now().UnixNano()), names(r.agents), waitLimit)
	})
	var events, caused map[string]int
	err := eventually(func() (err error) {
		events, caused, err = r.count()
		if err != nil {
			return err
		}

		finished := map[string]bool{}
		for key := range caused {
			if _, sender, _ := strings.Cut(key, " "); strings.HasPrefix(key, reactionTag+"last") {
				finished[sender] = true
			}
		}

		if len(finished) < len(r.agents) {
			return fmt.Errorf("the last events of %d agents have caused no job", len(r.agents)-len(finished))
		}
		return nil
	})

	if err != nil {
		violations = append(violations, violation{rule: "every event causes its reaction", detail: err.Error()})
	}

	for key, count := range events {
		if caused[key] != count {
			violations = append(violations, violation{rule: "one reaction for each event", detail: fmt.Sprintf("%s: %d events caused %d jobs", key, count, caused[key])})
		}
	}

	for key := range caused {
		if events[key] == 0 {
			violations = append(violations, violation{rule: "no reaction without an event", detail: key})
		}
	}
	return violations, figures{"events reacted to": len(caused)}
}

// count returns the stored events and the jobs that they caused, by tag and sender.
func (r *reactions) count() (events, caused map[string]int, err error) {
	events, caused = map[string]int{}, map[string]int{}
	match := func(tag string) bool { return strings.HasPrefix(tag, reactionTag) || strings.HasSuffix(tag, "/new") }
	for event, err := range r.clients[0].Events(r.t.Context(), jobs.EventOptions{Since: r.began, Stored: true, Match: match}) {
		var data struct {
			ID, User string
			Arg      []any
		}

		if err == nil {
			err = event.Data.Decode(&data)
		}

		switch {
		case err != nil:
			return nil, nil, err
		case strings.HasPrefix(event.Tag, reactionTag):
			events[event.Tag+" "+data.ID]++
		case data.User == "Reactor":
			caused[fmt.Sprint(data.Arg...)]++
		}
	}

	return events, caused, nil
}
