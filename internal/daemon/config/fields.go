package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

// A field is one declared setting.
type field struct {
	key string
	tag reflect.StructTag
	// target points at the struct field.
	target any
}

func fieldsOf(pointer any) []field {
	v := reflect.ValueOf(pointer).Elem()
	declared := declarationsOf(v.Type())

	fields := make([]field, len(declared))
	for i, d := range declared {
		fields[i] = field{d.key, d.tag, v.FieldByIndex(d.index).Addr().Interface()}
	}
	return fields
}

type declaration struct {
	key   string
	tag   reflect.StructTag
	index []int
}

// declarations holds a []declaration by type, since a state run lays many overlays on its Settings.
var declarations sync.Map

func declarationsOf(t reflect.Type) []declaration {
	known, _ := declarations.Load(t)
	if declared, ok := known.([]declaration); ok {
		return declared
	}

	var declared []declaration
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("key"); key != "" {
			declared = append(declared, declaration{key, f.Tag, f.Index})
		}
	}
	declarations.Store(t, declared)
	return declared
}

// clear gives the field the value that stands for no setting.
func (f field) clear() {
	if target, ok := f.target.(*value.Value); ok {
		*target = value.None
		return
	}
	reflect.ValueOf(f.target).Elem().SetZero()
}

func fieldFor(fields []field, key string) (field, bool) {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
		return fields[i], true
	}
	return field{}, false
}

func (f field) takesText() bool {
	switch f.target.(type) {
	case *string, *[]string:
		return true
	}
	return false
}

// assign sets each field, adds the defaults to opts, and reports every bad setting.
func (s *written) assign(fields []field, opts *value.Dict) error {
	var faults []error
	for _, f := range fields {
		v := s.values.At(f.key)
		if text := f.tag.Get("default"); value.IsNone(v) && text != "" {
			var err error
			v, err = yaml.Load(text)
			if err != nil {
				return s.fault(f.key, "has a bad default: %w", err)
			}
			opts.Set(f.key, v)
		}
		if value.IsNone(v) {
			continue
		}

		if n, ok := f.unquoted(v); ok {
			v = n
			opts.Set(f.key, v)
		}
		if wanted, ok := f.set(v); !ok {
			faults = append(faults, s.fault(f.key, "must be %s, but is %s", wanted, f.describe(v)))
		}
	}

	return errors.Join(faults...)
}

// unquoted returns the number in a text such as '30', which tools that write settings often quote,
// if the setting takes a number.
func (f field) unquoted(v value.Value) (n value.Value, ok bool) {
	quoted, isText := v.(value.Str)
	if !isText {
		return nil, false
	}
	switch f.target.(type) {
	case *int, **int, *int64, *float64, *time.Duration:
	default:
		return nil, false
	}

	digits := strings.TrimSpace(string(quoted))
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return value.Int(whole), true
	}
	fraction, err := strconv.ParseFloat(digits, 64)
	return value.Float(fraction), err == nil
}

var units = map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour}

// set stores v if it fits, and says in words what fits.
func (f field) set(v value.Value) (wanted string, ok bool) {
	least, _ := strconv.ParseFloat(f.tag.Get("min"), 64)
	orMore := fmt.Sprintf(", %v or more", least)
	switch target := f.target.(type) {
	case *string:
		*target, ok = text(v)
		if choices := strings.Fields(f.tag.Get("oneof")); len(choices) > 0 {
			*target = strings.ToLower(*target)
			return "one of " + strings.Join(choices, ", "), slices.Contains(choices, *target)
		}
		return "text", ok
	case *[]string:
		*target, ok = texts(v)
		return "text or a list of texts", ok
	case *bool:
		*target = value.Truth(v)
		return "true or false", value.Equal(v, value.Bool(*target))
	case *int:
		if f.tag.Get("as") == "port" {
			port, err := strconv.ParseUint(value.Text(v), 10, 16)
			*target = int(port)
			return "a port number up to 65535", err == nil
		}
		n, ok := v.(value.Int)
		*target = int(n)
		return "a whole number" + orMore, ok && float64(n) >= least
	case **int:
		*target = new(int)
		return field{f.key, f.tag, *target}.set(v)
	case *int64:
		n, ok := v.(value.Int)
		*target = int64(n)
		return "a whole number" + orMore, ok && float64(n) >= least
	case *float64:
		*target, ok = number(v)
		return "a number" + orMore, ok && *target >= least
	case *time.Duration:
		unit := cmp.Or(f.tag.Get("as"), "seconds")
		n, ok := number(v)
		length := n * float64(units[unit])
		if length >= math.MaxInt64 {
			return "less than 292 years", false
		}
		*target = time.Duration(math.Round(length))
		return "a number of " + unit + orMore, ok && n >= least
	case **value.Dict:
		if items, isList := value.Sequence(v); isList && len(items) == 0 {
			v = value.NewDict()
		}
		*target, ok = value.Clone(v).(*value.Dict)
		return "a mapping", ok
	case *value.Value:
		*target = v
		return "", true
	}
	panic(fmt.Sprintf("setting %s is declared with the unsupported type %T", f.key, f.target))
}

func number(v value.Value) (float64, bool) {
	switch v := v.(type) {
	case value.Int:
		return float64(v), true
	case value.Float:
		return float64(v), !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0)
	}
	return 0, false
}

// text accepts a number too, since YAML makes one of a name such as 1234.
func text(v value.Value) (string, bool) {
	switch v.(type) {
	case value.Str, value.Int, *value.BigInt, value.Float:
		return value.Text(v), true
	}
	return "", false
}

func texts(v value.Value) ([]string, bool) {
	if v == value.Str("") {
		return nil, true
	}

	items, isList := value.Sequence(v)
	if !isList {
		items = []value.Value{v}
	}

	var all []string
	for _, item := range items {
		t, ok := text(item)
		if !ok || t == "" {
			return nil, false
		}
		all = append(all, t)
	}
	return all, true
}

// describe says what is wrong with v, without repeating it.
func (f field) describe(v value.Value) string {
	_, isNumber := number(v)
	_, isText := v.(value.Str)
	switch {
	case isText && f.tag.Get("oneof") != "":
		return "another word"
	case isNumber && !f.takesText():
		return value.Repr(v)
	}

	if _, isList := f.target.(*[]string); isList && v.TypeName() == "list" {
		return "a list with an empty item, or one that is not text"
	}
	return describe(v)
}

func describe(v value.Value) string {
	switch v.(type) {
	case value.Str:
		return "text"
	case value.Bool:
		return "a truth value"
	case value.Int, *value.BigInt, value.Float:
		return "a number"
	case *value.Dict:
		return "a mapping"
	}
	return "a " + v.TypeName()
}
