package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/targeting"
)

// This file holds the parts of a worker's function.Env. Each asks the agent.

type remoteFiles struct{ link *peer }

func (r remoteFiles) Manifest(ctx context.Context, _ string) (*fileserver.Manifest, error) {
	return askManifest.ask(ctx, r.link, nothing{})
}

func (r remoteFiles) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	return askContent.ask(ctx, r.link, contentMessage{Hash: hash, Offset: offset, Limit: limit})
}

// remotePillar keeps the pillar that the job first saw, until the job itself refreshes it.
type remotePillar struct {
	link *peer
	held atomic.Pointer[value.Dict]
}

func (r *remotePillar) Current(ctx context.Context) (*value.Dict, error) {
	if held := r.held.Load(); held != nil {
		return held, nil
	}

	answer, err := askPillar.ask(ctx, r.link, nothing{})
	if err != nil {
		return nil, err
	}
	secret.Note(ctx, answer.Secrets...)

	r.held.Store(answer.Pillar.V)
	return answer.Pillar.V, nil
}

func (r *remotePillar) Compile(ctx context.Context, options function.PillarOptions) (*value.Dict, error) {
	question := compileMessage{Saltenv: options.Saltenv, Pillarenv: options.Pillarenv, Override: dict{options.Override}}
	answer, err := askCompilePillar.ask(ctx, r.link, question)
	if err != nil {
		return nil, err
	}
	secret.Note(ctx, answer.Secrets...)

	if err := function.CheckPillar(answer.Pillar.V); err != nil {
		return nil, err
	}
	return answer.Pillar.V, nil
}

func (r *remotePillar) Refresh(ctx context.Context) error {
	defer r.held.Store(nil)
	return askRefreshPillar.do(ctx, r.link, nothing{})
}

type remoteGrains struct {
	link *peer
	held atomic.Pointer[value.Dict]
}

func (r *remoteGrains) All() *value.Dict { return r.held.Load() }

func (r *remoteGrains) Refresh(ctx context.Context) error {
	grains, err := askRefreshGrains.ask(ctx, r.link, nothing{})
	if grains.V != nil {
		r.held.Store(grains.V)
	}
	return err
}

// EditStatic starts again if another job has edited the file meanwhile.
func (r *remoteGrains) EditStatic(ctx context.Context, edit func(static *value.Dict) error) error {
	before, err := askStaticGrains.ask(ctx, r.link, nothing{})
	if err != nil {
		return err
	}

	for {
		after := value.Clone(before.V)
		if err := edit(after); err != nil {
			return err
		}

		answer, err := askSwapGrains.ask(ctx, r.link, swapMessage{Before: before, After: dict{after}})
		if answer.Swapped {
			r.held.Store(answer.Grains.V)
		}
		if answer.Swapped || err != nil {
			return err
		}
		before = answer.Grains
	}
}

type remoteMine struct{ link *peer }

func (r remoteMine) Put(ctx context.Context, entries map[string]function.MineEntry, replace bool) error {
	m := minePutMessage{Entries: map[string]mineEntry{}, Replace: replace}
	for name, entry := range entries {
		m.Entries[name] = mineEntry{Data: data{entry.Data}, Allow: entry.Allow}
	}
	return askMinePut.do(ctx, r.link, m)
}

func (r remoteMine) Delete(ctx context.Context, name string) error {
	return askMineDelete.do(ctx, r.link, name)
}

func (r remoteMine) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	found, err := askMineGet.ask(ctx, r.link, mineGetMessage{Target: target, Names: names})
	return found.V, err
}

// remoteAgent has the parts that are one method each.
type remoteAgent struct{ link *peer }

// Send implements function.Events.
func (r remoteAgent) Send(ctx context.Context, tag string, fields value.Value) error {
	return askSendEvent.do(ctx, r.link, eventMessage{Tag: tag, Data: data{fields}})
}

// Pass implements function.Returners.
func (r remoteAgent) Pass(returners, name string, answer value.Value) error {
	m := returnerMessage{Returners: returners, Function: name, Answer: data{answer}}
	return askReturners.do(context.Background(), r.link, m)
}

