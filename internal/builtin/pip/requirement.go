package pip

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Requirement is one thing to install, such as "Django[argon2] >= 4.2, < 5", a URL or a path.
type Requirement struct {
	Text string
	// Name is empty for a URL or a path that does not say what it holds.
	Name string
	// Opaque says that only pip can tell whether it is met.
	Opaque  bool
	clauses [][]string // the whole, the operator and the version
}

var (
	namePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(.*)$`)
	})
	clausePattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(===|[=!~<>]=|[<>])\s*([\w.!+*-]+)\s*$`) })
	versionPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?(\d*))?(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+(.*))?$`)
	})
)

// Canonical returns the spelling by which PEP 503 compares names.
func Canonical(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}

// ParseRequirement reads a requirement, and refuses what pip would take for an option.
func ParseRequirement(text string) (Requirement, error) {
	r := Requirement{Text: strings.TrimSpace(text)}
	if r.Text == "" || r.Text[0] == '-' {
		return r, fmt.Errorf("%q is not a Python package", text)
	}
	if _, egg, found := strings.Cut(r.Text, "#egg="); found {
		r.Name = egg[:strings.IndexAny(egg+"&", "&[=")]
		return r, nil
	}
	parts := namePattern().FindStringSubmatch(r.Text)
	if parts != nil && (strings.HasPrefix(parts[3], "@") || strings.Contains(parts[3], ";")) { // a URL, or a marker
		r.Name, r.Opaque = parts[1], true
		return r, nil
	}
	if r.Opaque = parts == nil || strings.ContainsAny(r.Text, `/\`) || strings.HasSuffix(r.Text, ".whl") || strings.HasSuffix(r.Text, ".tar.gz"); r.Opaque {
		return r, nil
	}
	r.Name = parts[1]
	for clause := range strings.FieldsFuncSeq(strings.Trim(parts[3], "()"), func(r rune) bool { return r == ',' }) {
		parsed := clausePattern().FindStringSubmatch(clause)
		if parsed == nil {
			return r, fmt.Errorf("%q has no valid comparison; an exact version takes ==", text)
		}
		r.clauses = append(r.clauses, parsed)
	}
	return r, nil
}

// Allows reports whether a version meets the requirement.
func (r Requirement) Allows(text string) bool {
	return !slices.ContainsFunc(r.clauses, func(clause []string) bool { return !meets(text, clause[1], clause[2]) })
}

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
	number := func(text string, absent int) int {
		if text == "" {
			return absent
		}
		n, _ := strconv.Atoi(text[strings.LastIndexFunc(text, func(r rune) bool { return r < '0' || r > '9' })+1:]) // no digits mean 0
		return n
	}
	for part := range strings.SplitSeq(parts[2], ".") {
		v.release = append(v.release, number(part, 0))
	}
	kind := cmp.Or(map[string]int{"a": 1, "alpha": 1, "b": 2, "beta": 2, "": 4}[parts[3]], 3)
	if parts[3] == "" && parts[5] == "" && parts[6] != "" {
		kind = 0
	}
	v.epoch, v.local = number(parts[1], 0), parts[7]
	v.stage = [4]int{kind, number(parts[4], 0), number(parts[5], -1), number(parts[6], math.MaxInt)}
	return v, true
}

// head returns the epoch and the first n numbers of the release, padded with zeros.
func (v version) head(n int) []int {
	return slices.Concat([]int{v.epoch}, v.release, make([]int, n))[:n+1]
}

func meets(installed, operator, wanted string) bool {
	prefix, wild := strings.CutSuffix(wanted, ".*")
	have, validHave := parseVersion(installed)
	want, validWant := parseVersion(prefix)
	if operator == "===" || !validHave || !validWant {
		return (installed == wanted) != (operator == "!=")
	}
	agree := func(n int) bool { return slices.Equal(have.head(n), want.head(n)) }
	n := max(len(have.release), len(want.release))
	order := cmp.Or(slices.Compare(have.head(n), want.head(n)), slices.Compare(have.stage[:], want.stage[:]))
	switch operator {
	case "==", "!=":
		return (wild && agree(len(want.release)) || order == 0 && (want.local == "" || want.local == have.local)) == (operator == "==")
	case "~=":
		return order >= 0 && agree(len(want.release)-1)
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	}
	return order >= 0
}
