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

// renderer is the state of one render.
type renderer struct {
	ctx     context.Context
	env     *Environment
	request *Request
	out     output

	// scope and at are where the render is, and chain is how it got there.
	scope *scope
	at    *syntax.Span
	chain []Frame
	stack int

	// templates holds nil for a name that does not exist.
	templates map[string]*template

	stopped  atomic.Bool
	unwatch  func() bool
	timer    *time.Timer
	deadline time.Time

	heap *heapWatch
	// heapGrew says that it is time to check the render's memory.
	heapGrew atomic.Bool
	// callers holds the scopes to which macros and included templates will return.
	callers []*scope
	// unbound estimates the bytes that the statements under way have made, which no variable may reach yet.
	unbound int
}

func newRenderer(ctx context.Context, env *Environment, request *Request) *renderer {
	r := &renderer{ctx: ctx, env: env, request: request, out: output{tracer: request.Tracer}, at: &syntax.Span{Line: 1}}
	r.scope = &scope{template: &template{name: request.Name}}
	request.TimeLimit = cmp.Or(request.TimeLimit, defaultTimeLimit)
	stop := func() { r.stopped.Store(true) }
	r.stopped.Store(ctx.Err() != nil)
	r.unwatch = context.AfterFunc(ctx, stop)
	r.timer, r.deadline = time.AfterFunc(request.TimeLimit, stop), time.Now().Add(request.TimeLimit)
	r.heap = watchHeap(maxHeld, func() { r.heapGrew.Store(true) })
	return r
}

func (r *renderer) close() {
	r.unwatch()
	r.timer.Stop()
	r.heap.stop()
}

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

// offTheClock runs code from outside without charging the time limit for it.
func (r *renderer) offTheClock(run func()) {
	left := time.Until(r.deadline)
	r.timer.Stop()
	run()
	r.deadline = time.Now().Add(left)
	r.timer.Reset(left)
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

	r.chain, r.callers = r.chain[:len(r.chain)-1], r.callers[:len(r.callers)-1]
	r.scope, r.at = scope, at
}

func (r *renderer) descend() {
	r.Tick()
	if r.stack++; r.stack > maxStack {
		py.Raise("%w: operators, tags and calls may not nest more than %d levels deep in all", ErrLimit, maxStack)
	}
}

// scope holds the variables that a template, loop pass, macro call or block has set.
type scope struct {
	parent *scope
	names  []string
	values []value.Value

	// template holds the code that runs in this scope.
	template   *template
	instance   *instance
	autoescape bool
	// silent drops output, as the top level of a template does once it extends another.
	silent bool
}

func (s *scope) child() *scope {
	return &scope{parent: s, template: s.template, instance: s.instance, autoescape: s.autoescape, silent: s.silent}
}

func (s *scope) set(name string, v value.Value) {
	if i := slices.Index(s.names, name); i >= 0 {
		s.values[i] = v
		return
	}
	s.names, s.values = append(s.names, name), append(s.values, v)
}

func (s *scope) get(name string) value.Value {
	for ; s != nil; s = s.parent {
		if i := slices.Index(s.names, name); i >= 0 {
			return s.values[i]
		}
	}
	return nil
}

// snapshot returns the variables as they are now, for an import with context.
func (s *scope) snapshot() *scope {
	flat := &scope{}
	for ; s != nil; s = s.parent {
		flat.names, flat.values = append(flat.names, s.names...), append(flat.values, s.values...)
	}
	return flat
}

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

func (r *renderer) Variables() *value.Dict {
	all, visible := r.request.Vars.Copy(), r.scope.snapshot()
	for i, name := range slices.Backward(visible.names) {
		all.Set(name, visible.values[i])
	}
	return all
}

func (r *renderer) Context() context.Context    { return r.ctx }
func (r *renderer) Autoescape() bool            { return r.scope.autoescape }
func (r *renderer) Filter(name string) *py.Func { return r.env.filters[name] }
func (r *renderer) Test(name string) *py.Func   { return r.env.tests[name] }

func (r *renderer) Undefined(reason string) value.Value {
	return &py.Undefined{Source: r.at.Source, Reason: reason, Lenient: r.request.Lenient}
}

// invoker is a callable that belongs to the template: a macro, loop or block.
type invoker interface {
	invoke(r *renderer, args []value.Value, kwargs *value.Dict) value.Value
}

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
		r.offTheClock(func() { result = py.Must(callee.Call(r.ctx, args, kwargs)) })
		return result
	}
	return py.Raise("'%s' object is not callable", callee.TypeName())
}

// captured returns what render writes as a value.
func (r *renderer) captured(render func()) value.Value {
	return safeIfEscaping(r, r.out.capture(render))
}

func safeIfEscaping(host py.Host, text string) value.Value {
	if host.Autoescape() {
		return py.Markup(text)
	}
	return value.Str(text)
}

func unknownNode(node any) value.Value { return py.Raise("%w: unknown node %T", errInternal, node) }
