package function

import (
	"fmt"
	"iter"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Signature lists a function's parameters.
type Signature struct {
	Params []Param
	// Rest and Extra name the parameters that collect further positional and
	// keyword arguments. Each is empty if the function takes none.
	Rest, Extra string
	// ExtraUse says what a built-in function does with further keywords. If it
	// is empty the function has no use for them, and each is reported.
	ExtraUse string
	// RestDoc says what the further positional arguments are.
	RestDoc string
	// SiteOwn marks a site's own code. What that does with further keywords is unknown, so none is reported.
	SiteOwn bool

	// absent holds the parameters that Without took away.
	absent []Param
}

// Param is one named parameter.
type Param struct {
	Name string
	Type Type
	// Doc says what it does, as a phrase without a full stop.
	Doc string
	// Default is nil for a required parameter.
	Default     value.Value
	KeywordOnly bool
	// Unsupported marks what Salt acts on and brine does not.
	Unsupported bool
	// NoEffect, unless empty, is why the argument is accepted and changes no result.
	NoEffect string

	// field is where Shape.Fill puts the argument. It is nil if nothing reads it.
	field []int
}

// Docs yields the name of each argument that has an effect, and what it does.
func (s *Signature) Docs() iter.Seq2[string, string] {
	return func(yield func(name, doc string) bool) {
		for _, param := range s.Params {
			if param.Doc != "" && !yield(param.Name, param.Doc) {
				return
			}
		}
		if s.RestDoc != "" {
			yield("*"+s.Rest, s.RestDoc)
		}
	}
}

// Notes returns sentences for the manual on the arguments that are refused or
// have no effect, and on what becomes of further keywords.
func (s *Signature) Notes() []string {
	var notes, refused []string
	for _, param := range s.Params {
		if param.Unsupported {
			refused = append(refused, param.Name)
		}
		if param.NoEffect != "" {
			notes = append(notes, fmt.Sprintf("`%s` has no effect: %s.", param.Name, param.NoEffect))
		}
	}

	if s.ExtraUse != "" {
		notes = append(notes, "Further keywords "+s.ExtraUse+".")
	}
	if len(refused) > 0 {
		notes = append(notes, "Refuses `"+strings.Join(refused, "`, `")+"`.")
	}
	return notes
}
