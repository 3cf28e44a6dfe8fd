// Package returner gives the returns of a daemon's jobs to places other than the job history.
//
// Each returner has a queue of its own, which it works through in order, apart
// from the jobs and from the other returners. A return is offered once. The
// queues are bounded and live in memory; whatever is not delivered is logged
// and sent as an event.
package returner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// What may wait for one returner.
const (
	maxQueued      = 1000
	maxQueuedBytes = 128 << 20
)

// Func delivers one return, which is its own copy. It must give up when c.Ctx ends.
type Func = func(c *function.Call, ret *value.Dict) error

// Options configure a Set.
type Options struct {
	Env *function.Env
	// Always names the returners that get every return but a scheduled run's.
	Always []string
	// Cache keeps each return for saltutil.find_cached_job.
	Cache bool
	// Timeout bounds one delivery.
	Timeout time.Duration
	// Lookup, if not nil, is asked for a returner before the built-in ones. It returns nil for a name that it lacks.
	Lookup func(name string) (Func, error)
	// LookupFunction, if not nil, is Lookup for a returner's other functions, such as "audit.event_return".
	LookupFunction func(name string) (func(c *function.Call, args ...value.Value) error, error)
}

// Set is a daemon's returners. It is safe for concurrent use.
type Set struct {
	Options

	failed atomic.Bool

	mu sync.Mutex
	// queues holds those that have work, each with a goroutine.
	queues map[route]*queue
}

// A route names a queue: a returner with one of its configurations.
type route struct{ name, config string }

type queue struct {
	waiting []delivery
	bytes   int
	dropped int
	full    daemon.Notice
	done    chan struct{}
}

// A delivery is one return that waits in a queue.
type delivery struct {
	job    *jobs.Job
	result jobs.Result
	// fromState marks the answer of a function that a state called, which is no job's return.
	fromState bool
}

func (p delivery) size() int { return p.job.Size() + len(p.result.Value) }

// New returns a set that runs nothing until it is offered a return.
func New(options Options) *Set { return &Set{Options: options, queues: map[route]*queue{}} }

// Submit caches a job's return, and queues it for the job's returners. It waits for none of them.
func (s *Set) Submit(job *jobs.Job, result jobs.Result) {
	p := delivery{job: job, result: result}
	if s.Cache {
		if err := saltutil.CacheJob(s.Env, string(job.ID), s.describe(p)); err != nil {
			s.Env.Log.Error().Err(err).Str("jid", string(job.ID)).Msg("the job's return cannot be cached")
		}
	}

	always := s.Always
	if job.Schedule != "" {
		always = nil
	}
	s.distribute(p, names(job.Returners, always))
}

