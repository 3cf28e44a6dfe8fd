// Package record builds a dictionary from a row of a table, such as a tool prints.
package record

import (
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Of pairs the names, which spaces separate, with as many items as there are of both.
func Of[T any](names string, convert func(T) value.Value, items ...T) *value.Dict {
	record := value.NewDict()
	for i, name := range strings.Fields(names) {
		if i < len(items) {
			record.Set(name, convert(items[i]))
		}
	}
	return record
}

// Text converts an item of a record.
func Text(text string) value.Value { return value.Str(text) }

// Count converts an item of a record.
func Count(n uint64) value.Value { return value.Int(n) }

// Real converts an item of a record.
func Real(f float64) value.Value { return value.Float(f) }

// Number converts an item of a record to a whole number, if it spells one.
func Number(text string) value.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	}
	return value.Str(text)
}
