package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// agentSide answers a worker with what its job could reach if it ran in the agent.
type agentSide struct {
	env      *function.Env
	job      *function.Job
	link     *peer
	sameUser bool
}

func (a *agentSide) startMessage(ctx context.Context, rules Rules) startMessage {
	start := startMessage{
		AgentID: a.env.ID, Opts: dict{a.env.Settings.Opts}, Grains: dict{a.env.Grains.All()}, Rules: rules,
		LogLevel: int8(a.env.Log.GetLevel()),
		JobID:    a.job.ID, Description: dict{a.job.Description}, Variables: process.Variables(ctx),
	}
	if a.sameUser {
		start.CacheDir = a.env.CacheDir
	}

	start.Has.Events = function.Present(a.env.Events)
	start.Has.Live, start.Has.Progress, start.Has.Yield = a.job.Live != nil, a.job.Progress != nil, a.job.Yield != nil
	start.Has.AfterReturn, start.Has.Shutdown = a.job.AfterReturn != nil, a.job.Shutdown != nil
	return start
}

// register sets the link's handlers.
func (a *agentSide) register() {
	// A secret outlives the job that fetched it, in the files that later jobs compare.
	if a.sameUser {
		a.link.shareSecrets(0)
	}

	askManifest.handle(a.link, a.manifest)
	askContent.handle(a.link, a.content)
	askTops.handle(a.link, a.tops)

	askPillar.handle(a.link, a.pillar)
	askCompilePillar.handle(a.link, a.compilePillar)
	askRefreshPillar.handle(a.link, a.refreshPillar)

	askRefreshGrains.handle(a.link, a.refreshGrains)
	askStaticGrains.handle(a.link, a.staticGrains)
	askSwapGrains.handle(a.link, a.swapGrains)

	askMinePut.handle(a.link, a.minePut)
	askMineDelete.handle(a.link, a.mineDelete)
	askMineGet.handle(a.link, a.mineGet)

	askSendEvent.handle(a.link, a.sendEvent)
	askFireLocally.handle(a.link, a.fireLocally)
	askReturners.handle(a.link, a.passToReturners)

	askSync.handle(a.link, a.sync)
	askReload.handle(a.link, a.reload)
	askExport.handle(a.link, exportVariables)
	askAgentCall.handle(a.link, a.runFunction)

	if function.Present(a.env.Device) {
		askDeviceSettings.handle(a.link, a.deviceSettings)
		askDeviceFunctions.handle(a.link, a.deviceFunctions)
		askDeviceCall.handle(a.link, a.deviceCall)
		askDeviceRun.handle(a.link, a.deviceRun)
	}

	noteOutput.handle(a.link, a.output)
	noteProgress.handle(a.link, passProgress(a.job.Progress))
	noteYield.handle(a.link, passProgress(a.job.Yield))
	noteLog.handle(a.link, a.log)
	noteAction.handle(a.link, a.postpone)
}

func (a *agentSide) call(ctx context.Context) *function.Call {
	return &function.Call{Ctx: ctx, Env: a.env, Job: a.job}
}

func (a *agentSide) manifest(ctx context.Context, _ nothing) (*fileserver.Manifest, error) {
	files, err := a.call(ctx).Files()
	if err != nil {
		return nil, err
	}
	return files.Manifest, nil
}

func (a *agentSide) content(ctx context.Context, m contentMessage) ([]byte, error) {
	files, err := a.call(ctx).Files()
	if err != nil {
		return nil, err
	}
	return files.Content(ctx, m.Hash, m.Offset, min(m.Limit, fileserver.ChunkSize))
}

func (a *agentSide) tops(ctx context.Context, m runSettings) (dict, error) {
	tops, err := a.env.Tops(a.call(ctx).Derive(m.overlay()))
	return dict{tops}, err
}

func (a *agentSide) pillar(ctx context.Context, _ nothing) (pillarMessage, error) {
	pillar, err := a.env.Pillar.Current(ctx)
	if err != nil {
		return pillarMessage{}, err
	}
	return a.withSecrets(pillar), nil
}

func (a *agentSide) compilePillar(ctx context.Context, m compileMessage) (pillarMessage, error) {
	options := function.PillarOptions{Saltenv: m.Saltenv, Pillarenv: m.Pillarenv, Override: m.Override.V}
	pillar, err := a.env.Pillar.Compile(ctx, options)
	if broken, ok := errors.AsType[*function.PillarError](err); ok {
		return a.withSecrets(broken.Data()), nil
	}
	if err != nil {
		return pillarMessage{}, err
	}
	return a.withSecrets(pillar), nil
}

