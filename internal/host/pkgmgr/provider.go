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
	// search returns all that the repositories have. It omits unknown and virtual names.
	search(names []string) (map[string]Available, error)
	// candidates returns the versions that the tool itself would choose, given its priorities and pins.
	// It omits unknown and virtual names, and may omit a package that is up to date.
	candidates(packages []Wanted) (map[string]string, error)
	// prefer returns the tool's choice among some of a package's versions, when its candidate is not one of them.
	prefer(name string, available Available, among []string) (string, error)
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

// Available holds the versions that the repositories have of one package.
type Available struct {
	Versions []string
	// priority ranks the versions, where the tool tells. Higher is better.
	priority map[string]int
}

// with adds a version. One that several repositories have keeps its highest priority.
func (a Available) with(version string, priority int) Available {
	if a.priority == nil {
		a.priority = map[string]int{}
	}

	known, listed := a.priority[version]
	if !listed {
		a.Versions = append(a.Versions, version)
	}
	if !listed || priority > known {
		a.priority[version] = priority
	}
	return a
}

// best returns the newest of those versions that have the highest priority.
func (a Available) best(among []string, order Order) string {
	return slices.MaxFunc(among, func(x, y string) int {
		return cmp.Or(cmp.Compare(a.priority[x], a.priority[y]), order(x, y))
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
