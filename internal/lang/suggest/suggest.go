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
	// maxNameLength bounds the work, which grows with the product of two names' lengths.
	maxNameLength = 256
)

// Near returns up to three of the known names that are close to name, closest first.
func Near(name string, known []string) []string {
	if len(name) > maxNameLength {
		return nil
	}

	// A longer name may be further off: one edit, and one more for each six letters.
	allowed := min(3, 1+len(name)/6)
	distance := map[string]int{}
	var near []string
	for _, candidate := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if d <= allowed {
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
	typed := normalize(name)
	for _, candidate := range known {
		if meant := normalize(candidate); typed == meant || oneTypoApart(typed, meant) {
			return candidate
		}
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func normalize(name string) string { return separators.Replace(strings.ToLower(name)) }

// oneTypoApart reports whether two different names differ by a swap of neighbours, or by one letter that was added
// or changed. That letter must not be the first: "match" is no typo for "watch".
func oneTypoApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}

	// Among very short names, one letter makes another word.
	if len(a) < 4 || len(a)-len(b) > 1 {
		return false
	}

	// Skip to the first difference.
	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}

	if len(a) > len(b) {
		return i > 0 && a[i+1:] == b[i:]
	}

	swapped := i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
	changed := i > 0 && a[i+1:] == b[i+1:]
	return swapped || changed
}