func (a *agentSide) withSecrets(pillar *value.Dict) pillarMessage {
	m := pillarMessage{Pillar: dict{pillar}}
	if !a.sameUser {
		m.Secrets = secret.In(pillar)
	}
	return m
}

func (a *agentSide) refreshPillar(ctx context.Context, _ nothing) (nothing, error) {
	return nothing{}, a.env.Pillar.Refresh(ctx)
}

func (a *agentSide) refreshGrains(ctx context.Context, _ nothing) (dict, error) {
	err := a.env.Grains.Refresh(ctx)
	return dict{a.env.Grains.All()}, err
}

var errLeftAsItIs = errors.New("the grains file was left as it is")

func (a *agentSide) staticGrains(ctx context.Context, _ nothing) (dict, error) {
	var found dict
	err := a.env.Grains.EditStatic(ctx, func(static *value.Dict) error {
		found.V = value.Clone(static)
		return errLeftAsItIs
	})

	if !errors.Is(err, errLeftAsItIs) {
		return dict{}, err
	}
	return found, nil
}

// swapGrains holds the file's lock only while the agent works, so a worker that is stuck holds up no other job.
func (a *agentSide) swapGrains(ctx context.Context, m swapMessage) (swapAnswer, error) {
	var found dict
	err := a.env.Grains.EditStatic(ctx, func(static *value.Dict) error {
		if !sameOnPipe(static, m.Before.V) {
			found.V = value.Clone(static)
			return errLeftAsItIs
		}
		return replaceChanged(static, m.After.V)
	})

	if errors.Is(err, errLeftAsItIs) {
		return swapAnswer{Grains: found}, nil
	}
	return swapAnswer{Swapped: true, Grains: dict{a.env.Grains.All()}}, err
}

