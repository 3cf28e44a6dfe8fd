package approval

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

// approvedPart returns claimed with each change undone that needs approval, or nil if there is none.
func (a *Approvals) approvedPart(record fleet.Record, claimed *value.Dict) *value.Dict {
	approved := record.ApprovedGrains()
	names := a.unapproved(approved, claimed)
	// The grains of a site's agent are for its site to judge.
	if len(names) == 0 || record.Site != "" && approved == nil {
		return nil
	}

	part, isUnapproved := value.NewDict(), among(names)
	for key, v := range claimed.All() {
		if name := value.Text(key); !isUnapproved(name) {
			part.Set(name, v)
		}
	}
	copyGrains(part, approved, names)
	return part
}

// unapproved returns the sorted names of the grains that differ, and need approval for that.
func (a *Approvals) unapproved(approved, claimed *value.Dict) []string {
	return slices.DeleteFunc(differing(approved, claimed), func(name string) bool {
		trusted := slices.ContainsFunc(a.fleet.Settings.TrustedGrains, func(pattern string) bool {
			return glob.Match(pattern, name)
		})
		// Whatever an agent says, its id is that of its key.
		return trusted || name == "id" || grains.IsPlatformFact(name) && isPlain(claimed.At(name))
	})
}

// differing returns the sorted names of the grains that are not the same in both.
func differing(before, after *value.Dict) []string {
	var names []string
	for key, v := range after.All() {
		if old, existed := before.Get(value.Text(key)); !existed || !same(old, v) {
			names = append(names, value.Text(key))
		}
	}

	for _, key := range before.Keys() {
		if _, exists := after.Lookup(key); !exists {
			names = append(names, value.Text(key))
		}
	}

	slices.Sort(names)
	return slices.Compact(names)
}

// same ignores what a grain loses by being stored as JSON, but not what a target tells apart: True, 1 and 1.0, which
// are equal, and bytes and text, which JSON writes alike.
func same(a, b value.Value) bool {
	isBytes := func(v value.Value) bool {
		_, is := v.(value.Bytes)
		return is
	}
	if containsScalar(a, isBytes) != containsScalar(b, isBytes) {
		return false
	}

	equal := value.Equal(a, b)
	style := value.JSONStyle{Compact: true, Strict: true, SortKeys: equal}
	first, firstErr := value.EncodeJSON(a, style)
	second, secondErr := value.EncodeJSON(b, style)
	if firstErr != nil || secondErr != nil {
		return equal
	}
	return bytes.Equal(first, second)
}

// isPlain reports whether a top file that prints v gets no more from it than a name:
// no further lines or items, and no glob.
func isPlain(v value.Value) bool {
	return !containsScalar(v, func(scalar value.Value) bool {
		return strings.ContainsFunc(value.Text(scalar), func(r rune) bool {
			return !unicode.IsPrint(r) || strings.ContainsRune(`*?[]{},'"\`, r)
		})
	})
}

// containsScalar reports whether any scalar in v, keys included, fits.
func containsScalar(v value.Value, fits func(value.Value) bool) bool {
	if dict, isDict := v.(*value.Dict); isDict {
		for key, item := range dict.All() {
			if containsScalar(key, fits) || containsScalar(item, fits) {
				return true
			}
		}
		return false
	}
	if items, isList := value.Sequence(v); isList {
		return slices.ContainsFunc(items, func(item value.Value) bool { return containsScalar(item, fits) })
	}
	return fits(v)
}

// copyGrains makes the named grains of to what they are in from, which may lack them.
func copyGrains(to, from *value.Dict, names []string) {
	for _, name := range names {
		if v, exists := from.Get(name); exists {
			to.Set(name, v)
		} else {
			to.Delete(value.Str(name))
		}
	}
}

// among returns a test for membership of sorted names.
func among(sorted []string) func(string) bool {
	return func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	}
}
