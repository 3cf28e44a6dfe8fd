package pkg

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

func versions(c *function.Call, all []string) value.Value {
	if c.Bool("versions_as_list") {
		return value.StrList(all)
	}
	return value.Str(strings.Join(all, ","))
}

// single returns the only answer alone, and "" if there is none.
func single(answers *value.Dict) value.Value {
	if answers.Len() > 1 {
		return answers
	}
	for _, answer := range answers.All() {
		return answer
	}
	return value.Str("")
}

func listPkgs(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	packages, listed := inventory.Installed, value.NewDict()
	if c.Bool("removed") {
		packages = inventory.Removed
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		listed.Set(name, versions(c, packages[name]))
	}
	return listed, nil
}

// installedLike returns the installed packages that fit a name or a pattern.
func installedLike(m *pkgmgr.Manager, inventory *pkgmgr.Inventory, pattern string) []string {
	if inventory.Installed[pattern] == nil {
		wanted, _ := m.Package(pattern) // what is no name fits nothing
		pattern = wanted.Name
	}
	if _, found := inventory.Installed[pattern]; found {
		return []string{pattern}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inventory.Installed)), func(name string) bool { return !glob.Match(pattern, name) })
}

func version(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	answers, wild := value.NewDict(), false
	for _, arg := range c.Rest {
		name := value.Text(arg)
		if !strings.Contains(name, "*") {
			installed := inventory.Installed[name]
			if installed == nil {
				wanted, _ := m.Package(name) // what is no name is not installed
				installed = inventory.Installed[wanted.Name]
			}
			answers.Set(name, versions(c, installed))
			continue
		}
		wild = true
		for _, name := range installedLike(m, inventory, name) {
			answers.Set(name, versions(c, inventory.Installed[name]))
		}
	}
	if wild {
		return answers, nil
	}
	return single(answers), nil
}

func latestVersion(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	asked, err := named(c, m)
	if err == nil && len(asked) > 0 {
		err = refreshIfAsked(c, m)
	}
	if err != nil {
		return nil, err
	}

	find := m.Newer
	if c.Bool("show_installed") {
		find = m.Candidates
	}
	found, err := find(asked)

	answers := value.NewDict()
	for i, wanted := range asked {
		answers.Set(value.Text(c.Rest[i]), value.Str(found[wanted.Name]))
	}
	return single(answers), err
}

func upgradeAvailable(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	c.Rest = []value.Value{c.Value("name")}
	asked, err := named(c, m)
	if err == nil {
		err = refreshIfAsked(c, m)
	}
	if err != nil {
		return nil, err
	}
	newer, err := m.Newer(asked)
	return value.Bool(newer[asked[0].Name] != ""), err
}

func listRepoPkgs(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	asked, err := named(c, m)
	if err != nil {
		return nil, err
	} else if len(asked) == 0 {
		return nil, function.BadArgument("name at least one package")
	}
	offers, err := m.Offers(pkgmgr.Names(asked))
	listed := value.NewDict()
	for name, offer := range offers {
		listed.Set(name, value.StrList(offer.Versions))
	}
	return listed.Sorted(), err
}

func listUpgrades(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	if err := refreshIfAsked(c, m); err != nil {
		return nil, err
	}
	upgrades, err := m.Upgrades(nil)
	listed := value.NewDict()
	for name, version := range upgrades {
		listed.Set(name, value.Str(version))
	}
	return listed.Sorted(), err
}

func normalizeName(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	wanted, err := m.Package(c.Str("name"))
	return value.Str(wanted.Name), err
}

func owner(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	answers := value.NewDict()
	for _, path := range c.Rest {
		name, err := m.Owner(value.Text(path))
		if err != nil {
			return nil, err
		}
		answers.Set(value.Text(path), value.Str(name))
	}
	return single(answers), nil
}

// eachInstalled visits the packages that *args names, or all. It returns a complaint for each name that fits none.
func eachInstalled(c *function.Call, m *pkgmgr.Manager, visit func(name string) error) (complaints []string, err error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	patterns := c.Rest
	if len(patterns) == 0 {
		patterns = []value.Value{value.Str("*")}
	}
	for _, pattern := range patterns {
		found := installedLike(m, inventory, value.Text(pattern))
		if len(found) == 0 {
			complaints = append(complaints, fmt.Sprintf("package %s is not installed", value.Text(pattern)))
		}
		for _, name := range found {
			if err := visit(name); err != nil {
				return nil, err
			}
		}
	}
	return complaints, nil
}

func fileList(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	var all []string
	complaints, err := eachInstalled(c, m, func(name string) error {
		files, err := m.Files(name)
		all = append(all, files...)
		return err
	})
	slices.Sort(all)
	return value.NewDict().Set("errors", value.StrList(complaints)).Set("files", value.StrList(slices.Compact(all))), err
}

func fileDict(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	packages := value.NewDict()
	complaints, err := eachInstalled(c, m, func(name string) error {
		files, err := m.Files(name)
		packages.Set(name, value.StrList(files))
		return err
	})
	return value.NewDict().Set("errors", value.StrList(complaints)).Set("packages", packages), err
}

func infoInstalled(c *function.Call, m *pkgmgr.Manager) (value.Value, error) {
	packages, chosen := value.NewDict(), commaList(c, "attr")
	complaints, err := eachInstalled(c, m, func(name string) error {
		details, err := m.Describe(name)
		for _, key := range details.Keys() {
			if len(chosen) > 0 && !slices.Contains(chosen, value.Text(key)) {
				details.Delete(key)
			}
		}
		packages.Set(name, details)
		return err
	})
	if err == nil && len(complaints) > 0 && c.Bool("failhard") {
		err = fmt.Errorf("%s", strings.Join(complaints, "; "))
	}
	return packages, err
}
