package config

import (
	"fmt"

	"github.com/brinemesh/brine/internal/lang/suggest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Decode fills target, a pointer to a struct that is tagged as the settings
// are, from a map. It refuses any other key. Its errors start with place.
func Decode(place string, keys *value.Dict, target any) error {
	s, fields := &written{values: keys.Copy(), places: map[string]string{}}, fieldsOf(target)
	var known []string
	for _, f := range fields {
		s.places[f.key] = place
		known = append(known, f.key)
	}

	for _, key := range keys.Keys() {
		if _, declared := fieldFor(fields, value.Text(key)); !declared {
			return fmt.Errorf("%s: there is no key '%s'.%s", place, value.Text(key), suggest.Hint(value.Text(key), known))
		}
	}
	return s.assign(fields, value.NewDict())
}
