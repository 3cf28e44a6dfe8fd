package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/suggest"
)

// The causes that an Error may wrap, beside ErrNotFound.
var (
	ErrSyntax    = errors.New("syntax error")
	ErrUndefined = py.ErrUndefined
	ErrLimit     = py.ErrLimit

	errInternal = errors.New("internal error")
)

// Position is a line of a template, counted from 1.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", cmp.Or(p.File, "<template>"), p.Line) }

// Frame is one step on the way to an error.
type Frame struct {
	Position
	// Action is "imported", "included", "extended" or "called".
	Action string
}

// Error is a failure to parse or render.
type Error struct {
	Position
	// Expression is the source text of what failed. A syntax error has none.
	Expression string
	// Chain says how the render reached Position, nearest step first.
	Chain []Frame
	Err   error
}

func (e *Error) Unwrap() error { return e.Err }

// Error returns the place and the cause, and then a line for the expression and for each step of the chain.
func (e *Error) Error() string {
	const shownFrames, shownRunes = 10, 200

	message := e.Err.Error()
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s", e.Position, message)
	// The message about an undefined value starts with the expression already.
	if e.Expression != "" && !strings.HasPrefix(message, e.Expression) {
		fmt.Fprintf(&text, "\n    in: %.*s", shownRunes, strings.Join(strings.Fields(e.Expression), " "))
	}

	// Of a long chain, such as a runaway recursion makes, only the two ends are shown.
	hidden := len(e.Chain) - shownFrames
	for i, frame := range e.Chain {
		if i < shownFrames/2 || i >= hidden+shownFrames/2 {
			fmt.Fprintf(&text, "\n    %s from %s", frame.Action, frame.Position)
		} else if i == shownFrames/2 {
			fmt.Fprintf(&text, "\n    (%d more)", hidden)
		}
	}
	return text.String()
}

// causeOf turns any panic into an error, so that one template cannot end a daemon.
func causeOf(recovered any) error {
	return cmp.Or(py.Caught(recovered), fmt.Errorf("%w: %v", errInternal, recovered))
}

// catch ends a render that raised. Nothing has been unwound, so the renderer
// still says where it was.
func (r *renderer) catch(err *error) {
	recovered := recover()
	if recovered == nil {
		return
	}

	// A template that did not parse brings its own position.
	failure, ok := recovered.(*Error)
	if !ok {
		failure = &Error{Position: r.position(), Expression: r.at.Source, Err: causeOf(recovered)}
	}

	failure.Chain = slices.Clone(r.chain)
	slices.Reverse(failure.Chain)
	*err = failure
}

// parse returns a template's tree once its filters are known to exist. As in Jinja, a filter under an "if" may be
// missing until it is reached, unless checkBranches is set.
func (e *Environment) parse(name, source string, options syntax.Options, checkBranches bool) (*syntax.File, *Error) {
	file, err := e.cache.get(cacheKey{source, options})
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		kind := ErrSyntax
		if fault.TooDeep {
			kind = ErrLimit
		}
		return nil, &Error{Position: Position{name, fault.Line}, Err: fmt.Errorf("%w: %s", kind, fault.Message)}
	}

	for _, use := range file.Filters {
		if use.Conditional && !checkBranches {
			continue
		}
		if _, err := e.function(use); err != nil {
			return nil, &Error{Position: Position{name, use.Line}, Expression: use.Source, Err: err}
		}
	}
	return file, nil
}

// function returns the filter or test that a node names.
func (e *Environment) function(use *syntax.Filter) (*py.Func, error) {
	kind, table := "filter", e.filters
	if use.IsTest {
		kind, table = "test", e.tests
	}
	if f := table[use.Name]; f != nil {
		return f, nil
	}

	hint := suggest.Hint(use.Name, slices.Sorted(maps.Keys(table)))
	return nil, fmt.Errorf("%w: there is no %s named '%s'.%s", ErrSyntax, kind, use.Name, hint)
}
