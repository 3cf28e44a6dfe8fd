// Package jinja renders templates as Jinja 3.1 does, with its do and loop
// control extensions and with Python's semantics for values. Package saltext
// adds Salt's tags, filters and variables, and is what most callers want.
//
// # How it is built
//
// Package syntax parses a template into a tree, and package py gives values Python's behaviour. A renderer (render.go)
// walks the tree: exec.go runs statements, and eval.go evaluates expressions. Loops, macros, blocks and the loading
// of other templates have a file each, as do the families of filters.
//
// Inside the package a fault is a panic (see py.Raise), which Render turns into an error. So the renderer restores
// its state without defer: after a fault, that state is what says where the fault was.
//
// # Reuse and concurrency
//
// An Environment holds the filters, tests and globals, and a bounded cache of
// parsed templates keyed by source and syntax. It is safe for concurrent use.
// Everything that belongs to one render comes in a Request. Templates change
// lists and dicts in place, as in Python, so renders that run at the same time
// must not share one in their Vars.
//
// # Objects
//
// A variable may be any value.Value. A type from another package takes part
// through [Callable], and py's HasAttrs, HasItems, Container and Iterable. A
// Callable may be handed the template's own types, such as generators and
// undefined values; [Plain] converts them.
//
// # Errors and limits
//
// Every failure is an *Error, which gives the file, the line, the expression
// and the chain of imports and macro calls. Its own messages never quote data,
// except for the name of a template that cannot be loaded. It wraps the cause:
// ErrSyntax, ErrUndefined, ErrNotFound, ErrLimit, the context's error, or what a
// Callable or Loader returned. No template can panic, overflow the stack or run for ever.
package jinja

import (
	"context"
	"io/fs"
	"maps"
	"time"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// maxNesting bounds the nesting of tags and expressions, and of macro calls and includes.
	maxNesting = syntax.MaxNesting
	// defaultTimeLimit is the TimeLimit of a Request that sets none.
	defaultTimeLimit = time.Minute
)

// Callable answers x(args) for a value from another package. kwargs may be nil.
type Callable = py.Callable

// Loader finds the templates that another includes, imports or extends.
type Loader interface {
	// Load returns the text at a clean, slash-separated path. That is below
	// the root, or absolute if the template wrote it so.
	// If there is none, the error must wrap ErrNotFound, which is fs.ErrNotExist.
	// It is asked for each name at most once in a render.
	Load(ctx context.Context, name string) (string, error)
}

// ErrNotFound is in the chain of an error about a template that does not exist.
var ErrNotFound = fs.ErrNotExist

// Request is one render.
type Request struct {
	// Name is the template's path below the Loader's root. Errors show it, and
	// imports that start with ./ or ../ are relative to it. It may be empty.
	Name   string
	Source string
	// Vars are visible in every file, even one imported without context. The
	// render does not change the dict itself. It may be nil.
	Vars *value.Dict
	// Loader may be nil, and then no other template exists.
	Loader Loader
	Syntax syntax.Options
	// Lenient lets an undefined value act as empty, where it is otherwise an error.
	Lenient    bool
	Autoescape bool
	// TimeLimit bounds the render's own work. Time spent in a Loader or a
	// Callable does not count; the context bounds the whole.
	TimeLimit time.Duration
	// Tracer may be nil.
	Tracer Tracer
}

// Extension adds to what Jinja itself provides, or replaces it.
type Extension struct {
	Filters, Tests, Globals py.Funcs
	// FileVars returns variables that describe a file. In a file imported
	// without context they hide the request's; elsewhere they are the last resort.
	FileVars func(name string) *value.Dict
}

// Environment renders templates.
type Environment struct {
	filters, tests py.Funcs
	globals        map[string]value.Value
	fileVars       func(name string) *value.Dict
	cache          cache
}

// NewEnvironment returns an Environment with Jinja's built-ins and the extension's.
func NewEnvironment(extension Extension) *Environment {
	e := &Environment{
		filters:  textFilters(),
		tests:    tests(),
		globals:  map[string]value.Value{},
		fileVars: extension.FileVars,
	}

	// The extension comes last each time, so that it can replace a built-in.
	for _, filters := range []py.Funcs{htmlFilters(), numberFilters(), sequenceFilters(), extension.Filters} {
		maps.Copy(e.filters, filters)
	}
	maps.Copy(e.tests, extension.Tests)
	for _, functions := range []py.Funcs{globals(), extension.Globals} {
		for name, f := range functions {
			e.globals[name] = &py.Builtin{Name: name, Func: f}
		}
	}
	return e
}

// Render renders a template. Its error is an *Error.
func (e *Environment) Render(ctx context.Context, request Request) (result *Result, err error) {
	r := newRenderer(ctx, e, &request)
	defer r.close()
	defer r.catch(&err)

	t := r.compile(request.Name, request.Source)
	r.run(r.newInstance(t, nil, false))
	return &Result{Text: string(r.out.text), Outline: string(r.out.outline), marks: r.out.marks}, nil
}

// Check parses a template without running it, and returns its tree, which the
// caller must not change. A filter or test that does not exist is an error
// even in a branch that a render might skip. Its error is an *Error.
func (e *Environment) Check(name, source string, options syntax.Options) (*syntax.File, error) {
	file, err := e.parse(name, source, options, true)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Plain returns v with a template's own types replaced by those of package
// value: views, ranges and generators become lists. Lists and dicts keep their
// identity. A strictly undefined value is an error.
func Plain(v value.Value) (plain value.Value, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			plain, err = value.None, causeOf(recovered)
		}
	}()
	return py.Plain(v), nil
}
