package pkgmgr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/internal/lang/glob"
)

// Latest is the version that stands for the newest that is available.
const Latest = "latest"

// Wanted is a package that someone asks for.
type Wanted struct {
	Name string
	// Version is empty, Latest, or conditions with commas between them: 1.2-3, 1.2*, >=1.2,<2.
	Version string
	// File is the path of a package file, if it does not come from a repository; see [Manager.Inspect].
	File string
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

// CheckName refuses what a tool would take for something other than a package:
// an option, a file, a search pattern, or the order to do the opposite.
func CheckName(name string) error {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	hasSign := name != "" && strings.ContainsAny(name[:1], "-+!~?./@") || strings.HasSuffix(name, "-")
	if name == "" || hasSign || strings.ContainsFunc(name, isBlank) {
		return fmt.Errorf("%q is not the name of a package", name)
	}
	return nil
}

// condition is one comparison, such as >=1.2.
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

func (c condition) allows(version string, order Order, ignoreEpoch *bool) bool {
	wanted, isRange := c.version, strings.ContainsAny(c.operator, "<>")
	ignore := !isRange && !strings.Contains(wanted, ":")
	if ignoreEpoch != nil {
		ignore = *ignoreEpoch
	}
	if ignore {
		version, wanted = WithoutEpoch(version), WithoutEpoch(wanted)
	}

	// A version that fits a wildcard is equal to it. For == and !=, any other is unequal whatever the order says.
	sign := order(version, wanted)
	if glob.Match(wanted, version) {
		sign = 0
	} else if glob.HasMagic(wanted) && !isRange {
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

// Matcher judges versions by the conditions of a Wanted.
type Matcher struct {
	Order Order
	// IgnoreEpoch is nil to ignore it only for an exact version that names none.
	IgnoreEpoch *bool
}

// Matching returns the versions that meet the conditions of a Wanted. With
// orNewer, a single exact version is met by later ones too.
func (m Matcher) Matching(versions []string, wanted string, orNewer bool) ([]string, error) {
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

	matching := slices.Clone(versions)
	for _, c := range conditions {
		matching = slices.DeleteFunc(matching, func(version string) bool {
			return !c.allows(version, m.Order, m.IgnoreEpoch)
		})
	}
	return matching, nil
}

// Present returns those of the packages that an inventory has. With leftovers, configuration files count too.
// If all installed versions of a package fit, it is returned without a version, and otherwise once for each that fits.
func (m Matcher) Present(inventory *Inventory, packages []Wanted, leftovers bool) ([]Wanted, error) {
	var present []Wanted
	for _, wanted := range packages {
		versions := slices.Concat(inventory.Installed[wanted.Name], inventory.Broken[wanted.Name])
		if leftovers {
			versions = append(versions, inventory.Removed[wanted.Name]...)
		}
		matching, err := m.Matching(versions, wanted.Version, false)
		if err != nil {
			return nil, err
		}

		if len(matching) > 0 && len(matching) == len(versions) {
			present = append(present, Wanted{Name: wanted.Name})
			continue
		}
		for _, version := range matching {
			present = append(present, Wanted{Name: wanted.Name, Version: version})
		}
	}

	return present, nil
}
