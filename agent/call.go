package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/agent/internal/scheduler"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/targeting"
)

// CallOptions say how Call runs a function.
type CallOptions struct {
	// Local does as file_client: local, which uses no controller without use_master_when_local.
	Local bool
	// Unreported keeps the return out of the mesh's history.
	Unreported bool
	// ProxyID, if not empty, runs the function as that proxy agent.
	ProxyID string
	// ModuleDirs are searched after those of the setting module_dirs.
	ModuleDirs []string
	// Timeout is how long to wait for a controller that is out of reach. Zero means a second.
	Timeout time.Duration
	// Terse logs the warnings about settings that change no result only at the level info, since Salt has none.
	Terse bool
	// Opts is a mapping in JSON, or empty. Templates find its keys in opts, and they change no setting.
	Opts string
	// Show, if not nil, gets the result as soon as it is known, before it is sent.
	Show func(CallResult)
}

// CallResult is how a function that Call ran ended.
type CallResult struct {
	jobs.Result
	JID jobs.ID
	// Local says that no controller was in use.
	Local bool
	// Broke says that the function did not run to its end, and that Value says why.
	Broke bool
}

// Call runs one function on this machine as its agent would, beside a running
// agent or without one. The return goes to the mesh through the outbox: if no
// controller is in reach, the daemon sends it later. Ending ctx kills the function.
func Call(ctx context.Context, cfg Config, request jobs.Request, options CallOptions) (CallResult, error) {
	if options.Local {
		cfg.Settings = maps.Collect(maps.All(cfg.Settings))
		cfg.Settings["file_client"] = "local"
	}
	daemon.DropSecretVariables()
	settings, shared, token, err := cfg.loadFor(options.ProxyID)
	if err = errors.Join(err, request.Check()); err != nil {
		return CallResult{}, err
	}
	if len(settings.Refusals) > 0 {
		return CallResult{}, errors.New(strings.Join(settings.Refusals, "\n"))
	}
	if err := daemon.Protect(&settings.Common); err != nil {
		return CallResult{}, err
	}
	if cfg.Log == nil {
		cfg.Log = os.Stderr
	}
	log, logFile, err := logging.New(cfg.Log, settings.LogLevel, settings.LogFile, settings.LogLevelLogfile)
	if err != nil {
		return CallResult{}, err
	}
	defer logFile.Close()
	for _, warning := range settings.Warnings {
		if options.Terse && slices.Contains(settings.Inert, warning) {
			log.Info().Msg(warning)
		} else {
			log.Warn().Msg(warning)
		}
	}
	if err := options.addTo(settings); err != nil {
		return CallResult{}, err
	}

	in := newInstance(settings, log)
	defer in.extensions.Close()
	if in.env.Terminal, _, err = logging.New(cfg.Log, settings.LogLevel, "", ""); err != nil {
		return CallResult{}, err
	}
	if shared != nil {
		in.standIn(shared)
		defer in.device.Close()
	}
	in.setGrains(nil)
	in.env.Schedule = scheduler.NewStore(settings, in.env)
	local := in.masterless()
	unlink := func() {}
	if in.nameProgram("salt-call"); local {
		if err := in.useLocalContent(); err != nil {
			return CallResult{}, err
		}
	} else {
		if err := errors.Join(daemon.MakePrivateDir(settings.DataDir), in.openOutbox(nil)); err != nil {
			return CallResult{}, fmt.Errorf("the agent's data_dir cannot be used, which only --local does without: %w", err)
		}
		if err := in.openUplink(token); err != nil {
			return CallResult{}, err
		}
		if err := in.useRemoteContent(cmp.Or(options.Timeout, time.Second)); err != nil {
			return CallResult{}, err
		}
		unlink = in.linkInBackground(ctx)
	}
	if in.device != nil {
		if err := in.attach(ctx); err != nil {
			in.noteDevice(err)
		}
	}
	result, run := in.call(ctx, request, !local && !options.Unreported && settings.PubRet)
	if result.Local = local; options.Show != nil {
		options.Show(result)
	}
	in.returners.Wait(ctx)
	if in.returners.Failed() {
		result.Retcode = cmp.Or(result.Retcode, function.RetcodeSoftFailure)
	}
	unlink()
	return result, run.ShutDown()
}

func (o CallOptions) addTo(settings *config.Agent) error {
	if len(o.ModuleDirs) > 0 {
		settings.ModuleDirs = append(settings.ModuleDirs, o.ModuleDirs...)
		settings.Opts.Set("module_dirs", value.StrList(settings.ModuleDirs))
	}

	decoded, err := value.DecodeJSON([]byte(cmp.Or(o.Opts, "{}")))
	more, isDict := decoded.(*value.Dict)
	if err != nil || !isDict {
		return errors.New("the option Opts must be a mapping in JSON")
	}
	settings.Opts.Update(more)
	return nil
}

// linkInBackground returns the function that flushes the outbox and ends the link.
func (in *instance) linkInBackground(ctx context.Context) func() {
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	var link sync.WaitGroup
	link.Go(func() {
		_ = in.uplink.Run(linked, in.outbox.Send) // it has logged why
	})
	return func() {
		in.flush(ctx)
		unlink()
		link.Wait()
	}
}

// onlyJob is the job table of a process with one job.
type onlyJob struct{ job *function.Job }

func (o onlyJob) Running() []*function.Job { return []*function.Job{o.job} }

func (in *instance) call(ctx context.Context, request jobs.Request, report bool) (CallResult, *runner.Run) {
	request.Target, request.Follow = targeting.Target{Expr: in.settings.ID}, false
	job := &jobs.Job{ID: jobs.NewRunID(), Request: request}
	run := runner.NewRun(in.env, job, nil)
	in.env.Jobs = onlyJob{run.View()}
	defer context.AfterFunc(ctx, func() { run.Kill(errors.New("it was interrupted")) })()
	entry, made := run.Execute(in.settings.MultifuncOrdered)
	entry.Agent = in.settings.ID
	in.returners.Offer(job, entry.Result())
	if report {
		entry.Run = jobs.Abridged(request)
		if run.ReadOnly() {
			in.outbox.Hold(entry)
		} else if err := in.outbox.Put(entry); err != nil {
			in.log.Error().Err(err).Msg("the return cannot be written to the outbox")
		}
	}
	return CallResult{Result: entry.Result(), JID: job.ID, Broke: made.Err != nil}, run
}

// loadFor returns the proxy's settings too, unless proxyID is empty.
func (c Config) loadFor(proxyID string) (settings *config.Agent, shared *config.Proxy, token *trust.JoinToken, err error) {
	if proxyID == "" {
		settings, token, err = c.load()
	} else if shared, token, err = c.loadProxy(); err == nil {
		settings, err = shared.For(proxyID)
	}
	return settings, shared, token, err
}
