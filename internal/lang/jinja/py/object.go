package py

import (
	"context"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// The small interfaces through which a value from elsewhere takes part in a template.
type (
	// Callable answers x(args).
	Callable interface {
		Call(ctx context.Context, args []Value, kwargs *value.Dict) (Value, error)
	}
	// HasAttrs answers x.name.
	HasAttrs interface {
		Attr(name string) (Value, bool)
	}
	// HasItems answers x[key].
	HasItems interface {
		Item(key Value) (Value, bool)
	}
	// Container answers "item in x".
	Container interface{ Contains(item Value) bool }
	// Iterable answers "for item in x". The caller does not change the slice.
	Iterable interface{ Iterate() []Value }
)

var (
	_ Iterable = Range{}
	_ Iterable = View{}
	_ Wrapper  = View{}
)

// Markup is text that autoescape leaves alone.
type Markup string

func (Markup) TypeName() string { return "Markup" }
func (m Markup) String() string { return string(m) }
func (m Markup) Repr() string   { return "Markup(" + value.Repr(value.Str(m)) + ")" }

// Escape returns v as HTML, unless it is Markup already.
func Escape(v Value) Markup {
	if markup, ok := v.(Markup); ok {
		return markup
	}

	// The ampersand goes first, since the others bring in more of it.
	text := Text(v)
	for _, pair := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {`"`, "&#34;"}, {"'", "&#39;"}} {
		text = Replace(text, pair[0], pair[1], -1)
	}
	return Markup(text)
}

// Builder builds text up to maxBytes.
type Builder struct{ text strings.Builder }

// Add appends the pieces, or raises.
func (b *Builder) Add(pieces ...string) {
	for _, piece := range pieces {
		CheckBytes(1, b.text.Len()+len(piece))
		b.text.WriteString(piece)
	}
}

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.text.Len() }

func (b *Builder) String() string { return b.text.String() }

// Str returns the text as a value.
func (b *Builder) Str() Value { return value.Str(b.text.String()) }

// Generator yields its items once. They are worked out when it is made, but a
// fault is raised only on reaching the item that caused it.
type Generator struct {
	items []Value
	fault error
}

// Generate returns a Generator of what produce yields.
func Generate(produce func(yield func(Value))) *Generator {
	g := &Generator{}
	g.fault = Try(func() {
		produce(func(v Value) {
			CheckItems(1, len(g.items)+1)
			g.items = append(g.items, v)
		})
	})
	return g
}

// Yielding returns a Generator of items.
func Yielding(items []Value) *Generator { return &Generator{items: items} }

func (*Generator) TypeName() string { return "generator" }
func (*Generator) Repr() string     { return "<generator object>" }

// Next returns the next item, or nil.
func (g *Generator) Next() Value {
	if len(g.items) == 0 {
		Check(g.fault)
		return nil
	}

	item := g.items[0]
	g.items = g.items[1:]
	return item
}

// Range is what range() returns.
type Range struct{ Start, Stop, Step int }

func (Range) TypeName() string { return "range" }
func (r Range) Truth() bool    { return r.Len() > 0 }

func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// Len returns the number of items.
func (r Range) Len() int {
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		return (r.Stop-r.Start-1)/r.Step + 1
	case r.Step < 0 && r.Start > r.Stop:
		return (r.Start-r.Stop-1)/-r.Step + 1
	}
	return 0
}

// At returns item i.
func (r Range) At(i int) int { return r.Start + i*r.Step }

// Iterate implements [Iterable].
func (r Range) Iterate() []Value {
	items := make([]Value, r.Len())
	for i := range items {
		items[i] = value.Int(r.At(i))
	}
	return items
}

// View is what a dict's keys(), values() and items() return. It follows changes to the dict.
type View struct {
	dict *value.Dict
	of   string // "keys", "values" or "items"
}

func (v View) TypeName() string { return "dict_" + v.of }
func (v View) Truth() bool      { return v.dict.Len() > 0 }
func (v View) Repr() string     { return v.TypeName() + "(" + value.Repr(v.Unwrap()) + ")" }
func (v View) Unwrap() Value    { return value.NewList(v.Iterate()...) }

// Iterate implements [Iterable].
func (v View) Iterate() []Value {
	items := make([]Value, 0, v.dict.Len())
	for key, item := range v.dict.All() {
		switch v.of {
		case "keys":
			item = key
		case "items":
			item = value.Tuple{key, item}
		}
		items = append(items, item)
	}
	return items
}

// Pairs returns a dict's items as tuples.
func Pairs(dict *value.Dict) []Value { return View{dict, "items"}.Iterate() }

// Attr returns Python's attribute of v, which for plain data is a method, or nil.
func Attr(v Value, name string) Value {
	var methods Funcs
	switch v := Defined(v).(type) {
	case value.Str, Markup:
		if name == "format" || name == "format_map" {
			return formatMethod(v, name)
		}
		methods = strMethods()
	case value.Bytes:
		// Beside their own, bytes have the methods of str, except encode.
		methods = bytesMethods()
		if methods[name] == nil && name != "encode" {
			methods = strMethods()
		}
	case *value.Dict:
		methods = dictMethods()
	case *value.List:
		methods = listMethods()
	case value.Tuple, Range:
		methods = sequenceMethods()
	case *value.Set:
		methods = setMethods()
	case value.Bool, value.Int, *value.BigInt, value.Float:
		return numberAttr(v, name)
	case HasAttrs:
		if found, ok := v.Attr(name); ok {
			return found
		}
	}

	if f := methods[name]; f != nil {
		return &Builtin{name, f, v}
	}
	return nil
}

// Dot is Jinja's v.name: the attribute, else the item, else nil.
func Dot(v Value, name string) Value {
	if found := Attr(v, name); found != nil {
		return found
	}
	return Item(v, value.Str(name))
}

// Subscript is Jinja's v[key]: the item, else the attribute, else nil.
func Subscript(v, key Value) Value {
	if found := Item(v, key); found != nil {
		return found
	}
	if name, ok := AsString(key); ok {
		return Attr(v, name)
	}
	return nil
}
