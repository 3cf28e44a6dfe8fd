package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// RunChild runs the function that an agent sends, and returns once that agent has closed the input.
// restrict applies the settings that rule modules out.
func RunChild(ctx context.Context, in io.Reader, out io.Writer, restrict func(*function.Env)) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to an agent that has died must not end the child before its commands
	tracker, link := process.NewTracker(), newPeer(out)
	// The end of the input kills a function that still runs, and spares what a finished one has started.
	ctx, kill := context.WithCancelCause(process.WithTracker(ctx, tracker))
	var running sync.Mutex
	link.serve(in, func(what op, f fields) (value.Value, error) {
		switch what {
		case opSignal:
			tracker.Signal(syscall.Signal(f.number(0)))
		case opKill:
			kill(errors.New("the job was killed"))
		case opRun:
			running.Lock()
			defer running.Unlock()
			return runOrder(ctx, link, f, restrict)
		default:
			return nil, fmt.Errorf("the child does not serve the request %q", what)
		}
		return value.None, nil
	})
	kill(errPeerGone)
	running.Lock()
	defer running.Unlock()
	tracker.KillDoomed()
}

// runOrder takes the fields in the order of Chain.sudo.
func runOrder(ctx context.Context, link *peer, f fields, restrict func(*function.Env)) (value.Value, error) {
	id, opts := f.text(3), f.dict(4)
	cache, release, err := ownCache(ctx, id)
	if err != nil {
		return nil, err
	}
	defer release()
	settings, err := config.ExtensionsOf(opts)
	if err != nil {
		return nil, err
	}
	grains := &agentGrains{link: link}
	grains.held.Store(f.dict(5))
	env := &function.Env{
		ID: id, Opts: opts.Set("cachedir", value.Str(cache)), CacheDir: cache, Log: zerolog.Nop(),
		Grains: grains, Pillar: &agentPillar{link: link}, Mine: agentLink{link}, Files: fileserver.NewClient(agentLink{link}, filepath.Join(cache, "content")),
	}
	extensions := extension.New(extension.Options{Settings: &config.Common{Extensions: settings, CacheDir: cache, Opts: opts}, Env: func() *function.Env { return new(*env) }})
	defer extensions.Close()
	env.Extensions, env.Functions = extensions, builtin.Functions().With(forwarding{extensions.Functions(), link})
	restrict(env)
	job := &function.Job{ID: f.text(6), Description: f.dict(7)}
	if value.Truth(f.at(8)) {
		job.Live = agentLink{link}
	}
	if value.Truth(f.at(9)) {
		job.Progress = func(step int, data *value.Dict) { link.tell(opProgress, value.Int(step), data) }
	}
	if value.Truth(f.at(10)) {
		env.Events = agentLink{link}
	}
	if value.Truth(f.at(11)) {
		job.Yield = func(step int, data *value.Dict) { link.tell(opYield, value.Int(step), data) }
	}
	return encodeResult(function.Execute(ctx, env, job, f.text(0), fieldsOf(f.at(1)), f.dict(2))), nil
}

// ownCache is never the agent's cache: neither user may trust what the other has written.
func ownCache(ctx context.Context, id string) (dir string, release func(), err error) {
	if account, err := passwd.Current(ctx); err == nil && filepath.IsAbs(account.Home) {
		if dir := filepath.Join(account.Home, ".cache", "brine", "sudo", bus.Token(id)); os.MkdirAll(dir, 0o700) == nil {
			return dir, func() {}, nil
		}
	}
	dir, err = os.MkdirTemp("", "brine-sudo-")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

// forwarding has the agent run the functions that belong to it.
type forwarding struct {
	function.Custom
	link *peer
}

func (w forwarding) Find(name string, builtIn bool) (*function.Function, error) {
	if !builtIn || !belongsToAgent(name) {
		return w.Custom.Find(name, builtIn)
	}
	signature, err := function.ParseSignature("*args, **kwargs")
	return &function.Function{Name: name, Signature: signature, OldRun: func(c *function.Call) (value.Value, error) {
		answer, err := w.link.ask(c.Ctx, opCall, value.Str(name), value.NewList(c.Rest...), c.Extra)
		if err != nil {
			return nil, err
		}
		result := decodeResult(fieldsOf(answer))
		c.Retcode = result.Retcode
		return result.Value, result.Err
	}}, err
}