func (r remoteAgent) fireLocally(ctx context.Context, tag string, fields *value.Dict) error {
	return askFireLocally.do(ctx, r.link, eventMessage{Tag: tag, Data: data{fields.Copy()}})
}

func (r remoteAgent) tops(c *function.Call) (*value.Dict, error) {
	tops, err := askTops.ask(c.Ctx, r.link, runSettingsOf(c))
	return tops.V, err
}

func (r remoteAgent) export(ctx context.Context, set map[string]string, unset []string) error {
	return askExport.do(ctx, r.link, exportMessage{Set: set, Unset: unset})
}

// runFunction is a function.Delegate.
func (r remoteAgent) runFunction(
	c *function.Call, name string, args []value.Value, kwargs *value.Dict,
) (value.Value, error) {
	m := newCallMessage(name, args, kwargs)
	m.Direct, m.Settings = c.Direct, runSettingsOf(c)
	answer, err := askAgentCall.ask(c.Ctx, r.link, m)
	if err != nil {
		return nil, err
	}

	for _, warning := range answer.Warnings {
		c.Warn("%s", warning)
	}
	c.Retcode = answer.Retcode
	return answer.Value.V, nil
}

// remoteExtensions runs the site's code in the worker, and keeps the agent's in step with it.
type remoteExtensions struct {
	*extension.Set
	link *peer
	// sharedCache is set if both read the same copies.
	sharedCache bool
	// syncing keeps a sync and the reload that follows it together.
	syncing sync.Mutex
}

func (r *remoteExtensions) Sync(c *function.Call, request function.SyncRequest) (function.Synced, error) {
	r.syncing.Lock()
	defer r.syncing.Unlock()

	synced, err := askSync.ask(c.Ctx, r.link, request)
	if r.sharedCache {
		r.Rescan()
		return synced, err
	}

	own, ownErr := r.Set.Sync(c, request)
	if synced == nil {
		synced = function.Synced{}
	}
	for kind, names := range own {
		if len(synced[kind]) == 0 {
			synced[kind] = names
		}
	}
	if err != nil {
		return synced, err
	}
	return synced, ownErr
}

func (r *remoteExtensions) Reload() {
	r.Set.Reload()
	_ = askReload.do(context.Background(), r.link, nothing{}) // it fails only once the agent has gone
}

// remoteDevice uses the agent's connection to a proxy's device.
type remoteDevice struct{ link *peer }

func (r remoteDevice) Settings() *value.Dict {
	// It fails only once the agent has gone.
	settings, _ := askDeviceSettings.ask(context.Background(), r.link, nothing{})
	return settings.V
}

func (r remoteDevice) Functions(c *function.Call) ([]string, error) {
	return askDeviceFunctions.ask(c.Ctx, r.link, nothing{})
}

func (r remoteDevice) Call(c *function.Call, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	m := newCallMessage(name, args, kwargs)
	m.Settings = runSettingsOf(c)
	answer, err := askDeviceCall.ask(c.Ctx, r.link, m)
	return answer.V, err
}

func (r remoteDevice) Run(c *function.Call, command function.DeviceCommand) (process.Result, error) {
	if command.Account != nil {
		return process.Result{}, errors.New("a command on a device cannot run as another user")
	}

	return askDeviceRun.ask(c.Ctx, r.link, deviceCommandMessage{
		Args: command.Args, Shell: command.Shell, Script: command.Script, Line: command.Line, Dir: command.Dir,
		Env: command.Env, ExactEnv: command.ExactEnv, PathPrefix: command.PathPrefix, Umask: command.Umask,
		Stdin: command.Stdin, Timeout: command.Timeout, MergeStderr: command.MergeStderr, Followed: command.Live != nil,
	})
}

// noteWriter sends each write as a note.
type noteWriter struct {
	link *peer
	as   note[[]byte]
}

// Write does not fail: zerolog would print that, and the job is about to end anyway.
func (w noteWriter) Write(written []byte) (int, error) {
	_ = w.as.tell(w.link, written)
	return len(written), nil
}
