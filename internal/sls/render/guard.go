package render

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// ErrInjection is in the chain of the error of a render that a Guard has refused.
var ErrInjection = errors.New("printed text would change the structure of the file")

// Guard refuses a render in which printed text is read as YAML's own syntax.
//
// Only the template has a say in the structure: its text, its constants and what
// its macros make of those. Whatever else it prints must stay within one scalar,
// but for a list or a map, printed whole or serialised, which may keep its own
// shape. It does not matter where such a value came from, as a filter or a
// function may stand between an agent and the print. A Guard serves one render.
type Guard struct {
	holes yaml.Holes
	// outlines holds the texts whose making is known.
	outlines map[string]string
	// foreign texts are never taken for the template's, even if it has the same.
	foreign map[string]bool
}

// NewGuard returns a guard against the text in untrusted. active is as in yaml.Holes.
func NewGuard(untrusted value.Value, active func(key, text string) bool) *Guard {
	g := &Guard{
		holes:    yaml.Holes{Mark: "h" + rand.Text()[:12] + "h", Active: active},
		outlines: map[string]string{},
		foreign:  map[string]bool{},
	}
	g.distrust(untrusted)
	return g
}

// distrust marks every text in v as foreign.
func (g *Guard) distrust(v value.Value) {
	items, _ := value.Sequence(v)
	for _, item := range items {
		g.distrust(item)
	}

	switch v := v.(type) {
	case value.Str:
		g.foreign[string(v)] = true
	case *value.Dict:
		for key, item := range v.All() {
			g.distrust(key)
			g.distrust(item)
		}
	}
}

// isInert reports whether text is a word that means nothing to YAML, wherever it stands.
func isInert(text string) bool {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, ".") {
		return false
	}
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-./", r)
	})
}

// known returns the outline of a text that is harmless, or that the template made.
func (g *Guard) known(text string) (outline string, ok bool) {
	if isInert(text) {
		return text, true
	}
	outline, ok = g.outlines[text]
	return outline, ok && !g.foreign[text]
}

// Printed implements jinja.Tracer.
func (g *Guard) Printed(v value.Value, text string) string {
	if outline, ok := g.known(text); ok {
		return outline
	}
	if _, isText := jinja.AsText(v); isText {
		v = nil
	}
	return g.holes.Add(text, v)
}

// Composed implements jinja.Tracer.
func (g *Guard) Composed(text, outline string) { g.outlines[text] = outline }

// Filtered implements jinja.Tracer.
func (g *Guard) Filtered(use jinja.FilterUse) error {
	input, _ := jinja.AsText(use.Input)
	result, _ := jinja.AsText(use.Result)
	outline, traced := g.known(input)

	switch use.Name {
	case "json", "tojson", "yaml", "python", "pprint":
		if data, err := jinja.Plain(use.Input); err == nil {
			g.outlines[result] = g.holes.Add(result, data)
		}
	case "indent", "trim", "safe", "string":
		if traced && input != "" {
			g.repeat(use, value.Str(outline))
		} else if use.Name == "string" && input == "" {
			g.outlines[result] = g.Printed(use.Input, result)
		}
	case "join":
		items, _ := value.Sequence(use.Input)
		words := value.NewList()
		for _, item := range items {
			words.Append(value.Str(g.Printed(item, value.Text(item))))
		}
		if len(use.Arguments) < 2 { // a second one picks an attribute
			g.repeat(use, words)
		}
	case "load_yaml", "load_json":
		if traced {
			return refusal(g.holes.Check(input, outline))
		}
	}

	return nil
}

// repeat gives a filter's result the outline that the filter makes of its input's.
func (g *Guard) repeat(use jinja.FilterUse, outline value.Value) {
	// An argument that is not the template's own text could put anything into the result.
	for _, argument := range use.Arguments {
		text, _ := jinja.AsText(argument)
		if own, ok := g.known(text); !ok || own != text {
			return
		}
	}

	result, _ := jinja.AsText(use.Result)
	g.outlines[result], _ = jinja.AsText(use.Apply(outline))
}

// refusal makes an ErrInjection of a YAML error.
func refusal(err error) error {
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return fmt.Errorf("%w: %s. Print it with the json filter", ErrInjection, fault.Problem)
	}
	return err
}

// check names the line of the template at which the structure changed.
func (g *Guard) check(rendered *jinja.Result) error {
	err := g.holes.Check(rendered.Text, rendered.Outline)
	if fault, ok := errors.AsType[*yaml.Error](err); ok {
		return fmt.Errorf("%s: %w", rendered.Origin(fault.Line), refusal(err))
	}
	return err
}
