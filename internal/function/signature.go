package function

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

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

// ParseSignature reads a parameter list written as in Python:
//
//	cmd, cwd:str=None, shell:str='/bin/sh', !use_vt=False, *args, bg:bool=False, **kwargs
//
// A type after the colon is checked and converted before the function runs;
// see Type. A default is None, True, False, a number, 'text', [] or {}. A bare
// * starts the keyword-only parameters.
//
// The function must read every parameter, but for those with a mark:
//
//	!use_vt=False                   any value but the default is refused by name
//	~cache=None(nothing is cached)  it changes no result, for the reason given
//	**kwargs(go to cmd.run)         the function uses further keywords, as the note says
//	**kwargs                        Salt ignores further keywords; see Call.IgnoreExtra
func ParseSignature(text string) (*Signature, error) {
	signature := &Signature{}
	keywordOnly := false
	for _, field := range splitParams(text) {
		switch {
		case strings.HasPrefix(field, "**"):
			signature.Extra, signature.ExtraUse = cutNote(field[2:])
		case strings.HasPrefix(field, "*"):
			signature.Rest, keywordOnly = field[1:], true
		default:
			param, err := parseParam(field)
			if err != nil {
				return nil, fmt.Errorf("parameter %q: %w", field, err)
			}
			param.KeywordOnly = keywordOnly
			signature.Params = append(signature.Params, param)
		}
	}

	return signature, nil
}

var oldSignatures sync.Map

// ParseOld is ParseSignature with a memory.
func ParseOld(text string) *Signature {
	known, _ := oldSignatures.Load(text)
	signature, ok := known.(*Signature)
	if !ok {
		var err error
		if signature, err = ParseSignature(text); err != nil {
			panic(err)
		}
		oldSignatures.Store(text, signature)
	}
	return signature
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

// splitParams splits at commas and spaces, but not within quotes or a note.
func splitParams(text string) []string {
	quoted, inNote := false, false
	return strings.FieldsFunc(text, func(r rune) bool {
		switch {
		case inNote:
			inNote = r != ')'
			return false
		case r == '\'':
			quoted = !quoted
		case r == '(':
			inNote = !quoted
		}
		return !quoted && (r == ',' || r == ' ' || r == '\t' || r == '\n')
	})
}

// cutNote splits a field from the note in parentheses that may end it.
func cutNote(field string) (rest, note string) {
	start := strings.LastIndexByte(field, '(')
	if start < 0 || !strings.HasSuffix(field, ")") {
		return field, ""
	}
	return field[:start], strings.Join(strings.Fields(field[start+1:len(field)-1]), " ")
}

func parseParam(field string) (Param, error) {
	var param Param
	field, param.Unsupported = strings.CutPrefix(field, "!")
	field, noEffect := strings.CutPrefix(field, "~")
	field, param.NoEffect = cutNote(field)
	if noEffect != (param.NoEffect != "") {
		return param, errors.New("a leading ~ and a reason in parentheses go together")
	}

	field, literal, optional := strings.Cut(field, "=")
	name, typeName, _ := strings.Cut(field, ":")
	param.Name, param.Type = name, Type(typeName)
	if _, known := converters[param.Type]; !known {
		return param, fmt.Errorf("unknown type %q", typeName)
	}
	if !optional {
		return param, nil
	}
	var err error
	param.Default, err = parseLiteral(literal)
	return param, err
}

func parseLiteral(literal string) (value.Value, error) {
	switch literal {
	case "None":
		return value.None, nil
	case "True", "False":
		return value.Bool(literal == "True"), nil
	}

	if len(literal) >= 2 && literal[0] == '\'' {
		return value.Str(literal[1 : len(literal)-1]), nil
	}
	return value.DecodeJSON([]byte(literal))
}
