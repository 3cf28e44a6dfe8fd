package extension

import (
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/function"
)

const (
	// idleTimeout is how long a process waits for another call.
	idleTimeout = time.Minute
	// maxIdle bounds the processes that wait, after a burst of calls.
	maxIdle = 8
)

// pool holds the subprocesses that wait for a call.
type pool struct {
	// retiring counts the processes that have been told to end.
	retiring sync.WaitGroup

	mu sync.Mutex
	// idle has the last one used at its end.
	idle []*subprocess
	// generation counts the reloads. A subprocess from before the last one takes no more calls.
	generation int
	closed     bool
}

// take returns an idle subprocess, or nil and the generation for a new one.
func (p *pool) take(program string, c *function.Call) (*subprocess, int) {
	running := c.Env.Jobs.Running()
	for {
		sub, generation := p.choose(program, c.Job, running)
		// A kill takes all that a subprocess started, which must not include an earlier job's daemon.
		if sub == nil || sub.healthy() && (sub.lastJob == c.Job || sub.child.Alone()) {
			return sub, generation
		}
		p.retiring.Go(sub.retire)
	}
}

// choose keeps a job with its subprocess, which holds the job's __context__.
func (p *pool) choose(program string, job *function.Job, running []*function.Job) (*subprocess, int) {
	p.mu.Lock()
	defer p.mu.Unlock()

	var chosen *subprocess
	for _, sub := range p.idle {
		free := sub.lastJob == job || !slices.Contains(running, sub.lastJob)
		foundOwn := chosen != nil && chosen.lastJob == job
		if sub.program == program && free && !foundOwn {
			chosen = sub
		}
	}

	if chosen != nil {
		p.removeLocked(chosen)
	}
	return chosen, p.generation
}

func (p *pool) removeLocked(sub *subprocess) (wasIdle bool) {
	i := slices.Index(p.idle, sub)
	if i >= 0 {
		sub.expiry.Stop()
		p.idle = slices.Delete(p.idle, i, i+1)
	}
	return i >= 0
}

func (p *pool) put(sub *subprocess, job *function.Job) {
	p.mu.Lock()
	defer p.mu.Unlock()

	if p.closed || sub.generation != p.generation {
		p.retiring.Go(sub.retire)
		return
	}
	if len(p.idle) == maxIdle {
		p.retireLocked(p.idle[0])
	}

	sub.lastJob, p.idle = job, append(p.idle, sub)
	sub.expiry = time.AfterFunc(idleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retireLocked(sub)
	})
}

func (p *pool) retireLocked(sub *subprocess) {
	if p.removeLocked(sub) {
		p.retiring.Go(sub.retire)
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

	p.generation++
	for len(p.idle) > 0 {
		p.retireLocked(p.idle[0])
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.retireAll()
}
