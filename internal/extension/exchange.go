package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// maxNesting bounds extensions that call functions that call extensions. Each level is a process.
const maxNesting = 16

type nestingKey struct{}

// exchange is one request to an extension, with all that it asks and tells before it answers.
type exchange struct {
	set  *Set
	call *function.Call
	// file is nil for a Python source.
	file *file
	// state is the state that is being run, or nil.
	state *state.Call
	// session, if not nil, has the subprocess to use in place of the pool's.
	session *session
	// loading is true while the file describes itself.
	loading bool

	retcode int
	steps   int
	// opened counts the streams, and so numbers them.
	opened  int
	streams map[int]stream
}

// session is a subprocess that one user keeps, with all that it remembers, until it fails.
type session struct{ subprocess *subprocess }

// take returns the subprocess if it can serve a call. Otherwise it ends it, and returns nil.
func (s *session) take(program string, generation int) *subprocess {
	kept := s.subprocess
	if kept == nil || kept.program != program || kept.generation != generation || !kept.healthy() {
		s.close()
		return nil
	}

	s.subprocess = nil
	return kept
}

func (s *session) close() {
	if s.subprocess != nil {
		go s.subprocess.retire()
		s.subprocess = nil
	}
}

// reportedError is an extension's own error message, after which its process is still good.
type reportedError struct{ error }

func (r reportedError) Unwrap() error { return r.error }

func (x *exchange) label() string {
	if x.file == nil {
		return "Python"
	}
	return x.file.label()
}

// run returns the answer to a request.
func (x *exchange) run(request *value.Dict) (value.Value, error) {
	depth, _ := x.call.Ctx.Value(nestingKey{}).(int)
	if depth >= maxNesting {
		return nil, fmt.Errorf("extensions call each other more than %d deep", maxNesting)
	}
	scope := scopeOf(x.call)
	ctx, end := context.WithCancel(context.WithValue(x.call.Ctx, nestingKey{}, depth+1))
	defer end()
	x.call = &function.Call{Ctx: ctx, Env: x.call.Env, Job: x.call.Job}
	program := ""
	switch {
	case x.file == nil:
	case x.file.isPython():
		request.Set("kind", value.Str(x.file.kind)).Set("path", value.Str(x.file.path))
	default:
		program = x.file.path
	}
	if x.session != nil {
		scope = 0
	}
	if mask, set := systool.Umask(ctx); set {
		request.Set("umask", value.Int(mask))
	}
	job := x.call.Job
	request.Set("jid", value.Str(job.ID)).Set("user", job.Description.At("user")).Set("scope", value.Int(scope))

	line, err := encodeLine(request)
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	answer, err := x.withSubprocess(program, line)
	if _, own := errors.AsType[reportedError](err); err != nil && !own && !x.loading {
		err = fmt.Errorf("%s: %w", x.label(), err)
	}
	return answer, err
}

var scopes atomic.Int64

type scopeKey struct{}

// scopeOf returns a number that the calls of one job share. Not every job has an id.
func scopeOf(c *function.Call) int64 {
	scope, _ := function.Remember(c, scopeKey{}, func() (int64, error) { return scopes.Add(1), nil })
	return scope
}

// acquire returns the session's subprocess, or an idle one, or else a new one.
func (x *exchange) acquire(program string) (*subprocess, error) {
	var sub *subprocess
	generation := x.set.pool.current()
	if x.session == nil {
		sub, generation = x.set.pool.take(program, x.call)
	} else {
		sub = x.session.take(program, generation)
	}
	if sub != nil {
		sub.forgetErrors()
		return sub, nil
	}

	sub, err := x.set.start(x.call.Ctx, program, x.call.Env.Log)
	if err != nil {
		return nil, err
	}
	sub.generation = generation
	return sub, nil
}

func (x *exchange) withSubprocess(program string, line []byte) (answer value.Value, err error) {
	sub, err := x.acquire(program)
	if err != nil {
		return nil, err
	}

	// A subprocess that was cut off in the middle of an exchange cannot serve another.
	good := false
	defer func() {
		switch {
		case !good:
			sub.kill()
		case x.session != nil:
			x.session.subprocess = sub
		default:
			x.set.pool.put(sub, x.call.Job)
		}
	}()
	defer sub.child.Serve(x.call.Ctx)()
	answer, err = x.converse(sub, line)
	_, own := errors.AsType[reportedError](err)
	good = (err == nil || own) && x.call.Ctx.Err() == nil
	return answer, err
}

func (x *exchange) converse(sub *subprocess, line []byte) (value.Value, error) {
	ctx := x.call.Ctx
	if err := sub.send(ctx, line); err != nil {
		return nil, err
	}

	for {
		message, err := sub.receive(ctx)
		if err != nil {
			return nil, err
		}

		switch kind := text(message, "type"); kind {
		case "return":
			retcode, _ := message.At("retcode").(value.Int)
			x.retcode = int(retcode)
			return message.At("value"), nil
		case "error":
			return nil, errorIn(message)
		case "ask":
			if err := sub.send(ctx, x.answer(message)); err != nil {
				return nil, err
			}
		case "progress":
			x.progress(message.At("value"))
		case "output":
			x.print(text(message, "text"))
		case "log":
			level := logLevel(text(message, "level"))
			x.call.Env.Log.WithLevel(level).Str("extension", x.label()).Msg(text(message, "message"))
		default:
			return nil, fmt.Errorf("it sent a message of the unknown type %.40q", kind)
		}
	}
}

func errorIn(message *value.Dict) error {
	reason := cmp.Or(text(message, "message"), "it failed, and gave no reason")
	if value.Truth(message.At("bad_argument")) {
		return reportedError{&function.ArgumentError{Reason: reason}}
	}
	return reportedError{errors.New(reason)}
}

func logLevel(name string) zerolog.Level {
	switch name {
	case "debug":
		return zerolog.DebugLevel
	case "warning":
		return zerolog.WarnLevel
	case "error":
		return zerolog.ErrorLevel
	}
	return zerolog.InfoLevel
}

func (x *exchange) print(output string) {
	if live := x.call.Job.Live; live != nil {
		_, _ = io.WriteString(live, secret.Text(output)) // whoever follows the job must not fail it
	} else {
		x.call.Env.Log.Debug().Str("extension", x.label()).Str("text", output).Msg("an extension printed")
	}
}

// progress fires Salt's event for one item of a generator.
func (x *exchange) progress(item value.Value) {
	if yield := x.call.Job.Yield; yield != nil {
		yield(x.steps, value.NewDict().Set("return", secret.Value(item)))
		x.steps++
	} else {
		x.print(value.Text(item) + "\n")
	}
}
