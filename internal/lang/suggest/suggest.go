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

// Slip returns the known name that name is all but certainly meant to be, or "".
// It is stricter than Near: apart from case, dashes and underscores, the two
// start alike and differ by at most one letter, or by two that changed places.
func Slip(name string, known []string) string {
	typed := plain(name)
	for _, candidate := range known {
		if meant := plain(candidate); typed == meant || oneSlipApart(typed, meant) {
			return candidate
		}
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func plain(name string) string { return separators.Replace(strings.ToLower(name)) }

func oneSlipApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	// Among very short names, one letter makes another word.
	if len(a) < 4 || len(a)-len(b) > 1 {
		return false
	}

	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}
	if len(a) > len(b) {
		return i > 0 && a[i+1:] == b[i:]
	}
	swapped := i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
	return swapped || i > 0 && a[i+1:] == b[i+1:]
}
