// Package suggest finds the names that a misspelt one may have meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	maxNameLength  = 256
)

// Near returns up to three of the known names that are close to name, closest first.
func Near(name string, known []string) []string {
	if len(name) > maxNameLength {
		return nil
	}
	allowed := min(3, 1+len(name)/6)
	distance := map[string]int{}
	var near []string
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d <= allowed {
			distance[candidate] = d
			near = append(near, candidate)
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	near = slices.Compact(near)
	return near[:min(len(near), maxSuggestions)]
}

// Hint returns " Did you mean a or b?" to end a message with, or nothing.
func Hint(name string, known []string) string {
	near := Near(name, known)
	if len(near) == 0 {
		return ""
	}
	return " Did you mean " + strings.Join(near, " or ") + "?"
}