// sameOnPipe compares values as a worker sees them. There, a date is text.
func sameOnPipe(a, b value.Value) bool {
	first, firstErr := value.EncodeCBOR(a)
	second, secondErr := value.EncodeCBOR(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// replaceChanged makes static the same as after, and keeps the types of the values that the worker has left alone.
func replaceChanged(static, after *value.Dict) error {
	before := static.Copy()
	static.Clear()

	for key, v := range after.All() {
		if old, had := before.Lookup(key); had && sameOnPipe(old, v) {
			v = old
		}
		if err := static.Put(key, v); err != nil {
			return err
		}
	}
	return nil
}

func (a *agentSide) minePut(ctx context.Context, m minePutMessage) (nothing, error) {
	entries := map[string]function.MineEntry{}
	for name, entry := range m.Entries {
		entries[name] = function.MineEntry{Data: entry.Data.V, Allow: entry.Allow}
	}
	return nothing{}, a.env.Mine.Put(ctx, entries, m.Replace)
}

func (a *agentSide) mineDelete(ctx context.Context, name string) (nothing, error) {
	return nothing{}, a.env.Mine.Delete(ctx, name)
}

func (a *agentSide) mineGet(ctx context.Context, m mineGetMessage) (dict, error) {
	found, err := a.env.Mine.Get(ctx, m.Target, m.Names)
	return dict{found}, err
}

func (a *agentSide) sendEvent(ctx context.Context, m eventMessage) (nothing, error) {
	return nothing{}, a.env.Events.Send(ctx, m.Tag, m.Data.V)
}

func (a *agentSide) fireLocally(ctx context.Context, m eventMessage) (nothing, error) {
	fields, _ := m.Data.V.(*value.Dict)
	return nothing{}, a.env.FireLocally(ctx, m.Tag, fields.Copy())
}

func (a *agentSide) passToReturners(_ context.Context, m returnerMessage) (nothing, error) {
	return nothing{}, a.env.Returners.Pass(m.Returners, m.Function, m.Answer.V)
}

func (a *agentSide) sync(ctx context.Context, request function.SyncRequest) (function.Synced, error) {
	return a.env.Extensions.Sync(a.call(ctx), request)
}

func (a *agentSide) reload(context.Context, nothing) (nothing, error) {
	a.env.Extensions.Reload()
	return nothing{}, nil
}

func exportVariables(_ context.Context, m exportMessage) (nothing, error) {
	var failures []error
	for name, text := range m.Set {
		failures = append(failures, os.Setenv(name, text))
	}
	for _, name := range m.Unset {
		failures = append(failures, os.Unsetenv(name))
	}
	return nothing{}, errors.Join(failures...)
}

func (a *agentSide) runFunction(ctx context.Context, m callMessage) (agentCallAnswer, error) {
	// The worker has looked for a site's own function already, which may be the very one that asks.
	f, err := a.env.Functions.With(nil).Lookup(m.Function)
	if err != nil {
		return agentCallAnswer{}, err
	}
	if f.Where != function.OnlyInAgent {
		return agentCallAnswer{}, fmt.Errorf("the agent does not run %s for a worker", m.Function)
	}

	var warning sync.Mutex
	var warnings []string
	ctx = function.WithWarnings(ctx, func(text string) {
		warning.Lock()
		defer warning.Unlock()
		warnings = append(warnings, text)
	})

	c := a.call(ctx).Derive(m.Settings.overlay())
	c.Direct = m.Direct
	returned, err := c.RunBuiltIn(m.Function, m.arguments(), m.Kwargs.V)
	if err != nil {
		return agentCallAnswer{}, err
	}

	warning.Lock()
	defer warning.Unlock()
	return agentCallAnswer{Value: data{returned}, Retcode: c.Retcode, Warnings: warnings}, nil
}

func (a *agentSide) deviceSettings(context.Context, nothing) (dict, error) {
	return dict{a.env.Device.Settings()}, nil
}

func (a *agentSide) deviceFunctions(ctx context.Context, _ nothing) ([]string, error) {
	return a.env.Device.Functions(a.call(ctx))
}

func (a *agentSide) deviceCall(ctx context.Context, m callMessage) (data, error) {
	c := a.call(ctx).Derive(m.Settings.overlay())
	answer, err := a.env.Device.Call(c, m.Function, m.arguments(), m.Kwargs.V)
	if err != nil {
		return data{}, err
	}
	return data{answer}, nil
}

func (a *agentSide) deviceRun(ctx context.Context, m deviceCommandMessage) (process.Result, error) {
	command := process.Command{
		Args: m.Args, Shell: m.Shell, Script: m.Script, Line: m.Line, Dir: m.Dir, Env: m.Env, ExactEnv: m.ExactEnv,
		Umask: m.Umask, Stdin: m.Stdin, Timeout: m.Timeout, MergeStderr: m.MergeStderr,
	}
	if m.Followed {
		command.Live = a.job.Live
	}
	return a.env.Device.Run(a.call(ctx), function.DeviceCommand{Command: command, PathPrefix: m.PathPrefix})
}

func (a *agentSide) output(text []byte) {
	if a.job.Live != nil {
		_, _ = a.job.Live.Write(text) // whoever follows the job must not fail it
	}
}

func passProgress(to func(step int, data *value.Dict)) func(progressMessage) {
	return func(m progressMessage) {
		if to != nil {
			to(m.Step, m.Data.V)
		}
	}
}

// log writes a worker's record to the agent's log, with the same level and fields.
func (a *agentSide) log(record []byte) {
	decoded, _ := value.DecodeJSON(record) // what is no record is dropped below
	fields, ok := decoded.(*value.Dict)
	if !ok {
		return
	}

	levelName, _ := fields.Delete(value.Str(zerolog.LevelFieldName))
	level, _ := zerolog.ParseLevel(value.Text(levelName)) // NoLevel, if it has none

	event := a.env.Log.WithLevel(level)
	for key, v := range fields.All() {
		encoded, _ := value.EncodeJSON(v, value.JSONStyle{Compact: true}) // it came from JSON
		event = event.RawJSON(value.Text(key), encoded)
	}
	event.Send()
}

// postpone gives the job an action that the worker will perform.
func (a *agentSide) postpone(m actionMessage) {
	action := function.DeferredAction{What: m.What, Restarts: m.Restarts, Delay: m.Delay}
	if m.Number != 0 {
		action.Do = func(ctx context.Context) error { return askPerform.do(ctx, a.link, m.Number) }
	}

	switch {
	case m.Shutdown && a.job.Shutdown != nil:
		a.job.Shutdown(action)
	case !m.Shutdown && a.job.AfterReturn != nil && action.Do != nil:
		a.job.AfterReturn(action)
	}
}
