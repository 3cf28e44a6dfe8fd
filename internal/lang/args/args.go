// Package args types the words of a command line as Salt does.
package args

import (
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

const (
	digits      = "0123456789"
	jobIDLength = 20
)

// Parse splits words into positional and keyword arguments, and types each.
// The values of the keywords in noParse stay text. kwargs is never nil.
func Parse(words []string, noParse []string) (args []value.Value, kwargs *value.Dict) {
	kwargs = value.NewDict()
	for _, word := range words {
		name, text, isKeyword := Keyword(word)
		switch {
		case !isKeyword:
			args = append(args, ParseValue(word))
		case slices.Contains(noParse, name):
			kwargs.Set(name, value.Str(text))
		default:
			kwargs.Set(name, ParseValue(text))
		}
	}

	return args, kwargs
}

// Keyword splits a word of the form name=text. A comparison (a==b) is not one,
// and nor is a word of several lines, such as a script that sets a variable.
func Keyword(word string) (name, text string, ok bool) {
	name, text, ok = strings.Cut(strings.TrimSuffix(word, "\n"), "=")
	if !ok || !isName(name) || strings.HasPrefix(text, "=") || strings.Contains(text, "\n") {
		return "", "", false
	}
	return name, text, true
}

func isName(name string) bool {
	for i, r := range name {
		starts := unicode.IsLetter(r) || r == '_'
		continues := unicode.IsNumber(r) || r == '.' || r == '-'
		if !starts && (i == 0 || !continues) {
			return false
		}
	}
	return name != ""
}

// ParseValue reads a word as a YAML scalar, or as a list or map in brackets.
// Whatever else it is, or would lose something as YAML, stays text.
func ParseValue(word string) value.Value {
	if word == "None" {
		return value.None
	}
	if staysText(word) {
		return value.Str(word)
	}

	parsed, err := yaml.Load(word)
	if err != nil || !isFaithful(parsed, word) {
		return value.Str(word)
	}
	return parsed
}

// staysText reports whether a word is one that Salt keeps from YAML.
func staysText(word string) bool {
	bare := strings.TrimSpace(word)
	switch {
	case bare == "", bare == "---":
		return true // YAML would read None
	case strings.ContainsAny(word, "\t\r\n"):
		return true // YAML would fold the white space
	case strings.Contains(bare, "_") && strings.Trim(bare, digits+"_") == "":
		return true // YAML would drop the underscores of 1_000
	}

	isJobID := len(word) == jobIDLength && strings.Trim(word, digits) == ""
	return isJobID
}

// isFaithful reports whether parsed is what the writer of word meant. "echo a: b" is a command, and not a map.
func isFaithful(parsed value.Value, word string) bool {
	switch parsed.(type) {
	case value.Bool, value.Int, *value.BigInt, value.Float:
		return true
	case *value.List:
		return word[0] == '['
	case *value.Dict:
		return word[0] == '{'
	case value.Str, value.NoneType:
		// YAML drops a comment, and reads a lone indicator as an empty value.
		swallowed := !value.Truth(parsed) && strings.ContainsAny(word[:1], "|>!&")
		return !swallowed && !strings.Contains(word, "#")
	}

	return false
}

// Split sorts the arguments of a job that a file or a program describes. Text
// of the form name=text is a keyword, as is each entry of a map marked
// __kwarg__; any other text goes through positional. keywords are added last.
func Split(
	given []value.Value, keywords *value.Dict, positional func(string) value.Value,
) (args []value.Value, kwargs *value.Dict) {
	const mark = value.Str("__kwarg__")

	kwargs = value.NewDict()
	for _, arg := range given {
		switch arg := arg.(type) {
		case *value.Dict:
			if arg.At(string(mark)) == value.True {
				kwargs.Update(arg).Delete(mark)
			} else {
				args = append(args, arg)
			}
		case value.Str:
			if name, text, ok := Keyword(string(arg)); ok {
				kwargs.Set(name, ParseValue(text))
			} else {
				args = append(args, positional(string(arg)))
			}
		default:
			args = append(args, arg)
		}
	}

	return args, kwargs.Update(keywords)
}
