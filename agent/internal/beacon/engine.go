// Package beacon watches the machine, and turns what it sees into events.
//
// Each enabled beacon has a goroutine of its own, so one that is slow or broken
// holds up no other. It keeps its memory and its timing for as long as its
// configuration stays the same. With no beacon configured, nothing runs.
package beacon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// stopTimeout is how long Stop waits for a beacon that is stuck, say on a dead mount.
const stopTimeout = 3 * time.Second

// Options configure an Engine.
type Options struct {
	Env *function.Env
	// Configured holds the beacons of the settings.
	Configured *value.Dict
	// Dir is the agent's data folder.
	Dir string
	// Loop is the interval of a beacon that names none.
	Loop time.Duration
	// Emit puts an event with exactly this data in the outbox.
	Emit func(tag string, data *value.Dict) error
	// Lookup, if not nil, is asked for a kind of beacon before the built-in ones.
	// It returns nil for a name that it lacks.
	Lookup func(ctx context.Context, name string) Opener
	// Provided, if not nil, returns the names that Lookup has.
	Provided func(ctx context.Context) []string
}

// Engine is an agent's function.Beacons. It runs them too, once it is started. It is safe for concurrent use.
type Engine struct {
	Options
	failures daemon.Notice
	loops    sync.WaitGroup

	mu sync.Mutex
	// ctx is nil unless the engine is started.
	ctx        context.Context
	stop       context.CancelFunc
	pillar     func() *value.Dict
	fromPillar value.Value
	running    map[string]running
}

type running struct {
	config value.Value
	stop   context.CancelFunc
}

// New returns an engine that runs nothing yet.
func New(options Options) *Engine {
	return &Engine{Options: options, fromPillar: value.None, running: map[string]running{}}
}

// Start forgets the changes that were not saved, and runs the beacons.
// pillar returns the pillar in memory, or nil, and must not wait.
func (e *Engine) Start(pillar func() *value.Dict) {
	if err := e.forgetChanges(); err != nil {
		e.report(&e.failures, "", err)
	}
	e.mu.Lock()
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.pillar = pillar
	e.mu.Unlock()
	e.Sync()
}

// Stop ends the beacons.
func (e *Engine) Stop() {
	e.mu.Lock()
	if e.ctx != nil {
		e.stop()
		e.ctx = nil
	}
	e.mu.Unlock()
	ended, done := context.WithTimeout(context.Background(), stopTimeout)
	defer done()
	go func() {
		e.loops.Wait()
		done()
	}()
	<-ended.Done()
}

// Sync starts and stops beacons to match the table and the pillar. It waits for none.
func (e *Engine) Sync() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx == nil {
		return
	}
	wanted, err := e.wantedLocked()
	if err != nil {
		e.report(&e.failures, "", err)
	} else {
		e.failures.Clear()
	}
	if wanted == nil {
		return
	}
	for name, r := range e.running {
		if config, ok := wanted.Get(name); !ok || value.Repr(config) != value.Repr(r.config) {
			r.stop()
			delete(e.running, name)
		}
	}
	for key, config := range wanted.All() {
		name := value.Text(key)
		if _, ok := e.running[name]; !ok {
			ctx, stop := context.WithCancel(e.ctx)
			e.running[name] = running{config, stop}
			l := &loop{engine: e, name: name}
			e.loops.Go(func() { l.run(ctx, config) })
		}
	}
}

// wantedLocked returns the enabled beacons, or nil if they cannot be known.
func (e *Engine) wantedLocked() (*value.Dict, error) {
	own, err := e.Own()
	if err != nil {
		return nil, err
	}
	// A pillar that fails to compile leaves its last beacons running.
	if pillar := e.pillar(); function.CheckPillar(pillar) == nil {
		e.fromPillar = pillar.At("beacons")
	}
	fromPillar, isDict := e.fromPillar.(*value.Dict)
	if !isDict && value.Truth(e.fromPillar) {
		err = errors.New("the pillar's beacons must be a mapping of names to lists")
	}
	all, wanted := fromPillar.Copy().Update(own), value.NewDict()
	if on, set := all.Delete(value.Str("enabled")); set && !value.Truth(on) {
		return wanted, err
	}
	for name, config := range all.All() {
		items, _ := value.Sequence(config)
		if on, set := merged(items).Get("enabled"); !set || value.Truth(on) {
			wanted.Set(value.Text(name), config)
		}
	}
	return wanted, err
}

// report uses no beacon's tag, so that a fault does not set off that beacon's reactions.
func (e *Engine) report(notice *daemon.Notice, name string, cause error) {
	if !notice.Fresh(cause.Error()) {
		return
	}
	e.Env.Log.Error().Err(cause).Str("beacon", name).Msg("a beacon needs attention")
	data := value.NewDict().Set("beacon", value.Str(name)).Set("error", value.Str(cause.Error()))
	if !function.Present(e.Env.Events) {
		return
	}

	tag := fmt.Sprintf("salt/minion/%s/beacon/error", e.Env.ID)
	if err := e.Env.Events.Send(context.Background(), tag, data); err != nil {
		e.Env.Log.Error().Err(err).Msg("the error event cannot be sent")
	}
}
