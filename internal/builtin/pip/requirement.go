package pip

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Requirement is one thing to install, such as "Django[argon2] >= 4.2, < 5", a URL or a path.
type Requirement struct {
	Text string
	// Name is empty for a URL or a path that does not say what it holds.
	Name string
	// Opaque says that only pip can tell whether it is met.
	Opaque  bool
	clauses []clause
}

// clause is one comparison, such as ">= 4.2".
type clause struct{ operator, version string }

// lazyPattern compiles a pattern on first use, to keep start-up short.
func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// namePattern finds the name, the extras and the rest.
	namePattern   = lazyPattern(`^([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(.*)$`)
	clausePattern = lazyPattern(`^\s*(===|[=!~<>]=|[<>])\s*([\w.!+*-]+)\s*$`)
)

// canonical returns the spelling by which PEP 503 compares names.
func canonical(name string) string {
	isSeparator := func(r rune) bool { return strings.ContainsRune("-_.", r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSeparator), "-")
}

// Requirements reads a list of packages, or a text with commas between them.
func Requirements(v value.Value) ([]Requirement, error) {
	var all []Requirement
	for _, text := range requirementTexts(v) {
		r, err := ParseRequirement(text)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

func requirementTexts(v value.Value) []string {
	items, isList := value.Sequence(v)
	if !isList {
		return rejoin(nonEmpty([]value.Value{v}))
	}

	var texts []string
	for _, item := range items {
		pairs, isDict := item.(*value.Dict)
		if !isDict {
			texts = append(texts, value.Text(item))
		}
		for name, comparison := range pairs.All() {
			texts = append(texts, value.Text(name)+" "+value.Text(comparison))
		}
	}
	return texts
}

// rejoin undoes a split at commas where the comma stood between two comparisons, or between two extras.
func rejoin(parts []string) []string {
	var texts []string
	for _, part := range parts {
		last := len(texts) - 1
		isComparison := strings.ContainsAny(part[:1], "<>=!~")
		inExtras := last >= 0 && strings.Count(texts[last], "[") > strings.Count(texts[last], "]")
		if inExtras || last >= 0 && isComparison {
			texts[last] += "," + part
		} else {
			texts = append(texts, part)
		}
	}
	return texts
}

// ParseRequirement reads a requirement, and refuses what pip would take for an option.
func ParseRequirement(text string) (Requirement, error) {
	r := Requirement{Text: strings.TrimSpace(text)}
	if r.Text == "" || r.Text[0] == '-' {
		return r, fmt.Errorf("%q is not a Python package", text)
	}
	if _, egg, found := strings.Cut(r.Text, "#egg="); found {
		end := strings.IndexAny(egg+"&", "&[=") // the added sign ends a name that stands last
		r.Name = egg[:end]
		return r, nil
	}

	parts := namePattern().FindStringSubmatch(r.Text)
	if parts == nil {
		r.Opaque = true
		return r, nil
	}

	name, rest := parts[1], parts[3]
	if strings.HasPrefix(rest, "@") || strings.Contains(rest, ";") { // a URL, or a marker
		r.Name, r.Opaque = name, true
		return r, nil
	}
	if isFile(r.Text) {
		r.Opaque = true
		return r, nil
	}

	r.Name = name
	for comparison := range strings.FieldsFuncSeq(strings.Trim(rest, "()"), func(r rune) bool { return r == ',' }) {
		parsed := clausePattern().FindStringSubmatch(comparison)
		if parsed == nil {
			return r, fmt.Errorf("%q has no valid comparison; an exact version takes ==", text)
		}
		r.clauses = append(r.clauses, clause{operator: parsed[1], version: parsed[2]})
	}
	return r, nil
}

func isFile(text string) bool {
	return strings.ContainsAny(text, `/\`) || strings.HasSuffix(text, ".whl") || strings.HasSuffix(text, ".tar.gz")
}

// Allows reports whether a version meets the requirement.
func (r Requirement) Allows(text string) bool {
	return !slices.ContainsFunc(r.clauses, func(c clause) bool { return !meets(text, c.operator, c.version) })
}
