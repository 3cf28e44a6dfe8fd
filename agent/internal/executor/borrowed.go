package executor

import (
	"context"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// This file is the agent as a child sees it.

func (p *peer) askDict(ctx context.Context, what op, args ...value.Value) (*value.Dict, error) {
	answer, err := p.ask(ctx, what, args...)
	return fields{answer}.dict(0), err
}

func (p *peer) do(ctx context.Context, what op, args ...value.Value) error {
	_, err := p.ask(ctx, what, args...)
	return err
}

// agentLink is a fileserver.Source, a module.Mine, a module.Events and a job's live output.
type agentLink struct{ link *peer }

func (a agentLink) Manifest(ctx context.Context, _ string) (*fileserver.Manifest, error) {
	answer, err := a.link.ask(ctx, opManifest)
	if err != nil {
		return nil, err
	}
	return bus.Decode[*fileserver.Manifest](fields{answer}.bytes(0))
}

func (a agentLink) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	answer, err := a.link.ask(ctx, opContent, value.Str(hash), value.Int(offset), value.Int(limit))
	if err == nil && value.IsNone(answer) {
		err = fileserver.ErrChanged
	}
	return fields{answer}.bytes(0), err
}

func (a agentLink) Put(ctx context.Context, entries map[string]function.MineEntry, replace bool) error {
	pairs := value.NewDict()
	for name, entry := range entries {
		pairs.Set(name, value.NewList(entry.Data, value.Bytes(bus.Encode(entry.Allow))))
	}
	return a.link.do(ctx, opMinePut, pairs, value.Bool(replace))
}

func (a agentLink) Delete(ctx context.Context, name string) error {
	return a.link.do(ctx, opMineDelete, value.Str(name))
}

func (a agentLink) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	return a.link.askDict(ctx, opMineGet, value.Bytes(bus.Encode(target)), value.StrList(names))
}

func (a agentLink) Send(ctx context.Context, tag string, data value.Value) error {
	return a.link.do(ctx, opEvent, value.Str(tag), data)
}

func (a agentLink) Write(output []byte) (int, error) {
	return len(output), a.link.do(context.Background(), opOutput, value.Bytes(output))
}

type agentPillar struct {
	link *peer
	held atomic.Pointer[value.Dict]
}

func (p *agentPillar) Current(ctx context.Context) (*value.Dict, error) {
	if held := p.held.Load(); held != nil {
		return held, nil
	}
	current, err := p.fetch(ctx, opPillar)
	if err != nil {
		return nil, err
	}
	p.held.Store(current)
	return current, nil
}

func (p *agentPillar) Compile(ctx context.Context, options function.PillarOptions) (*value.Dict, error) {
	compiled, err := p.fetch(ctx, opCompilePillar, value.Str(options.Saltenv), value.Str(options.Pillarenv), options.Override.Copy())
	if err == nil {
		err = function.CheckPillar(compiled)
	}
	if err != nil {
		return nil, err
	}
	return compiled, nil
}

// fetch also learns which of a pillar's values are secret, since the child masks its own results.
func (p *agentPillar) fetch(ctx context.Context, what op, fields ...value.Value) (*value.Dict, error) {
	pillar, err := p.link.askDict(ctx, what, fields...)
	if err != nil {
		return nil, err
	}

	secrets, err := p.link.ask(ctx, opSecretsIn, pillar)
	if err != nil {
		return nil, err
	}
	secret.NoteValue(ctx, secrets)
	return pillar, nil
}

func (p *agentPillar) Refresh(ctx context.Context) error {
	defer p.held.Store(nil)
	return p.link.do(ctx, opRefreshPillar)
}

type agentGrains struct {
	link *peer
	held atomic.Pointer[value.Dict]
}

func (g *agentGrains) All() *value.Dict { return g.held.Load() }

func (g *agentGrains) Refresh(ctx context.Context) error {
	grains, err := g.link.askDict(ctx, opRefreshGrains)
	if err == nil {
		g.held.Store(grains)
	}
	return err
}

// EditStatic starts again if another job has edited the file meanwhile.
func (g *agentGrains) EditStatic(ctx context.Context, edit func(static *value.Dict) error) error {
	answer, err := g.link.ask(ctx, opStaticGrains)
	for err == nil && !value.Truth(fieldsOf(answer).at(0)) {
		before := fieldsOf(answer).dict(1)
		after := value.Clone(before)
		if err = edit(after); err == nil {
			answer, err = g.link.ask(ctx, opSwapGrains, before, after)
		}
	}
	if err == nil {
		g.held.Store(fieldsOf(answer).dict(1))
	}
	return err
}
