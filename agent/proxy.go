package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/internal/worker"
)

// RunProxy runs an agent for each id, and for those that their pillars list,
// from the proxy file, until ctx ends. Each stands in for a device. One that
// fails is logged; RunProxy fails only when all the ids given here have.
func RunProxy(ctx context.Context, cfg Config, ids ...string) error {
	settings, token, err := cfg.loadProxy()
	if err != nil {
		return err
	}
	if len(ids) == 0 && settings.ID != "" {
		ids = []string{settings.ID}
	} else if len(ids) == 0 {
		return errors.New("name the proxy's id with --proxyid")
	}
	// Each id locks its own folder, so that several processes can share the settings.
	common := settings.Common
	common.DataDir = ""
	process, err := daemon.Start(&common, cfg.Log)
	if err != nil {
		return err
	}
	defer process.Close()
	if err := daemon.MakePrivateDir(settings.DataDir); err != nil {
		return err
	}

	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	h := &proxyHost{settings: settings, token: token, log: process.Log, named: distinct}
	failures := make([]error, len(h.named))
	var agents sync.WaitGroup
	for i, id := range h.named {
		agents.Go(func() {
			ctx, stop := context.WithCancel(ctx)
			others := &delegates{host: h, ctx: ctx, running: map[string]*delegated{}}
			failures[i] = h.run(ctx, id, others.follow)
			stop()
			others.all.Wait()
		})
	}

	agents.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return errors.Join(failures...)
}

func (c Config) loadProxy() (*config.Proxy, *trust.JoinToken, error) {
	token, err := c.joinToken()
	if err != nil {
		return nil, nil, err
	}
	settings, err := config.LoadProxy(config.Source{Dir: c.Dir, Overrides: c.Settings})
	return settings, token, err
}

// proxyHost is what the agents of one process share.
type proxyHost struct {
	settings *config.Proxy
	token    *trust.JoinToken
	log      zerolog.Logger
	named    []string

	// One reserve and one copy of the program serve them all. Both lie in the folder of the first to start.
	firstStart sync.Once
	reserve    *reserve.Reserve
	program    *worker.Program
}

func (h *proxyHost) run(ctx context.Context, id string, delegate func([]string)) (err error) {
	log := h.log.With().Str("proxy", id).Logger()
	defer func() {
		if err != nil && ctx.Err() == nil {
			log.Error().Err(err).Msg("the proxy agent has ended")
			err = fmt.Errorf("%s: %w", id, err)
		}
	}()

	settings, err := h.settings.For(id)
	if err != nil {
		return err
	}
	if err := bus.CheckAgentID(id); err != nil {
		return err
	}

	unlock, err := daemon.Lock(settings.DataDir)
	if err != nil {
		return err
	}
	defer unlock()

	h.firstStart.Do(func() {
		h.program = findProgram(settings.DataDir, log)
		h.reserve = reserve.New(filepath.Join(settings.DataDir, "reserve"), settings.OutboxReserveBytes)
	})
	d := newService(settings, log, h.reserve, h.program, h.settings)
	d.device.delegate = delegate
	return d.serve(ctx, h.token, nil)
}

// delegates are the agents that one control proxy lists. One goroutine calls follow.
type delegates struct {
	host    *proxyHost
	ctx     context.Context
	running map[string]*delegated
	all     sync.WaitGroup
}

type delegated struct {
	// ctx ends when the agent is told to stop, or has failed.
	ctx  context.Context
	stop context.CancelFunc
	done chan struct{}
}

// follow starts the listed agents that do not run, and stops the others.
func (d *delegates) follow(ids []string) {
	listed := map[string]bool{}
	for _, id := range ids {
		listed[id] = true
		last := d.running[id]
		stillRuns := last != nil && last.ctx.Err() == nil
		if stillRuns || slices.Contains(d.host.named, id) {
			continue
		}

		next := &delegated{done: make(chan struct{})}
		next.ctx, next.stop = context.WithCancel(d.ctx)
		d.running[id] = next
		d.all.Go(func() {
			defer close(next.done)
			defer next.stop()

			// The last agent of this id holds its data folder until it has stopped.
			if last != nil {
				<-last.done
			}
			_ = d.host.run(next.ctx, id, nil) // it has logged why
		})
	}

	for id, agent := range d.running {
		if !listed[id] {
			agent.stop()
		}
	}
}
