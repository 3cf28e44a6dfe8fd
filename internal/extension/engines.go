package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// An engine that ends is started again after a pause, which doubles while it keeps ending at once.
const (
	firstRestart = time.Second
	lastRestart  = time.Minute
)

// RunEngines keeps the engines of the engines setting running, until ctx ends.
// Each start is in an environment from newEnv.
func (s *Set) RunEngines(ctx context.Context, log zerolog.Logger, newEnv func(context.Context) (*function.Env, error)) {
	var running sync.WaitGroup
	defer running.Wait()
	entries, isList := value.Sequence(s.Settings.Engines)
	if !isList && value.Truth(s.Settings.Engines) {
		entries = []value.Value{s.Settings.Engines}
	}
	for _, entry := range entries {
		named, ok := entry.(*value.Dict)
		if !ok {
			named = value.NewDict().Set(value.Text(entry), value.None)
		}
		for name, config := range named.All() {
			if name == value.Str("reactor") {
				continue // how Salt turns on what brine always has
			}
			if kwargs, ok := config.(*value.Dict); ok || !value.Truth(config) {
				running.Go(func() { s.keepEngine(ctx, log, newEnv, value.Text(name), kwargs.Copy()) })
			} else {
				log.Error().Msgf("the engine %s is not started: its arguments must be a mapping", value.Text(name))
			}
		}
	}
}

func (s *Set) keepEngine(ctx context.Context, log zerolog.Logger, newEnv func(context.Context) (*function.Env, error), name string, kwargs *value.Dict) {
	moduleName := cmp.Or(text(kwargs, "engine_module"), name)
	kwargs.Delete(value.Str("engine_module"))
	var failures daemon.Notice
	for pause := firstRestart; ; pause = min(2*pause, lastRestart) {
		began := time.Now()
		env, err := newEnv(ctx)
		if err == nil {
			err = s.runEngine(&function.Call{Ctx: ctx, Env: env, Job: &function.Job{}}, moduleName, kwargs)
		}
		if ctx.Err() == nil && failures.Fresh(err.Error()) {
			log.Error().Err(err).Msgf("the engine %s is not running, and will be tried again", name)
		}
		if time.Since(began) > lastRestart {
			pause = firstRestart
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// runEngine returns why the engine is not running.
func (s *Set) runEngine(c *function.Call, name string, kwargs *value.Dict) error {
	f, err := s.find(kindEngines, name+".start", false)
	if f == nil {
		return cmp.Or(err, fmt.Errorf("brine has no engines of its own, and no '%s' has been synced from _engines", name))
	}
	args, err := f.signature.Bind(nil, kwargs)
	if err != nil {
		return err
	}
	own := &session{}
	defer own.close()
	_, err = (&exchange{set: s, call: c, file: f.file, session: own}).run(f.request(&args, args.Extra))
	return cmp.Or(err, errors.New("it returned"))
}
