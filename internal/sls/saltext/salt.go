package saltext

import (
	"context"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Functions are the execution functions that a template may call.
type Functions interface {
	// Has reports whether a function such as "pillar.get" exists.
	Has(name string) bool
	// Call runs one, or fails by name if it does not exist. The arguments are
	// plain values, shared with the template, and kwargs is never nil.
	Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error)
}

// Salt returns the value for the variable salt, which answers salt['a.b'](),
// salt.a.b() and 'a.b' in salt.
func Salt(functions Functions) value.Value { return &saltObject{functions} }

type saltObject struct{ functions Functions }

func (*saltObject) TypeName() string { return "salt" }

func (s *saltObject) Contains(name value.Value) bool { return s.functions.Has(value.Text(name)) }

func (s *saltObject) Item(key value.Value) (value.Value, bool) {
	if name := value.Text(key); strings.Contains(name, ".") {
		return &saltFunction{s.functions, name}, s.functions.Has(name)
	}
	return nil, false
}

func (s *saltObject) Attr(name string) (value.Value, bool) {
	if name != "get" {
		return &saltModule{s, name}, !strings.Contains(name, ".")
	}

	return py.Method(name, "key default?", func(c *py.Call) value.Value {
		if function, ok := s.Item(py.Key(c.Args[0])); ok {
			return function
		}
		return c.Or(1, value.None)
	}), true
}

// saltModule is salt.NAME, on the way to salt.NAME.FUNCTION.
type saltModule struct {
	salt *saltObject
	name string
}

func (*saltModule) TypeName() string { return "module" }

func (m *saltModule) Attr(name string) (value.Value, bool) {
	return m.salt.Item(value.Str(m.name + "." + name))
}

type saltFunction struct {
	functions Functions
	name      string
}

func (*saltFunction) TypeName() string { return "function" }
func (f *saltFunction) Repr() string   { return "<function " + f.name + ">" }

func (f *saltFunction) Call(ctx context.Context, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	args, kwargs = append([]value.Value(nil), args...), kwargs.Copy()

	// Salt lets the default of a lookup be undefined, as long as it is not needed.
	var fallback value.Value
	if strings.HasSuffix(f.name, ".get") && len(args) > 1 && py.IsUndefined(args[1]) {
		fallback, args[1] = args[1], undefinedDefault
	} else if strings.HasSuffix(f.name, ".get") && py.IsUndefined(kwargs.At("default")) {
		fallback = kwargs.At("default")
		kwargs.Set("default", undefinedDefault)
	}

	// Any other undefined argument is an error.
	if _, err := jinja.Plain(value.Tuple{value.Tuple(args), kwargs}); err != nil {
		return nil, err
	}

	result, err := f.functions.Call(ctx, f.name, args, kwargs)
	if fallback != nil && result == undefinedDefault {
		return fallback, err
	}
	return result, err
}

// undefinedDefault stands in for an undefined default while the function runs.
const undefinedDefault = value.Str("\x00undefined")

func globals() py.Funcs {
	return py.Funcs{
		"odict":  py.Def("* **", func(c *py.Call) value.Value { return c.UpdateDict(value.NewOrderedDict()) }),
		"ifelse": py.Def("* **", ifElse),
		"raise":  py.Def("msg", func(c *py.Call) value.Value { return py.Raise("%s", c.Text(0)) }),
		"show_full_context": py.Def("", func(c *py.Call) value.Value {
			context := c.Variables()
			for name, v := range context.All() {
				if _, isSalt := v.(*saltObject); isSalt {
					py.Put(context, name, value.Str(value.Repr(v)))
				}
			}
			return context
		}),
	}
}

func tests() py.Funcs {
	return py.Funcs{
		"list": py.Def("value", isList),
		"match": py.Def("txt rgx ignorecase? multiline?", func(c *py.Call) value.Value {
			return value.Bool(py.Must(pattern(c, 2).Match(c.Str(0))) != nil)
		}),
	}
}

func isList(c *py.Call) value.Value {
	_, ok := c.Args[0].(*value.List)
	return value.Bool(ok)
}

// callSalt runs an execution function on behalf of a filter.
func callSalt(c *py.Call, name string, args []value.Value, kwargs *value.Dict) value.Value {
	var function value.Value
	if salt := c.Variable("salt"); salt != nil {
		function = py.Item(salt, value.Str(name))
	}
	if function == nil {
		c.Fail("needs the function %s, which is not available", name)
	}
	return c.Call(function, args, kwargs)
}

// ifElse takes pairs of a target and a result, and then a default.
func ifElse(c *py.Call) value.Value {
	if len(c.Rest)%2 == 0 {
		c.Fail("needs an odd number of arguments")
	}

	const fallback = "the default of ifelse"
	choices := value.NewDict()
	for i := 0; i+1 < len(c.Rest); i += 2 {
		target := c.Rest[i]

		// True matches every agent, and False none.
		if always, isBool := target.(value.Bool); isBool && bool(always) {
			target = value.Str("*")
		} else if isBool {
			continue
		}
		if py.Lookup(choices, target) == nil {
			py.Put(choices, target, c.Rest[i+1])
		}
	}

	choices.Set(fallback, c.Rest[len(c.Rest)-1])
	return callSalt(c, "match.filter_by", []value.Value{choices}, c.Extra.Copy().Set("default", value.Str(fallback)))
}
