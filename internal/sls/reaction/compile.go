package reaction

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// Kind says where a reaction's function runs.
type Kind string

// The kinds of reaction.
const (
	Local  Kind = "local"  // an execution function, on the agents of a target
	Runner Kind = "runner" // a runner, on a controller
	Wheel  Kind = "wheel"  // a wheel function, on a controller
	Caller Kind = "caller" // an execution function, on the daemon that reacts
)

// Reaction is one job that a file asks for.
type Reaction struct {
	ID   string
	Kind Kind
	// Request has no target unless Kind is Local, and does not say where it runs.
	Request jobs.Request

	order float64
}

// ParseName splits a declaration such as local.state.apply.
func ParseName(name string) (kind Kind, function string, err error) {
	first, function, _ := strings.Cut(name, ".")
	kind = Kind(first)
	if kind == "cmd" { // Salt's older name for local
		kind = Local
	}
	if !slices.Contains([]Kind{Local, Runner, Wheel, Caller}, kind) {
		return "", "", fmt.Errorf("%.60q does not start with local, runner, wheel or caller", name)
	}
	return kind, function, nil
}

// compile turns a rendered file into its reactions, in their order.
func compile(high value.Value) (reactions []Reaction, err error) {
	ids, ok := high.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("it renders to a %s, and not to a mapping of ids to reactions", high.TypeName())
	}

	for id, body := range ids.All() {
		declarations, _ := body.(*value.Dict)
		if name, short := body.(value.Str); short {
			declarations = value.NewDict().Set(string(name), value.None)
		}
		if declarations.Len() == 0 {
			return nil, fmt.Errorf("reaction %s names no function", value.Text(id))
		}

		for name, options := range declarations.All() {
			reaction, err := declare(value.Text(name), options)
			if err != nil {
				return nil, fmt.Errorf("reaction %s: %w", value.Text(id), err)
			}
			reaction.ID = value.Text(id)
			reactions = append(reactions, reaction)
		}
	}

	slices.SortStableFunc(reactions, func(a, b Reaction) int { return cmp.Compare(a.order, b.order) })
	return reactions, nil
}

// declare reads one declaration, such as local.state.apply with its list of options.
func declare(name string, body value.Value) (r Reaction, err error) {
	var fun string
	r.Kind, fun, err = ParseName(name)
	if err != nil {
		return r, err
	}

	items, isList := value.Sequence(body)
	if !isList && !value.IsNone(body) {
		return r, fmt.Errorf("the options of %s must be a list", name)
	}

	options := options{value.NewDict()}
	for _, item := range items {
		if word, isWord := item.(value.Str); isWord && !strings.Contains(fun, ".") {
			// The long form: `local.cmd: [run]`.
			fun = strings.TrimPrefix(fun+"."+string(word), ".")
		} else if option, isDict := item.(*value.Dict); isDict {
			options.Update(option)
		} else {
			return r, fmt.Errorf("each option of %s must be a key with a value", name)
		}
	}

	r.order, err = orderOf(options.take("order"))
	if err != nil {
		return r, err
	}

	r.Request.User = User
	if r.Kind == Local {
		if err := options.publication(&r.Request); err != nil {
			return r, err
		}
	}

	args, kwargs, err := options.arguments(r.Kind)
	if err != nil {
		return r, err
	}

	call := jobs.Call{Function: fun}
	call.Args, call.Kwargs, err = function.EncodeArguments[jobs.Value](args, kwargs)
	if err != nil {
		return r, err
	}

	r.Request.Calls = []jobs.Call{call}
	return r, r.Request.Check()
}

// orderOf puts reactions without an order after the numbered ones, and those that count from the end after both.
func orderOf(order value.Value) (float64, error) {
	const unnumbered, last = 1 << 40, 1 << 41
	switch n, isNumber := order.(value.Int); {
	case value.IsNone(order):
		return unnumbered, nil
	case order == value.Str("first"):
		return math.Inf(-1), nil
	case order == value.Str("last"):
		return last, nil
	case isNumber && n < 0:
		return last + float64(n), nil
	case isNumber:
		return float64(n), nil
	}

	return 0, errors.New("order must be a whole number, first or last")
}
