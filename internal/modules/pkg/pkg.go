// Package pkg works with the system's packages.
package pkg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// Functions is the pkg module.
var Functions = []module.Function{
	{Name: "pkg.version_cmp", Params: "pkg1:str, pkg2:str, ignore_epoch:bool=False, **kwargs", ReadOnly: true, Run: versionCmp,
		Doc: "Return -1, 0 or 1 as one package version is older than, the same as or newer than another.\n\nIt follows rpm's rules on Red Hat and SUSE systems, and dpkg's elsewhere."},
}

func versionCmp(c *module.Call) (value.Value, error) {
	a, b := parseVersion(c.Str("pkg1")), parseVersion(c.Str("pkg2"))
	if c.Bool("ignore_epoch") {
		a.epoch, b.epoch = "", ""
	}
	compare := compareDebian
	if slices.Contains([]string{"RedHat", "Suse"}, value.Text(c.Grains().At("os_family"))) {
		compare = compareRPM
		if a.release == "" || b.release == "" {
			a.release, b.release = "", ""
		}
	}
	return value.Int(cmp.Or(compareNumbers(a.epoch, b.epoch), compare(a.upstream, b.upstream), compare(a.release, b.release))), nil
}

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
