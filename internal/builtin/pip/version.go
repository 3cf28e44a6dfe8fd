package pip

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

var versionPattern = lazyPattern(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` + // the epoch and the release
	`(?:[-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?(\d*))?` + // a pre-release's kind and number
	`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?` +
	`([-_.]?dev[-_.]?\d*)?` +
	`(?:\+(.*))?$`) // the local part

// The kinds of version within one release, from the oldest to the newest.
const (
	kindDev = iota
	kindAlpha
	kindBeta
	kindCandidate
	kindFinal
)

// version is a version of PEP 440.
type version struct {
	epoch   int
	release []int
	// stage orders the versions of one release: the kind and number of a pre-release, then post, then dev.
	stage [4]int
	local string
}

func parseVersion(text string) (v version, ok bool) {
	parts := versionPattern().FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return v, false
	}
	epoch, release, pre, preNumber, post, dev := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]

	v.epoch, v.local = finalNumber(epoch, 0), parts[7]
	for part := range strings.SplitSeq(release, ".") {
		v.release = append(v.release, finalNumber(part, 0))
	}

	kind := kindFinal
	switch {
	case pre == "a" || pre == "alpha":
		kind = kindAlpha
	case pre == "b" || pre == "beta":
		kind = kindBeta
	case pre != "":
		kind = kindCandidate
	case post == "" && dev != "":
		kind = kindDev
	}
	v.stage = [4]int{kind, finalNumber(preNumber, 0), finalNumber(post, -1), finalNumber(dev, math.MaxInt)}
	return v, true
}

// finalNumber returns the number that ends a part of a version, or ifAbsent for an empty part.
func finalNumber(part string, ifAbsent int) int {
	if part == "" {
		return ifAbsent
	}

	start := strings.LastIndexFunc(part, func(r rune) bool { return r < '0' || r > '9' }) + 1
	n, _ := strconv.Atoi(part[start:]) // no digits mean 0
	return n
}

// head returns the epoch and the first n numbers of the release, padded with zeros.
func (v version) head(n int) []int {
	return slices.Concat([]int{v.epoch}, v.release, make([]int, n))[:n+1]
}

// meets reports whether a version passes one comparison. Invalid versions are compared as text.
func meets(installed, operator, wanted string) bool {
	prefix, hasWildcard := strings.CutSuffix(wanted, ".*")
	have, validHave := parseVersion(installed)
	want, validWant := parseVersion(prefix)
	if operator == "===" || !validHave || !validWant {
		return (installed == wanted) != (operator == "!=")
	}

	sameHead := func(n int) bool { return slices.Equal(have.head(n), want.head(n)) }
	n := max(len(have.release), len(want.release))
	order := cmp.Or(slices.Compare(have.head(n), want.head(n)), slices.Compare(have.stage[:], want.stage[:]))

	// A local part, such as +ubuntu1, counts only if the comparison has one.
	sameLocal := want.local == "" || want.local == have.local
	equal := hasWildcard && sameHead(len(want.release)) || order == 0 && sameLocal

	switch operator {
	case "==":
		return equal
	case "!=":
		return !equal
	case "~=":
		return order >= 0 && sameHead(len(want.release)-1)
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	}
	return order >= 0
}
