package pkgmgr

import (
	"cmp"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// provider is one package manager. The names that it gets have passed CheckName.
type provider interface {
	// databaseFiles returns the files of which one changes with each installation.
	databaseFiles() ([]string, error)
	inventory() (*Inventory, error)
	// normalize drops the machine's own architecture from a name.
	normalize(name string) string
	// refresh fetches the repositories' lists, and returns what pkg.refresh_db does.
	refresh() (value.Value, error)
	// offers returns all that the repositories have. It omits unknown and virtual names.
	offers(names []string) (map[string]Offer, error)
	// candidates returns the versions that the tool itself would choose, given its priorities and pins.
	// It omits unknown and virtual names, and may omit a package that is up to date.
	candidates(packages []Wanted) (map[string]string, error)
	// prefer returns the tool's choice among some of a package's versions, when its candidate is not one of them.
	prefer(name string, offer Offer, among []string) (string, error)
	// upgrades returns the versions that upgrade would install. It may add packages that were not named.
	upgrades(names []string) (map[string]string, error)
	// inspect returns the name and version of a package file.
	inspect(path string) (name, version string, err error)

	install(targets []target) error
	remove(names []string, purge bool) error
	// upgrade upgrades the named packages, or all if there are none.
	upgrade(names []string) error
	holds() ([]string, error)
	setHold(names []string, held bool) error

	// owner returns "" for a path that belongs to no package.
	owner(path string) (string, error)
	files(name string) ([]string, error)
	describe(name string) (*value.Dict, error)
}

// Offer is what the repositories have of one package.
type Offer struct {
	Versions []string
	// priority ranks the versions, where the tool tells. Higher is better.
	priority map[string]int
}

// with returns the offer with one more version.
func (o Offer) with(version string, priority int) Offer {
	if o.priority == nil {
		o.priority = map[string]int{}
	}

	known, listed := o.priority[version]
	if !listed {
		o.Versions = append(o.Versions, version)
	}
	if !listed || priority > known {
		o.priority[version] = priority
	}
	return o
}

// best returns the newest of those versions that have the highest priority.
func (o Offer) best(among []string, order Order) string {
	return slices.MaxFunc(among, func(a, b string) int {
		return cmp.Or(cmp.Compare(o.priority[a], o.priority[b]), order(a, b))
	})
}

// target is one package to install.
type target struct {
	// version is empty to leave the choice to the tool, and file is empty for a package from a repository.
	name, version, file string
	// tag is that of the Wanted.
	tag string
	// newest says that version was not asked for by number.
	newest               bool
	reinstall, downgrade bool
}

// spec returns the word by which a tool knows the target.
func (t target) spec(withVersion func(name, version string) string) string {
	if t.file == "" && t.version != "" {
		return withVersion(t.name, t.version)
	}
	return cmp.Or(t.file, t.name)
}

// equalsSpec returns name=version.
func equalsSpec(name, version string) string { return name + "=" + version }

func anyDowngrade(targets []target) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t.downgrade })
}
