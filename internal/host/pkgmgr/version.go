package pkgmgr

import (
	"cmp"
	"slices"
	"strings"
)

// Order compares two versions, and returns -1, 0 or 1.
type Order func(a, b string) int

// DebianOrder follows dpkg.
func DebianOrder(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	return cmp.Or(compareNumbers(x.epoch, y.epoch), compareDebian(x.upstream, y.upstream), compareDebian(x.release, y.release))
}

// RPMOrder follows rpm. Releases count only if both versions have one.
func RPMOrder(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	if x.release == "" || y.release == "" {
		x.release, y.release = "", ""
	}
	return cmp.Or(compareNumbers(x.epoch, y.epoch), compareRPM(x.upstream, y.upstream), compareRPM(x.release, y.release))
}

// alpineOrder spells apk's suffixes so that rpm's rules put them in apk's order.
func alpineOrder(a, b string) int {
	suffixes := strings.NewReplacer("_alpha", "~a", "_beta", "~b", "_pre", "~c", "_rc", "~d",
		"_cvs", "^a", "_svn", "^b", "_git", "^c", "_hg", "^d", "_p", "^e")
	return RPMOrder(suffixes.Replace(a), suffixes.Replace(b))
}

// WithoutEpoch returns a version without its "1:".
func WithoutEpoch(text string) string { return text[strings.IndexByte(text, ':')+1:] }

// version is [epoch:]upstream[-release].
type version struct{ epoch, upstream, release string }

func parseVersion(text string) version {
	v := version{upstream: text}
	if epoch, rest, found := strings.Cut(text, ":"); found {
		v.epoch, v.upstream = epoch, rest
	}
	if dash := strings.LastIndexByte(v.upstream, '-'); dash >= 0 {
		v.upstream, v.release = v.upstream[:dash], v.upstream[dash+1:]
	}
	return v
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// take cuts the leading characters that fit from *text.
func take(text *string, fits func(rune) bool) string {
	rest := strings.TrimLeftFunc(*text, fits)
	taken := (*text)[:len(*text)-len(rest)]
	*text = rest
	return taken
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareDebian alternates between text and numbers. In text, ~ comes before
// the end, and letters before other characters.
func compareDebian(a, b string) int {
	weights := func(text *string) (all []int) {
		for _, r := range take(text, func(r rune) bool { return !isDigit(r) }) {
			switch {
			case r == '~':
				r = -1
			case !isLetter(r):
				r += 256
			}
			all = append(all, int(r))
		}
		return append(all, 0)
	}
	for a != "" || b != "" {
		if order := cmp.Or(slices.Compare(weights(&a), weights(&b)), compareNumbers(take(&a, isDigit), take(&b, isDigit))); order != 0 {
			return order
		}
	}
	return 0
}

// compareRPM compares runs of letters or digits, and skips what separates them.
func compareRPM(a, b string) int {
	const tilde, end, caret, letters, number = 0, 1, 2, 3, 4
	next := func(text *string) (kind int, run string) {
		take(text, func(r rune) bool { return !isDigit(r) && !isLetter(r) && r != '~' && r != '^' })
		if *text == "" {
			return end, ""
		} else if run = take(text, isDigit); run != "" {
			return number, run
		} else if run = take(text, isLetter); run != "" {
			return letters, run
		}
		if run, *text = (*text)[:1], (*text)[1:]; run == "~" {
			return tilde, ""
		}
		return caret, ""
	}
	for {
		kindA, runA := next(&a)
		kindB, runB := next(&b)
		order := strings.Compare(runA, runB)
		if kindA == number {
			order = compareNumbers(runA, runB)
		}
		if order = cmp.Or(cmp.Compare(kindA, kindB), order); order != 0 || kindA == end {
			return order
		}
	}
}
