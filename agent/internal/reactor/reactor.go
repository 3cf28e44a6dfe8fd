// Package reactor runs an agent's own caller reactions to the events that its daemon sends.
//
// Nothing is stored: an event that waits when the daemon stops causes no reaction.
// Each file takes its events in order, in a goroutine that lasts while it has any.
package reactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
)

const (
	// maxWaiting bounds the events that wait for one file, and maxChain the reactions that one event leads to in a row.
	maxWaiting = 1024
	maxChain   = 8
	// chainKey, in a job's metadata, lists the reactions that led to it.
	chainKey = "reactions"
)

// Reactor is safe for concurrent use.
type Reactor struct {
	env   *function.Env
	rules reaction.Rules
	start func(jobs.Request)
	held  func() bool

	mu sync.Mutex
	// waiting has an entry for each file whose goroutine runs.
	waiting map[string][]event
}

type event struct {
	jobs.Entry
	chain []value.Value
}

// New reads the reactor setting. start runs a job of the agent's own. While held is true, events pass unheard.
func New(env *function.Env, setting value.Value, held func() bool, start func(jobs.Request)) (*Reactor, error) {
	rules, err := reaction.ReadRules(setting)
	return &Reactor{env: env, rules: rules, start: start, held: held, waiting: map[string][]event{}}, err
}

func (r *Reactor) failureTag() string { return "salt/minion/" + r.env.ID + "/reactor/error" }

// Hear takes an event that was sent under ctx, and does not wait. A nil Reactor hears nothing.
func (r *Reactor) Hear(ctx context.Context, entry jobs.Entry) {
	if r == nil || r.held() || entry.Tag == r.failureTag() {
		return
	}
	files := r.rules.Files(entry.Tag)
	if len(files) == 0 || function.FromPreview(value.Readable(entry.Data)) {
		return
	}

	e := event{Entry: entry}
	if job := reaction.JobOf(ctx); job != nil && job.ID.IsRun() {
		metadata, _ := value.DecodeCBORDict(job.Metadata)
		e.chain, _ = value.Sequence(metadata.At(chainKey))
	}
	for _, file := range files {
		if !r.queue(file, e) {
			full := fmt.Errorf("%s is so slow that %d events wait for it, and more are dropped", file, maxWaiting)
			r.report(file, e, full)
		}
	}
}

func (r *Reactor) queue(file string, e event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue, busy := r.waiting[file]
	if len(queue) >= maxWaiting {
		return false
	}

	r.waiting[file] = append(queue, e)
	if !busy {
		go r.drain(file)
	}
	return true
}

// drain reacts to the events that wait for a file, until none is left.
func (r *Reactor) drain(file string) {
	for {
		e, ok := r.next(file)
		if !ok {
			return
		}
		if err := r.react(file, e); err != nil {
			r.report(file, e, err)
		}
	}
}

func (r *Reactor) next(file string) (event, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.waiting[file]
	if len(queue) == 0 {
		delete(r.waiting, file)
		return event{}, false
	}
	r.waiting[file] = queue[1:]
	return queue[0], true
}

func (r *Reactor) react(file string, e event) error {
	reactions, err := reaction.Render(context.Background(), r.env, file, e.Tag, value.Readable(e.Data))
	for _, asked := range reactions {
		name := value.Str(file + ": reaction " + asked.ID)
		switch {
		case asked.Kind != reaction.Caller:
			refusal := fmt.Errorf("%s is a %s reaction, and an agent has only caller reactions", name, asked.Kind)
			err = errors.Join(err, refusal)
		case value.Contains(e.chain, name) || len(e.chain) >= maxChain:
			err = errors.Join(err, fmt.Errorf("%s is stopped, as it is in a loop", name))
		default:
			chain := value.NewList(append(slices.Clone(e.chain), name)...)
			asked.Request.Metadata, _ = value.EncodeCBOR(value.NewDict().Set(chainKey, chain))
			asked.Request.Trigger = reaction.Trigger(file)
			r.start(asked.Request)
		}
	}
	return err
}

func (r *Reactor) report(file string, e event, err error) {
	r.env.Log.Error().Err(err).Str("tag", e.Tag).Str("file", file).Msg("a reaction failed")
	if function.Present(r.env.Events) {
		data := value.NewDict().Set("file", value.Str(file)).Set("event", value.Str(e.Tag)).
			Set("message", value.Str(err.Error()))
		_ = r.env.Events.Send(context.Background(), r.failureTag(), data) // the log has it
	}
}
