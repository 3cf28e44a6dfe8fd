package jinja

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

// maxStack bounds the evaluator's own recursion, which a long chain of operators also drives.
const maxStack = 50 * maxNesting

// A renderer is the state of one render. It runs on one goroutine: the timer, the context and the heap watch only set
// the flags stopped and heapGrew, which Tick reads.
type renderer struct {
	ctx     context.Context
	env     *Environment
	request *Request
	out     output

	// scope and at are where the render is, and chain is how it got there.
	scope *scope
	at    *syntax.Span
	chain []Frame
	stack int // the depth of the evaluator's recursion, up to maxStack

	// templates holds nil for a name that does not exist.
	templates map[string]*template

	// stopped is set when the context ends or the time limit passes.
	stopped  atomic.Bool
	unwatch  func() bool // stops watching the context
	timer    *time.Timer
	deadline time.Time // when timer will fire

	heap *heapWatch
	// heapGrew says that it is time to check the render's memory.
	heapGrew atomic.Bool
	// callers holds the scopes to which macros and included templates will return.
	callers []*scope
	// unbound estimates the bytes that the statements under way have made, which no variable may reach yet.
	unbound int
}

var _ py.Host = (*renderer)(nil)

// newRenderer starts the render's clock. The caller must close the result.
func newRenderer(ctx context.Context, env *Environment, request *Request) *renderer {
	r := &renderer{
		ctx:     ctx,
		env:     env,
		request: request,
		out:     output{tracer: request.Tracer},
		// A fault may come before any statement has run, and needs a place even so.
		scope: &scope{template: &template{name: request.Name}},
		at:    &syntax.Span{Line: 1},
	}

	// AfterFunc calls stop on another goroutine, which is too late for a context that has already ended.
	stop := func() { r.stopped.Store(true) }
	r.stopped.Store(ctx.Err() != nil)
	r.unwatch = context.AfterFunc(ctx, stop)

	request.TimeLimit = cmp.Or(request.TimeLimit, defaultTimeLimit)
	r.timer = time.AfterFunc(request.TimeLimit, stop)
	r.deadline = time.Now().Add(request.TimeLimit)

	r.heap = watchHeap(maxHeld, func() { r.heapGrew.Store(true) })
	return r
}

func (r *renderer) close() {
	r.unwatch()
	r.timer.Stop()
	r.heap.stop()
}

// Tick implements py.Host. It runs for every node, so it does no more than read two flags unless one is set.
func (r *renderer) Tick() {
	if r.heapGrew.Load() {
		r.heapGrew.Store(false)
		r.checkMemory()
	}

	if !r.stopped.Load() {
		return
	}
	if err := r.ctx.Err(); err != nil {
		py.Raise("the render was stopped: %w", err)
	}
	py.Raise("%w: a template may not run for more than %s", ErrLimit, r.request.TimeLimit)
}

// untimed runs code from outside without charging the time limit for it.
func (r *renderer) untimed(run func()) {
	left := time.Until(r.deadline)
	r.timer.Stop()

	run()

	r.deadline = time.Now().Add(left)
	r.timer.Reset(left)

	// In a loop of such calls, the timer might always be stopped again before it could fire.
	if left <= 0 {
		r.stopped.Store(true)
	}
}

func (r *renderer) position() Position { return Position{r.scope.template.name, r.at.Line} }

// follow runs a macro or another template, and notes the step for errors.
func (r *renderer) follow(action string, run func()) {
	if len(r.chain) >= maxNesting {
		py.Raise("%w: macros, includes and imports may not nest more than %d levels deep", ErrLimit, maxNesting)
	}

	scope, at := r.scope, r.at
	r.chain = append(r.chain, Frame{r.position(), action})
	r.callers = append(r.callers, scope)

	run()

	r.chain = r.chain[:len(r.chain)-1]
	r.callers = r.callers[:len(r.callers)-1]
	r.scope, r.at = scope, at
}

// descend counts one more level of recursion. The caller lowers r.stack when it leaves that level.
func (r *renderer) descend() {
	r.Tick()

	r.stack++
	if r.stack > maxStack {
		py.Raise("%w: operators, tags and calls may not nest more than %d levels deep in all", ErrLimit, maxStack)
	}
}

// Variable implements py.Host.
func (r *renderer) Variable(name string) value.Value {
	if v := r.scope.get(name); v != nil {
		return v
	}
	if v, ok := r.request.Vars.Get(name); ok {
		return v
	}
	if v := r.env.globals[name]; v != nil {
		return v
	}
	if name == "self" {
		return blockSet{r.scope.instance}
	}

	if v, ok := r.fileVars(r.scope.template).Get(name); ok {
		return v
	}
	return nil
}

// Variables implements py.Host.
func (r *renderer) Variables() *value.Dict {
	all, visible := r.request.Vars.Copy(), r.scope.snapshot()

	// The innermost variables come first in a snapshot, and must be set last.
	for i, name := range slices.Backward(visible.names) {
		all.Set(name, visible.values[i])
	}
	return all
}

func (r *renderer) Context() context.Context    { return r.ctx }
func (r *renderer) Autoescape() bool            { return r.scope.autoescape }
func (r *renderer) Filter(name string) *py.Func { return r.env.filters[name] }
func (r *renderer) Test(name string) *py.Func   { return r.env.tests[name] }

// Undefined implements py.Host.
func (r *renderer) Undefined(reason string) value.Value {
	return &py.Undefined{Source: r.at.Source, Reason: reason, Lenient: r.request.Lenient}
}

// invoker is a callable that belongs to the template: a macro, loop or block.
type invoker interface {
	invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value
}

// Call implements py.Host.
func (r *renderer) Call(callee value.Value, args []value.Value, kwargs *value.Dict) value.Value {
	switch callee := py.Defined(callee).(type) {
	case *py.Builtin:
		r.descend()
		result := callee.Invoke(r, args, kwargs)
		r.stack--
		return result
	case invoker:
		return callee.invoke(r, args, kwargs)
	case Callable:
		var result value.Value
		r.untimed(func() { result = py.Must(callee.Call(r.ctx, args, kwargs)) })
		return result
	}

	return py.Raise("'%s' object is not callable", callee.TypeName())
}

// captured returns what render writes as a value.
func (r *renderer) captured(render func()) value.Value {
	return safeIfEscaping(r, r.out.capture(render))
}

// safeIfEscaping returns text that the template itself made, which autoescape must not escape again.
func safeIfEscaping(host py.Host, text string) value.Value {
	if host.Autoescape() {
		return py.Markup(text)
	}
	return value.Str(text)
}

func unknownNode(node any) value.Value { return py.Raise("%w: unknown node %T", errInternal, node) }
