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
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
)

// An engine that ends is started again after a pause, which doubles while it keeps ending at once.
const (
	firstRestart = time.Second
	lastRestart  = time.Minute
)

// EnvSource returns the environment for one start of an engine.
type EnvSource func(context.Context) (*function.Env, error)

// RunEngines keeps the engines of the engines setting running, until ctx ends.
func (s *Set) RunEngines(ctx context.Context, log zerolog.Logger, newEnv EnvSource) {
	if !value.Truth(s.Settings.Engines) {
		return
	}

	var running sync.WaitGroup
	defer running.Wait()
	for _, entry := range value.Items(s.Settings.Engines) {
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
				log.Error().Str("engine", value.Text(name)).
					Msg("an engine is not started: its arguments must be a mapping")
			}
		}
	}
}

func (s *Set) keepEngine(ctx context.Context, log zerolog.Logger, newEnv EnvSource, name string, kwargs *value.Dict) {
	moduleName := cmp.Or(text(kwargs, "engine_module"), name)
	kwargs.Delete(value.Str("engine_module"))

	var failures daemon.Notice
	backoff := retry.NewBackoff(firstRestart, lastRestart)
	for {
		began := time.Now()
		env, err := newEnv(ctx)
		if err == nil {
			err = s.runEngine(&function.Call{Ctx: ctx, Env: env, Job: &function.Job{}}, moduleName, kwargs)
		}
		if ctx.Err() == nil && failures.Fresh(err.Error()) {
			log.Error().Err(err).Str("engine", name).Msg("an engine is not running, and will be tried again")
		}

		if time.Since(began) > lastRestart {
			backoff.Reset()
		}
		if backoff.Wait(ctx) != nil {
			return
		}
	}
}

// runEngine returns why the engine is not running.
func (s *Set) runEngine(c *function.Call, name string, kwargs *value.Dict) error {
	f, err := s.find(kindEngines, name+".start", false)
	if f == nil {
		missing := fmt.Errorf("brine has no engines of its own, and no '%s' has been synced from _engines", name)
		return cmp.Or(err, missing)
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