// Check fails for each of a job's own returners that does not exist. It delivers nothing.
func (s *Set) Check(job *jobs.Job) error {
	var failures []error
	for _, name := range names(job.Returners) {
		if _, err := s.find(name); err != nil {
			failures = append(failures, fmt.Errorf("the returner %s: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

// Failed reports whether any return has not been delivered.
func (s *Set) Failed() bool { return s.failed.Load() }

// Pass implements function.Returners.
func (s *Set) Pass(returners, function string, answer value.Value) error {
	encoded, err := value.EncodeCBOR(answer)
	if err != nil {
		return err
	}

	job := &jobs.Job{ID: jobs.NewRunID(), Request: jobs.Request{Calls: []jobs.Call{{Function: function}}}}
	s.distribute(delivery{job: job, result: jobs.Result{Value: encoded}, fromState: true}, names([]string{returners}))
	return nil
}

func (s *Set) distribute(p delivery, names []string) {
	for _, name := range names {
		if err := s.enqueue(route{name, p.job.ReturnConfig}, p); err != nil {
			s.report(name, p.job.ID, err)
		}
	}
}

// names returns each name in the lists once, sorted. An item may hold several, between commas.
func names(lists ...[]string) []string {
	all := strings.Fields(strings.ReplaceAll(strings.Join(slices.Concat(lists...), ","), ",", " "))
	slices.Sort(all)
	return slices.Compact(all)
}

// enqueue fails only for the first of the returns that a full queue drops.
func (s *Set) enqueue(r route, p delivery) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	q := s.queues[r]
	if q == nil {
		q = &queue{done: make(chan struct{})}
		s.queues[r] = q
		go s.work(r, q)
	}
	if len(q.waiting) < maxQueued && q.bytes+p.size() <= maxQueuedBytes {
		q.waiting = append(q.waiting, p)
		q.bytes += p.size()
		return nil
	}

	q.dropped++
	if q.full.Fresh("full") {
		return fmt.Errorf("its queue is at the limit of %d returns or %d MiB, so new returns are dropped",
			maxQueued, maxQueuedBytes>>20)
	}
	return nil
}

func (s *Set) work(r route, q *queue) {
	defer close(q.done)
	for {
		p, ok := s.next(r, q)
		if !ok {
			break
		}
		s.deliver(r.name, p)
	}
	if q.dropped > 0 {
		s.report(r.name, "", fmt.Errorf("it has caught up, after %d returns were dropped", q.dropped))
	}
}

// next takes the first delivery off a queue. It removes a queue that is empty.
func (s *Set) next(r route, q *queue) (p delivery, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if len(q.waiting) == 0 {
		delete(s.queues, r)
		return p, false
	}

	p = q.waiting[0]
	q.waiting[0] = delivery{} // or the array would keep the return in memory
	q.waiting = q.waiting[1:]
	q.bytes -= p.size()
	return p, true
}

// errCrashed stands for a panic, whose message may quote the return.
var errCrashed = errors.New("it crashed")

func (s *Set) errLate() error {
	return fmt.Errorf("it did not finish within returner_timeout (%s)", s.Timeout)
}

// deliver reports a timeout when it passes, but still waits for the returner,
// so that one that is stuck in the kernel costs one goroutine and no more.
func (s *Set) deliver(name string, p delivery) {
	late := s.errLate()
	ctx, cancel := context.WithTimeoutCause(context.Background(), s.Timeout, late)
	defer cancel()

	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = s.run(ctx, name, p)
	}()

	select {
	case <-done:
		if err != nil && ctx.Err() != nil {
			err = late
		}
		if err != nil {
			s.report(name, p.job.ID, err)
		}
	case <-ctx.Done():
		s.report(name, p.job.ID, late)
		<-done
	}
}

func (s *Set) run(ctx context.Context, name string, p delivery) (err error) {
	defer func() {
		if recover() != nil {
			err = errCrashed
		}
	}()

	deliver, err := s.find(name)
	if err != nil {
		return err
	}

	ret := s.describe(p)
	if p.job.ReturnConfig != "" {
		ret.Set("ret_config", value.Str(p.job.ReturnConfig))
	}
	kwargs, err := value.DecodeCBORDict(p.job.ReturnKwargs)
	if err != nil {
		return fmt.Errorf("read return_kwargs: %w", err)
	}
	if kwargs.Len() > 0 {
		ret.Set("ret_kwargs", kwargs)
	}
	return deliver(&function.Call{Ctx: ctx, Env: s.Env, Job: &function.Job{}}, ret)
}

var builtIn = map[string]Func{
	"highstate": toHighstateReport, "rawfile_json": toFile, "syslog": toSyslog, "webhook": toWebhook,
}

// IsBuiltIn reports whether a returner needs no code of the site's.
func IsBuiltIn(name string) bool { return builtIn[name] != nil }

func (s *Set) find(name string) (Func, error) {
	if s.Lookup != nil {
		if found, err := s.Lookup(name); found != nil || err != nil {
			return found, err
		}
	}
	if found, ok := builtIn[name]; ok {
		return found, nil
	}
	return nil, errors.New("there is no such returner." + suggest.Hint(name, slices.Sorted(maps.Keys(builtIn))))
}

func (s *Set) describe(p delivery) *value.Dict {
	if p.fromState {
		return value.NewDict().Set("id", value.Str(s.Env.ID)).Set("ret", value.Readable(p.result.Value)).
			Set("fun", value.Str(p.job.Function())).Set("jid", value.Str(p.job.ID))
	}
	p.result.Agent = s.Env.ID
	ret, _ := value.DecodeCBORDict(p.job.DescribeReturn(p.result)) // it was encoded just now
	return ret
}

func (s *Set) report(name string, id jobs.ID, cause error) {
	s.failed.Store(true)
	s.Env.Log.Error().Err(cause).Str("returner", name).Str("jid", string(id)).Msg("the returner failed")
	if !function.Present(s.Env.Events) {
		return
	}

	tag := "salt/minion/" + s.Env.ID + "/returner/error"
	data := value.NewDict().
		Set("returner", value.Str(name)).
		Set("jid", value.Str(id)).
		Set("error", value.Str(cause.Error()))
	if err := s.Env.Events.Send(context.Background(), tag, data); err != nil {
		s.Env.Log.Error().Err(err).Msg("the error event cannot be sent")
	}
}

// Wait returns once the queues are empty. If ctx ends first, it reports what they hold as lost.
func (s *Set) Wait(ctx context.Context) {
	s.mu.Lock()
	queues := maps.Clone(s.queues)
	s.mu.Unlock()
	for r, q := range queues {
		select {
		case <-q.done:
			continue
		case <-ctx.Done():
		}

		s.mu.Lock()
		busy, left := s.queues[r] == q, len(q.waiting)
		s.mu.Unlock()
		if busy {
			s.report(r.name, "", fmt.Errorf("the daemon stopped during a delivery, with %d more returns queued", left))
		}
	}
}
