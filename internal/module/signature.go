package module

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Signature is the parsed form of Function.Params.
type Signature struct {
	Params []Param
	// Rest and Extra name the parameters that collect further positional and
	// keyword arguments. Each is empty if the function takes none.
	Rest, Extra string
}

// Param is one named parameter.
type Param struct {
	Name string
	Type Type
	// Default is nil for a required parameter.
	Default     value.Value
	KeywordOnly bool
	// Unsupported marks what Salt acts on and brine does not.
	Unsupported bool
}

// ParseSignature reads a parameter list written as in Python:
//
//	cmd, cwd:str=None, shell:str='/bin/sh', !use_vt=False, *args, bg:bool=False, **kwargs
//
// A type after the colon is checked and converted before the function runs;
// see Type. A default is None, True, False, a number, 'text', [] or {}. A
// leading ! marks a parameter of Salt's that brine does not implement: any
// value but its default is refused by name. A bare * starts the keyword-only
// parameters.
func ParseSignature(text string) (*Signature, error) {
	signature := &Signature{}
	keywordOnly := false
	for _, field := range splitParams(text) {
		switch {
		case strings.HasPrefix(field, "**"):
			signature.Extra = field[2:]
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

func splitParams(text string) []string {
	quoted := false
	fields := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '\'')
		return !quoted && (r == ',' || r == ' ' || r == '\t' || r == '\n')
	})
	return fields
}

func parseParam(field string) (Param, error) {
	var param Param
	field, param.Unsupported = strings.CutPrefix(field, "!")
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
