package pkgmgr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/glob"
)

// Latest is the version that stands for the newest on offer.
const Latest = "latest"

// Wanted is a package that someone asks for.
type Wanted struct {
	Name string
	// Version is empty, Latest, or conditions with commas between them: 1.2-3, 1.2*, >=1.2,<2.
	Version string
	// Source is the URL of a package file, if it does not come from a repository.
	Source string
	// Tag is empty, or on apk the tag of the repository to take it from, such as "@edge".
	Tag string
}

// Names returns the packages' names.
func Names(packages []Wanted) []string {
	names := make([]string, len(packages))
	for i, wanted := range packages {
		names[i] = wanted.Name
	}
	return names
}

// checkName refuses what a tool would take for something other than a package:
// an option, a file, a search pattern, or the order to do the opposite.
func checkName(name string) error {
	if name == "" || strings.ContainsAny(name[:1], "-+!~?./@") || strings.HasSuffix(name, "-") ||
		strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return fmt.Errorf("%q is not the name of a package", name)
	}
	return nil
}

type condition struct{ operator, version string }

func parseConditions(text string) ([]condition, error) {
	var conditions []condition
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		version := strings.TrimLeft(part, "<>=!")
		c := condition{part[:len(part)-len(version)], strings.TrimSpace(version)}
		if c.operator == "" || c.operator == "=" {
			c.operator = "=="
		}
		if c.version == "" || !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, c.operator) {
			return nil, fmt.Errorf("%q is not a version, or a comparison with one", text)
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func (c condition) holds(version string, order Order, ignoreEpoch *bool) bool {
	wanted := c.version
	ignore := !strings.ContainsAny(c.operator, "<>") && !strings.Contains(wanted, ":")
	if ignoreEpoch != nil {
		ignore = *ignoreEpoch
	}
	if ignore {
		version, wanted = WithoutEpoch(version), WithoutEpoch(wanted)
	}
	sign := order(version, wanted)
	if glob.Match(wanted, version) {
		sign = 0
	} else if glob.HasMagic(wanted) && !strings.ContainsAny(c.operator, "<>") {
		sign = 1
	}
	switch {
	case c.operator == "!=":
		return sign != 0
	case sign == 0:
		return strings.HasSuffix(c.operator, "=")
	case sign < 0:
		return c.operator[0] == '<'
	}
	return c.operator[0] == '>'
}

// Matching returns the versions that meet the conditions of a Wanted. With
// orNewer, a single exact version is met by later ones too.
func (m *Manager) Matching(versions []string, wanted string, orNewer bool) ([]string, error) {
	if wanted == "" || wanted == Latest {
		return versions, nil
	}
	conditions, err := parseConditions(wanted)
	if err != nil {
		return nil, err
	}
	if orNewer && len(conditions) == 1 && conditions[0].operator == "==" {
		conditions[0].operator = ">="
	}
	return slices.DeleteFunc(slices.Clone(versions), func(version string) bool {
		return slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(version, m.Order(), m.tool.IgnoreEpoch) })
	}), nil
}
