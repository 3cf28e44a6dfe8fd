package pkg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// selection holds the arguments that say which packages are meant. A nil field counts as None.
type selection struct {
	name                   string
	version, pkgs, sources value.Value
}

// packages reads pkgs or sources, or else name and version. The File of a package from sources is its URL.
func (s selection) packages(b backend) ([]pkgmgr.Wanted, error) {
	pkgs, sources := itemsIfAny(cmp.Or(s.pkgs, value.None)), itemsIfAny(cmp.Or(s.sources, value.None))
	if len(pkgs) > 0 && len(sources) > 0 {
		return nil, function.BadArgument("only one of 'pkgs' and 'sources' may be given")
	}

	// An empty list names no package, and a state's name is then only a label.
	_, isList := value.Sequence(s.pkgs)
	if !isList && len(pkgs)+len(sources) == 0 && s.name != "" {
		for name := range strings.SplitSeq(s.name, ",") {
			pkgs = append(pkgs, value.NewDict().Set(strings.TrimSpace(name), cmp.Or(s.version, value.None)))
		}
	}

	var packages []pkgmgr.Wanted
	for _, item := range slices.Concat(pkgs, sources) {
		pairs, err := namesWithDetails(item)
		if err != nil {
			return nil, err
		}

		for name, detail := range pairs.All() {
			wanted, err := readPackage(b, value.Text(name), detail, len(sources) > 0)
			if err != nil {
				return nil, err
			}

			// Of a repeated item, only the last stays.
			packages = slices.DeleteFunc(packages, func(earlier pkgmgr.Wanted) bool { return earlier == wanted })
			packages = append(packages, wanted)
		}
	}
	return packages, nil
}

// required is packages for a function that has nothing to do without them. An empty list passes.
func (s selection) required(b backend, hasName bool) ([]pkgmgr.Wanted, error) {
	if !hasName && value.IsNone(s.pkgs) && value.IsNone(cmp.Or(s.sources, value.None)) {
		return nil, function.BadArgument("a package must be given, as 'name', 'pkgs' or 'sources'")
	}
	return s.packages(b)
}

// upgradeNames returns the names of packages that are to be upgraded, which is to the package manager's candidate.
func (s selection) upgradeNames(b backend) ([]string, error) {
	packages, err := s.packages(b)
	if err != nil {
		return nil, err
	}

	for _, wanted := range packages {
		if wanted.Version != "" && wanted.Version != pkgmgr.Latest {
			return nil, function.BadArgument("an upgrade takes no version, as %s has; install that version instead",
				wanted.Name)
		}
	}
	return pkgmgr.Names(packages), nil
}

// namesWithDetails reads one item of pkgs or sources as names, each with a version, a source or None.
func namesWithDetails(item value.Value) (*value.Dict, error) {
	if pairs, isDict := item.(*value.Dict); isDict {
		return pairs, nil
	}
	if _, isList := value.Sequence(item); isList || value.IsNone(item) {
		return nil, function.BadArgument("each package must be a name, or a name with its version or source")
	}
	return value.NewDict().Set(value.Text(item), value.None), nil
}

func readPackage(b backend, name string, detail value.Value, isSource bool) (pkgmgr.Wanted, error) {
	name, versionInName, _ := strings.Cut(name, "=")
	wanted, err := b.Package(name)
	if err != nil {
		return wanted, err
	}

	text := value.Text(detail)
	if value.IsNone(detail) || detail == value.False {
		text = ""
	}

	if isSource {
		if text == "" {
			return wanted, function.BadArgument(
				"each item of 'sources' must be a name with the URL or path of its file")
		}
		wanted.File = text
		return wanted, nil
	}

	wanted.Version = cmp.Or(text, versionInName)
	_, err = b.Matching(nil, wanted.Version, false) // only to check its form
	return wanted, err
}
