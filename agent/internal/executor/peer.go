package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/brinemesh/brine/internal/lang/value"
)

// op names a request. Each takes a list of values.
type op string

// What the agent asks of the child.
const (
	opRun    op = "run"
	opSignal op = "signal"
	opKill   op = "kill"
)

// What the child asks of the agent.
const (
	opManifest      op = "manifest"
	opContent       op = "content"
	opPillar        op = "pillar"
	opCompilePillar op = "compile pillar"
	opRefreshPillar op = "refresh pillar"
	opSecretsIn     op = "secrets in"
	opRefreshGrains op = "refresh grains"
	opStaticGrains  op = "static grains"
	opSwapGrains    op = "swap static grains"
	opMinePut       op = "put in mine"
	opMineDelete    op = "delete from mine"
	opMineGet       op = "get from mine"
	opEvent         op = "event"
	opOutput        op = "output"
	opProgress      op = "progress"
	opYield         op = "yield"
	opCall          op = "call"
)

// frame is a request, or without an Op the answer to one.
type frame struct {
	ID    uint64 `json:"id"`
	Op    op     `json:"op,omitempty"`
	Data  []byte `json:"data,omitempty"`
	Error string `json:"error,omitempty"`
}

// fields reads a list from the other process, whatever that holds.
type fields []value.Value

func fieldsOf(v value.Value) fields {
	items, _ := value.Sequence(v)
	return items
}

func (f fields) at(i int) value.Value {
	if i >= len(f) {
		return value.None
	}
	return f[i]
}

func field[T value.Value](f fields, i int) T {
	v, _ := f.at(i).(T)
	return v
}

func (f fields) text(i int) string      { return string(field[value.Str](f, i)) }
func (f fields) number(i int) int       { return int(field[value.Int](f, i)) }
func (f fields) bytes(i int) []byte     { return []byte(field[value.Bytes](f, i)) }
func (f fields) dict(i int) *value.Dict { return field[*value.Dict](f, i).Copy() }

var errPeerGone = errors.New("the other side of sudo has gone")

// peer is either end of the pipes. It is safe for concurrent use.
type peer struct {
	// gone is closed once nothing more can be read.
	gone chan struct{}

	writing sync.Mutex
	to      io.Writer

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan frame
}

func newPeer(to io.Writer) *peer {
	return &peer{to: to, gone: make(chan struct{}), waiting: map[uint64]chan frame{}}
}

// serve answers each request in a goroutine of its own, until the input ends or makes no sense.
func (p *peer) serve(from io.Reader, handle func(op, fields) (value.Value, error)) {
	defer close(p.gone)
	for decoder := cbor.NewDecoder(from); ; {
		var in frame
		if decoder.Decode(&in) != nil {
			return
		}
		if in.Op != "" {
			go p.answer(in, handle)
			continue
		}
		p.mu.Lock()
		if asker := p.waiting[in.ID]; asker != nil {
			asker <- in
			delete(p.waiting, in.ID)
		}
		p.mu.Unlock()
	}
}

func (p *peer) answer(request frame, handle func(op, fields) (value.Value, error)) {
	out := frame{ID: request.ID}
	v, err := value.DecodeCBOR(request.Data)
	if err == nil {
		v, err = handle(request.Op, fieldsOf(v))
	}
	if err == nil {
		out.Data, err = value.EncodeCBOR(v)
	}
	if err != nil {
		out.Error = err.Error()
	}
	p.send(out)
}

// send ignores failure, which whoever waits for an answer sees as the end of the input.
func (p *peer) send(out frame) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = cbor.NewEncoder(p.to).Encode(out)
}

func (p *peer) ask(ctx context.Context, what op, args ...value.Value) (value.Value, error) {
	data, err := value.EncodeCBOR(value.NewList(args...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	answered := make(chan frame, 1)
	p.mu.Lock()
	p.lastID++
	request := frame{ID: p.lastID, Op: what, Data: data}
	p.waiting[request.ID] = answered
	p.mu.Unlock()
	go p.send(request) // the other side may not be reading
	var in frame
	select {
	case in = <-answered:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-p.gone:
		if len(answered) == 0 {
			return nil, errPeerGone
		}
		in = <-answered
	}
	if in.Error != "" {
		return nil, errors.New(in.Error)
	}
	return value.DecodeCBOR(in.Data)
}

// tell is ask, for what is of no use to report on.
func (p *peer) tell(what op, args ...value.Value) { _, _ = p.ask(context.Background(), what, args...) }
