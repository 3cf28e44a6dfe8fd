package state

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

const slotPrefix = "__slot__:"

// slot is a function call that stands in for an argument:
//
//	__slot__:salt:module.function(arg, key=arg).path.in.result ~ appended text
type slot struct {
	function     string
	args         []value.Value
	kwargs       *value.Dict
	path, suffix string
}

// fillSlots returns v with each slot evaluated. Containers change in place.
func fillSlots(c *function.Call, v value.Value) (value.Value, error) {
	var err error
	switch v := v.(type) {
	case value.Str:
		if call, ok := strings.CutPrefix(string(v), slotPrefix); ok {
			return evaluateSlot(c, call)
		}
	case *value.List:
		for i := 0; i < len(v.Items) && err == nil; i++ {
			v.Items[i], err = fillSlots(c, v.Items[i])
		}
	case *value.Dict:
		for key, item := range v.All() {
			item, err = fillSlots(c, item)
			if err != nil {
				return v, err
			}
			err = v.Put(key, item)
		}
	}

	return v, err
}

// evaluateSlot calls a slot's function. source is what follows slotPrefix.
func evaluateSlot(c *function.Call, source string) (value.Value, error) {
	s, err := parseSlot(source)
	if err != nil {
		return value.None, fmt.Errorf("a slot must read __slot__:salt:module.function(arguments), but %w", err)
	}

	answer, err := c.Invoke(s.function, s.args, s.kwargs)
	if err != nil {
		return value.None, fmt.Errorf("the slot that calls %s failed: %w", s.function, err)
	}
	if s.path != "" {
		answer, _ = value.Traverse(answer, s.path, ".")
	}
	if s.suffix == "" {
		return answer, nil
	}

	start, ok := answer.(value.Str)
	if !ok {
		return value.None, fmt.Errorf("the slot that calls %s gave a %s, to which ~ cannot add text",
			s.function, answer.TypeName())
	}
	return start + value.Str(s.suffix), nil
}

func parseSlot(source string) (slot, error) {
	s := slot{kwargs: value.NewDict()}
	source, ok := strings.CutPrefix(source, "salt:")
	if !ok {
		return s, errors.New("'salt:' is missing")
	}

	name, rest, _ := strings.Cut(source, "(")
	s.function = strings.TrimSpace(name)
	for closed := false; !closed; {
		end := argumentEnd(rest)
		if end < 0 {
			return s, errors.New("its brackets or quotes do not match")
		}

		word := strings.TrimSpace(rest[:end])
		closed = rest[end] == ')'
		rest = rest[end+1:]

		// Unlike on a command line, there may be spaces around the equals sign.
		before, given, hasEquals := strings.Cut(word, "=")
		key, _, isName := args.Keyword(strings.TrimSpace(before) + "=")
		if hasEquals && isName {
			s.kwargs.Set(key, unquote(strings.TrimSpace(given)))
		} else if word != "" {
			s.args = append(s.args, unquote(word))
		}
	}

	path, suffix, _ := strings.Cut(rest, "~")
	s.path, s.suffix = strings.TrimPrefix(strings.TrimSpace(path), "."), strings.TrimSpace(suffix)
	return s, nil
}

// argumentEnd returns the offset of the first comma or closing parenthesis
// outside quotes and brackets, or -1.
func argumentEnd(source string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(source); i++ {
		switch b := source[i]; {
		case b == '\\':
			i++
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '"' || b == '\'':
			quote = b
		case depth == 0 && (b == ',' || b == ')'):
			return i
		case b == '(' || b == '[' || b == '{':
			depth++
		case b == ')' || b == ']' || b == '}':
			depth--
		}
	}

	return -1
}

// unquote drops quotes. As in Salt, every argument of a slot is text.
func unquote(word string) value.Str {
	var plain []byte
	var quote byte
	for i := 0; i < len(word); i++ {
		switch b := word[i]; {
		case b == '\\' && i+1 < len(word) && (quote == 0 || word[i+1] == quote || word[i+1] == '\\'):
			i++
			plain = append(plain, word[i])
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		default:
			plain = append(plain, b)
		}
	}

	return value.Str(plain)
}
