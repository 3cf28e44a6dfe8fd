package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// ChildWord is the one argument with which sudo starts the program.
const ChildWord = "sudo-executor"

// childPatience is how long a child gets to return once killed, and to exit once it has returned.
const childPatience = 4 * time.Second

func (c *Chain) sudo(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) function.Result {
	user := value.Text(c.Env.Opts.At("sudo_user"))
	answer, err := c.askChild(ctx, user, value.Str(fun), value.NewList(args...), kwargs.Copy(),
		value.Str(c.Env.ID), c.Env.Opts, c.Env.Grains.All(), value.Str(c.Job.ID), c.Job.Description.Copy(),
		value.Bool(c.Job.Live != nil), value.Bool(c.Job.Progress != nil), value.Bool(c.Env.Events != nil), value.Bool(c.Job.Yield != nil))
	if err != nil {
		return function.Failure(fun, fmt.Errorf("run it as %s through sudo: %w", user, err))
	}
	return decodeResult(fieldsOf(answer))
}

func encodeResult(result function.Result) value.Value {
	if result.Value == nil {
		result.Value = value.None
	}
	return value.NewList(result.Value, value.Int(result.Retcode), value.Str(result.Outputter), value.Bool(result.Err != nil))
}

func decodeResult(f fields) function.Result {
	result := function.Result{Value: f.at(0), Retcode: f.number(1), Outputter: f.text(2)}
	if value.Truth(f.at(3)) {
		result.Err = errors.New(f.text(0))
	}
	return result
}

func (c *Chain) askChild(ctx context.Context, user string, order ...value.Value) (value.Value, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child, err := process.Open(process.Command{Args: []string{"sudo", "-n", "-u", user, "--", program, ChildWord}, Dir: "/"})
	if err != nil {
		return nil, err
	}
	defer child.Stderr.Close()
	complaint := make(chan []byte, 1)
	go func() {
		said, _ := io.ReadAll(io.LimitReader(child.Stderr, 2048))
		complaint <- said
		_, _ = io.Copy(io.Discard, child.Stderr)
	}()
	link, call := newPeer(child.Stdin), &function.Call{Ctx: ctx, Env: c.Env, Job: c.Job}
	go link.serve(child.Stdout, func(what op, f fields) (value.Value, error) { return serveChild(call, what, f) })
	c.child.Store(link)
	defer c.child.Store(nil)

	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(childPatience, giveUp)
		link.tell(opKill)
	})()
	answer, err := link.ask(waiting, opRun, order...)
	if waiting.Err() != nil {
		child.Kill()
	}
	child.Close(childPatience)
	if errors.Is(err, errPeerGone) {
		select {
		case said := <-complaint:
			err = fmt.Errorf("it ended without a result: %s", bytes.TrimSpace(said))
		case <-time.After(childPatience):
		}
	}
	return answer, err
}

// serveChild answers with what the job could reach if it ran in the agent.
func serveChild(c *function.Call, what op, f fields) (value.Value, error) {
	switch what {
	case opManifest, opContent:
		return serveFiles(c, what, f)
	case opPillar:
		return c.Env.Pillar.Current(c.Ctx)
	case opCompilePillar:
		compiled, err := c.Env.Pillar.Compile(c.Ctx, function.PillarOptions{Saltenv: f.text(0), Pillarenv: f.text(1), Override: f.dict(2)})
		if broken, ok := errors.AsType[*function.PillarError](err); ok {
			return broken.Data(), nil
		}
		return compiled, err
	case opSecretsIn:
		parts := value.NewList()
		for _, part := range secret.In(f.at(0)) {
			parts.Append(value.Bytes(part))
		}
		return parts, nil
	case opRefreshPillar:
		return value.None, c.Env.Pillar.Refresh(c.Ctx)
	case opRefreshGrains, opStaticGrains, opSwapGrains:
		return serveGrains(c, what, f)
	case opMinePut, opMineDelete, opMineGet:
		return serveMine(c, what, f)
	case opEvent:
		if c.Env.Events != nil {
			return value.None, c.Env.Events.Send(c.Ctx, f.text(0), f.at(1))
		}
	case opOutput:
		if c.Job.Live != nil {
			_, err := c.Job.Live.Write(f.bytes(0))
			return value.None, err
		}
	case opProgress:
		if c.Job.Progress != nil {
			c.Job.Progress(f.number(0), f.dict(1))
			return value.None, nil
		}
	case opYield:
		if c.Job.Yield != nil {
			c.Job.Yield(f.number(0), f.dict(1))
			return value.None, nil
		}
	case opCall:
		if belongsToAgent(f.text(0)) {
			return encodeResult(function.Execute(c.Ctx, c.Env, c.Job, f.text(0), fieldsOf(f.at(1)), f.dict(2))), nil
		}
	}
	return nil, fmt.Errorf("the agent does not serve the request %q", what)
}

func serveFiles(c *function.Call, what op, f fields) (value.Value, error) {
	files, err := c.Files()
	if err != nil {
		return nil, err
	}
	if what == opManifest {
		return value.Bytes(bus.Encode(files.Manifest)), nil
	}
	chunk, err := files.Content(c.Ctx, f.text(0), int64(field[value.Int](f, 1)), f.number(2))
	if errors.Is(err, fileserver.ErrChanged) {
		return value.None, nil
	}
	return value.Bytes(chunk), err
}

var errUnchanged = errors.New("the grains file was left as it is")

// serveGrains lets the child edit the grains file by reading it, and then swapping it if it is still the same.
func serveGrains(c *function.Call, what op, f fields) (value.Value, error) {
	if what == opRefreshGrains {
		err := c.Env.Grains.Refresh(c.Ctx)
		return c.Env.Grains.All(), err
	}
	var found *value.Dict
	err := c.Env.Grains.EditStatic(c.Ctx, func(static *value.Dict) error {
		if what == opStaticGrains || value.Repr(static) != value.Repr(f.dict(0)) {
			found = value.Clone(static)
			return errUnchanged
		}
		static.Clear()
		static.Update(f.dict(1))
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return value.NewList(value.False, found), nil
	}
	return value.NewList(value.True, c.Env.Grains.All()), err
}

func serveMine(c *function.Call, what op, f fields) (value.Value, error) {
	if what == opMineDelete {
		return value.None, c.Env.Mine.Delete(c.Ctx, f.text(0))
	}
	if what == opMineGet {
		target, err := bus.Decode[targeting.Target](f.bytes(0))
		if err != nil {
			return nil, err
		}
		return c.Env.Mine.Get(c.Ctx, target, Texts(f.at(1)))
	}
	entries := map[string]function.MineEntry{}
	for name, pair := range f.dict(0).All() {
		allow, err := bus.Decode[*targeting.Target](fieldsOf(pair).bytes(1))
		if err != nil {
			return nil, err
		}
		entries[value.Text(name)] = function.MineEntry{Data: fieldsOf(pair).at(0), Allow: allow}
	}
	return value.None, c.Env.Mine.Put(c.Ctx, entries, value.Truth(f.at(1)))
}
