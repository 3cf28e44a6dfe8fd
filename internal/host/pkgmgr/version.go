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
	return cmp.Or(
		compareNumbers(x.epoch, y.epoch),
		compareDebian(x.upstream, y.upstream),
		compareDebian(x.release, y.release))
}

// RPMOrder follows rpm. Releases count only if both versions have one.
func RPMOrder(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	if x.release == "" || y.release == "" {
		x.release, y.release = "", ""
	}

	return cmp.Or(
		compareNumbers(x.epoch, y.epoch),
		compareRPM(x.upstream, y.upstream),
		compareRPM(x.release, y.release))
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

// cutRun splits text after the leading characters that fit.
func cutRun(text string, fits func(rune) bool) (run, rest string) {
	rest = strings.TrimLeftFunc(text, fits)
	return text[:len(text)-len(rest)], rest
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareDebian alternates between text and numbers.
func compareDebian(a, b string) int {
	notDigit := func(r rune) bool { return !isDigit(r) }
	for a != "" || b != "" {
		var textA, textB, numberA, numberB string
		textA, a = cutRun(a, notDigit)
		textB, b = cutRun(b, notDigit)
		numberA, a = cutRun(a, isDigit)
		numberB, b = cutRun(b, isDigit)

		order := cmp.Or(slices.Compare(debianWeights(textA), debianWeights(textB)), compareNumbers(numberA, numberB))
		if order != 0 {
			return order
		}
	}

	return 0
}

// debianWeights ranks a text's characters and its end: ~ comes before the end, and letters before other characters.
func debianWeights(text string) []int {
	const afterLetters = 256

	var weights []int
	for _, r := range text {
		switch {
		case r == '~':
			r = -1
		case !isLetter(r):
			r += afterLetters
		}
		weights = append(weights, int(r))
	}
	return append(weights, 0)
}

// The kinds of rpm's segments, from the oldest to the newest.
const (
	segmentTilde = iota
	segmentEnd
	segmentCaret
	segmentLetters
	segmentNumber
)

type segment struct {
	kind int
	text string
}

// cutSegment returns the first segment of a version, after any separators.
func cutSegment(text string) (first segment, rest string) {
	_, text = cutRun(text, func(r rune) bool { return !isDigit(r) && !isLetter(r) && r != '~' && r != '^' })
	switch {
	case text == "":
		return segment{kind: segmentEnd}, ""
	case text[0] == '~':
		return segment{kind: segmentTilde}, text[1:]
	case text[0] == '^':
		return segment{kind: segmentCaret}, text[1:]
	case isDigit(rune(text[0])):
		run, rest := cutRun(text, isDigit)
		return segment{segmentNumber, run}, rest
	}

	run, rest := cutRun(text, isLetter)
	return segment{segmentLetters, run}, rest
}

// compareRPM compares segment by segment.
func compareRPM(a, b string) int {
	for {
		var x, y segment
		x, a = cutSegment(a)
		y, b = cutSegment(b)

		compareText := strings.Compare
		if x.kind == segmentNumber {
			compareText = compareNumbers
		}
		order := cmp.Or(cmp.Compare(x.kind, y.kind), compareText(x.text, y.text))
		if order != 0 || x.kind == segmentEnd {
			return order
		}
	}
}
