package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/agent/internal/runner"
	"github.com/brinemesh/brine/agent/internal/scheduler"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/localcall"
	"github.com/brinemesh/brine/internal/daemon/logging"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/targeting"
)

// Call runs one function on this machine as its agent would, beside a running
// agent or without one. The return goes to the mesh through the outbox: if no
// controller is in reach, the daemon sends it later. Ending ctx kills the function.
func Call(ctx context.Context, cfg Config, request jobs.Request, options localcall.Options) (localcall.Result, error) {
	if options.Local {
		cfg.Settings = maps.Collect(maps.All(cfg.Settings))
		cfg.Settings["file_client"] = "local"
	}
	if cfg.Log == nil {
		cfg.Log = os.Stderr
	}
	daemon.DropSecretVariables()

	settings, shared, token, err := cfg.loadFor(options.ProxyID)
	if err := errors.Join(err, request.Check()); err != nil {
		return localcall.Result{}, err
	}
	if len(settings.Refusals) > 0 {
		return localcall.Result{}, errors.New(strings.Join(settings.Refusals, "\n"))
	}
	if err := daemon.Protect(&settings.Common); err != nil {
		return localcall.Result{}, err
	}

	log, logFile, err := openCallLog(cfg.Log, settings, options.Terse)
	if err != nil {
		return localcall.Result{}, err
	}
	defer logFile.Close()
	terminal, _, err := logging.New(cfg.Log, settings.LogLevel, "", "")
	if err != nil {
		return localcall.Result{}, err
	}
	if err := addCallOptions(settings, options); err != nil {
		return localcall.Result{}, err
	}

	in := newInstance(settings, log, instanceOptions{proxy: shared})
	defer in.extensions.Close()
	if in.device != nil {
		defer in.device.Close()
	}
	in.nameProgram("salt-call")
	if err := in.openForCall(token, cmp.Or(options.Timeout, time.Second)); err != nil {
		return localcall.Result{}, err
	}
	return in.call(ctx, request, options, terminal)
}

// openCallLog also logs the warnings about the settings.
func openCallLog(to io.Writer, settings *config.Agent, terse bool) (zerolog.Logger, io.Closer, error) {
	log, file, err := logging.New(to, settings.LogLevel, settings.LogFile, settings.LogLevelLogfile)
	if err != nil {
		return log, nil, err
	}

	for _, warning := range settings.Warnings {
		if terse && slices.Contains(settings.Inert, warning) {
			log.Info().Msg(warning)
		} else {
			log.Warn().Msg(warning)
		}
	}
	return log, file, nil
}

// openForCall sets the content. outage is how long a request waits for a controller.
func (in *instance) openForCall(token *trust.JoinToken, outage time.Duration) error {
	if in.masterless() {
		return in.useLocalContent()
	}

	if err := errors.Join(daemon.MakePrivateDir(in.settings.DataDir), in.openOutbox(nil)); err != nil {
		return fmt.Errorf("the agent's data_dir cannot be used, which only --local does without: %w", err)
	}
	if err := in.openUplink(token); err != nil {
		return err
	}
	return in.useRemoteContent(outage)
}

// call runs the job in this process, which is the job's own already.
func (in *instance) call(
	ctx context.Context, request jobs.Request, options localcall.Options, terminal zerolog.Logger,
) (localcall.Result, error) {
	request.Target, request.Follow = targeting.Target{Expr: in.settings.ID}, false
	job := &jobs.Job{ID: jobs.NewRunID(), Request: request}
	run := runner.NewRun(in.env, executor.Workers{Rules: in.rules}, job, nil)
	defer run.Close()

	local := in.masterless()
	in.takeRole(role{
		connected: !local, terminal: terminal,
		jobs: onlyJob{run.View()}, schedule: scheduler.NewStore(in.settings, in.env),
	})

	unlink := func() {}
	if !local {
		unlink = in.linkInBackground(ctx)
	}
	if in.device != nil {
		if err := in.attach(ctx); err != nil {
			in.logDeviceState(err)
		}
	}

	result := in.execute(ctx, job, run, !local && !options.Unreported && in.settings.PubRet)
	result.Local = local
	if options.Show != nil {
		options.Show(result)
	}

	in.returners.Wait(ctx)
	if in.returners.Failed() {
		result.Retcode = cmp.Or(result.Retcode, function.RetcodeSoftFailure)
	}
	unlink()
	return result, run.ShutDown()
}

func addCallOptions(settings *config.Agent, o localcall.Options) error {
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

// execute gives the return to the returners, and with report to the outbox.
func (in *instance) execute(ctx context.Context, job *jobs.Job, run *runner.Run, report bool) localcall.Result {
	defer context.AfterFunc(ctx, func() { run.Kill(errors.New("it was interrupted")) })()

	entry, made := run.Execute(in.settings.MultifuncOrdered)
	entry.Agent = in.settings.ID
	in.returners.Submit(job, entry.Result())

	if report {
		entry.Run = jobs.Abridged(job.Request)
		if run.ReadOnly() {
			in.outbox.PutInMemory(entry)
		} else if err := in.outbox.PutOnDisk(entry); err != nil {
			in.log.Error().Err(err).Msg("the return cannot be written to the outbox")
		}
	}
	return localcall.Result{Result: entry.Result(), JID: job.ID, Broke: made.Err != nil}
}

// loadFor returns the proxy's settings too, unless proxyID is empty.
func (c Config) loadFor(proxyID string) (*config.Agent, *config.Proxy, *trust.JoinToken, error) {
	if proxyID == "" {
		settings, token, err := c.load()
		return settings, nil, token, err
	}

	shared, token, err := c.loadProxy()
	if err != nil {
		return nil, nil, nil, err
	}
	settings, err := shared.For(proxyID)
	return settings, shared, token, err
}
