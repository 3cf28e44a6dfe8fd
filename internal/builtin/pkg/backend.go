package pkg

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
)

// backend is what the states work through: the machine's package manager, or a site's own pkg module.
// Its exported methods are those of [pkgmgr.Manager].
type backend interface {
	// kind is empty for a site's own module.
	kind() pkgmgr.Kind
	// inspect returns the package that a source holds. Its Name is empty if the backend cannot tell.
	inspect(source string) (pkgmgr.Wanted, error)
	// install is Manager.Install for packages whose File is still a source.
	install(packages []pkgmgr.Wanted) (*value.Dict, error)

	Package(name string) (pkgmgr.Wanted, error)
	Matching(versions []string, wanted string, orNewer bool) ([]string, error)
	Inventory() (*pkgmgr.Inventory, error)
	Refresh() (value.Value, error)
	RefreshOnce() error
	Newer(packages []pkgmgr.Wanted) (map[string]string, error)
	Removable(packages []pkgmgr.Wanted, purge bool) ([]pkgmgr.Wanted, error)
	Remove(packages []pkgmgr.Wanted, purge bool) (*value.Dict, error)
	Upgrades(names []string) (map[string]string, error)
	Upgrade(names []string) (*value.Dict, error)
	Holds() ([]string, error)
	SetHold(names []string, held bool) error
}

// manager is the machine's package manager, as one call uses it.
type manager struct {
	*pkgmgr.Manager
	call *function.Call
	// saltenv and insecure apply to sources.
	saltenv  string
	insecure bool
}

// openManager returns the package manager with a call's options. Unless it is empty, saltenv replaces the argument.
func openManager(c *function.Call, args withTools, saltenv string) (*manager, error) {
	options, err := optionsOf(args)
	if err != nil {
		return nil, err
	}
	opened, err := newManager(c, options)
	if err != nil {
		return nil, err
	}

	a := args.tools()
	return &manager{Manager: opened, call: c, saltenv: cmp.Or(saltenv, a.Saltenv), insecure: !a.VerifySSL}, nil
}

// withManager returns the handler of a function that needs the package manager.
func withManager[A withTools](run func(*manager, A) (value.Value, error), options ...function.Option) function.Handler {
	return function.With(func(c *function.Call, args A) (value.Value, error) {
		m, err := openManager(c, args, "")
		if err != nil {
			return nil, err
		}
		return run(m, args)
	}, options...)
}

func (m *manager) kind() pkgmgr.Kind { return m.Kind }

func (m *manager) refreshIf(asked bool) error {
	if !asked {
		return nil
	}
	_, err := m.Refresh()
	return err
}

func (m *manager) inspect(source string) (pkgmgr.Wanted, error) {
	wanted, cleanUp, err := m.fetchPackage(source)
	cleanUp()
	return wanted, err
}

func (m *manager) install(packages []pkgmgr.Wanted) (*value.Dict, error) {
	packages = slices.Clone(packages)
	for i, wanted := range packages {
		if wanted.File == "" {
			continue
		}

		fetched, cleanUp, err := m.fetchPackage(wanted.File)
		defer cleanUp()
		if err != nil {
			return nil, err
		}
		packages[i] = fetched
	}

	return m.Install(packages)
}

// fetchPackage gets a package file, which is there until cleanUp is called. cleanUp is never nil.
func (m *manager) fetchPackage(source string) (wanted pkgmgr.Wanted, cleanUp func(), err error) {
	cleanUp = func() {}
	found, err := fetch.Get(m.call, fetch.Request{URL: source, Saltenv: m.saltenv, Insecure: m.insecure})
	if err != nil {
		return wanted, cleanUp, err
	}
	local, err := found.Path()
	if err != nil {
		return wanted, cleanUp, err
	}

	// The tools tell a file from a package's name by its suffix.
	if suffix := m.Kind.FileSuffix(); !strings.HasSuffix(local, suffix) {
		local, err = copyWithSuffix(found, suffix)
		if err != nil {
			return wanted, cleanUp, err
		}
		cleanUp = func() { _ = os.Remove(local) }
	}

	wanted, err = m.Inspect(local)
	if err != nil {
		return wanted, cleanUp, fmt.Errorf("read the package file %s: %w", fetch.Redact(source), err)
	}
	return wanted, cleanUp, nil
}

func copyWithSuffix(found *fetch.File, suffix string) (string, error) {
	content, err := found.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	return fileops.Spool("", suffix, content)
}
