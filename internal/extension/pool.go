package extension

import (
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/function"
)

const (
	// idleLimit is how long a process waits for another call.
	idleLimit = time.Minute
	// maxIdle bounds the processes that wait, after a burst of calls.
	maxIdle = 8
)

// pool holds the workers that wait for a call.
type pool struct {
	// retiring counts the processes that have been told to end.
	retiring sync.WaitGroup

	mu sync.Mutex
	// idle has the last one used at its end.
	idle []*worker
	// generation counts the reloads. A worker from before the last one takes no more calls.
	generation int
	closed     bool
}

// take returns an idle worker, or nil and the generation for a new one.
func (p *pool) take(program string, c *function.Call) (*worker, int) {
	var running []*function.Job
	if c.Env.Jobs != nil {
		running = c.Env.Jobs.Running()
	}
	for {
		w, generation := p.choose(program, c.Job, running)
		// A kill takes all that a worker started, which must not include an earlier job's daemon.
		if w == nil || w.sound() && (w.lastJob == c.Job || w.child.Alone()) {
			return w, generation
		}
		p.retiring.Go(w.retire)
	}
}

// choose keeps a job with its worker, which holds the job's __context__.
func (p *pool) choose(program string, job *function.Job, running []*function.Job) (*worker, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var chosen *worker
	for _, w := range p.idle {
		if w.program == program && (w.lastJob == job || !slices.Contains(running, w.lastJob)) && (chosen == nil || chosen.lastJob != job) {
			chosen = w
		}
	}
	if chosen != nil {
		p.removeLocked(chosen)
	}
	return chosen, p.generation
}

func (p *pool) removeLocked(w *worker) (wasIdle bool) {
	i := slices.Index(p.idle, w)
	if i >= 0 {
		w.expiry.Stop()
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	return i >= 0
}

func (p *pool) put(w *worker, job *function.Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || w.generation != p.generation {
		p.retiring.Go(w.retire)
		return
	}
	if len(p.idle) == maxIdle {
		p.retireLocked(p.idle[0])
	}
	w.lastJob, p.idle = job, append(p.idle, w)
	w.expiry = time.AfterFunc(idleLimit, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retireLocked(w)
	})
}

func (p *pool) retireLocked(w *worker) {
	if p.removeLocked(w) {
		p.retiring.Go(w.retire)
	}
}

func (p *pool) current() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.generation
}

func (p *pool) retireAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.generation++; len(p.idle) > 0; {
		p.retireLocked(p.idle[0])
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.retireAll()
}
