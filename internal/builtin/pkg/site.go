package pkg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// siteModule is the backend for a site's own pkg module or provider. It calls the functions that Salt's states call,
// and a function that the site lacks is the built-in one.
type siteModule struct {
	call *state.Call
	args toolArgs
	// options go to every function that takes them, and advisories only to those that upgrade.
	options, advisories *value.Dict
	// extra holds the state's further keywords, which only the site's own functions get.
	extra *value.Dict
	// refreshDue is true until a function has been told to refresh.
	refreshDue bool
}

func openSiteModule(c *state.Call, args stateArgs) (*siteModule, error) {
	options, err := writtenArguments(c, function.ShapeOf[toolArgs]())
	if err != nil {
		return nil, err
	}
	advisories, err := writtenArguments(c, function.ShapeOf[advisoryArgs]())
	if err != nil {
		return nil, err
	}

	// pkg.list_upgrades and pkg.upgrade have different defaults for this, and must agree.
	advisories.Set("dist_upgrade", value.Bool(args.DistUpgrade))
	options.Set("saltenv", value.Str(c.Saltenv()))
	return &siteModule{call: c, args: args.toolArgs, options: options, advisories: advisories, extra: args.Extra}, nil
}

// writtenArguments returns those of a shape's arguments that the state has, in the form that its author gave them.
func writtenArguments(c *state.Call, shape *function.Shape) (*value.Dict, error) {
	written := value.NewDict()
	for _, param := range shape.Signature().Params {
		v, given := c.Low.Get(param.Name)
		if !given {
			continue
		}
		if strings.Contains(value.Repr(v), "__slot__:") {
			return nil, function.BadArgument("a slot in '%s' cannot be passed to a site's own pkg module", param.Name)
		}
		written.Set(param.Name, value.Clone(v))
	}
	return written, nil
}

// IsReplaced reports whether a site's own code stands in for a built-in function.
func IsReplaced(c *function.Call, name string) bool {
	inUse, _ := c.Env.Functions.Lookup(name)
	builtIn, _ := c.Env.Functions.With(nil).Lookup(name)
	return inUse != builtIn
}

func (s *siteModule) owns(name string) bool { return IsReplaced(&s.call.Call, name) }

// invoke calls a function with the state's options, which kwargs override.
func (s *siteModule) invoke(name string, kwargs *value.Dict, args ...value.Value) (value.Value, error) {
	all := s.options.Copy()
	if s.owns(name) {
		all.Update(s.extra)
	}

	result, err := s.call.Invoke(name, args, all.Update(kwargs))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

// invokeForDict is invoke for a function that must return a dictionary.
func (s *siteModule) invokeForDict(name string, kwargs *value.Dict) (*value.Dict, error) {
	result, err := s.invoke(name, kwargs)
	if err != nil {
		return nil, err
	}

	dict, ok := result.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("%s returned %s, and not a dictionary", name, value.Repr(result))
	}
	return dict, nil
}

func (*siteModule) kind() pkgmgr.Kind { return "" }

// Refresh fetches nothing itself. As in Salt, the next function that reads the repositories gets refresh=True.
func (s *siteModule) Refresh() (value.Value, error) {
	cacheOf(&s.call.Call).ClaimRefresh()
	s.refreshDue = true
	return value.None, nil
}

func (s *siteModule) RefreshOnce() error {
	s.refreshDue = cacheOf(&s.call.Call).ClaimRefresh()
	return nil
}

// takeRefresh returns the keyword refresh for the next function.
func (s *siteModule) takeRefresh() *value.Dict {
	due := s.refreshDue
	s.refreshDue = false
	return value.NewDict().Set("refresh", value.Bool(due))
}

func (s *siteModule) Package(name string) (pkgmgr.Wanted, error) {
	const normalize = "pkg.normalize_name"

	// The built-in function needs a package manager that brine knows.
	_, kindErr := kindOf(&s.call.Call)
	canNormalize := kindErr == nil || s.owns(normalize)
	if !s.args.Normalize || !canNormalize {
		return pkgmgr.Wanted{Name: name}, nil
	}

	normal, err := s.call.Invoke(normalize, []value.Value{value.Str(name)}, nil)
	if err != nil {
		return pkgmgr.Wanted{}, err
	}

	// On apk, normalizing drops a repository's tag, which the installation still needs.
	wanted := pkgmgr.Wanted{Name: value.Text(normal)}
	if tag, found := strings.CutPrefix(name, wanted.Name+"@"); found {
		wanted.Tag = "@" + tag
	}
	return wanted, nil
}

// matcher compares versions with pkg.version_cmp. It stores that function's first error in failure.
func (s *siteModule) matcher(failure *error) pkgmgr.Matcher {
	order := func(a, b string) int {
		result, err := s.call.Invoke("pkg.version_cmp", []value.Value{value.Str(a), value.Str(b)}, nil)
		sign, isNumber := result.(value.Int)
		if err == nil && !isNumber {
			err = fmt.Errorf("pkg.version_cmp cannot compare %s with %s", a, b)
		}
		*failure = cmp.Or(*failure, err)
		return cmp.Compare(sign, 0)
	}
	return pkgmgr.Matcher{Order: order, IgnoreEpoch: s.args.ignoreEpoch()}
}

func (s *siteModule) Matching(versions []string, wanted string, orNewer bool) ([]string, error) {
	var failure error
	matching, err := s.matcher(&failure).Matching(versions, wanted, orNewer)
	return matching, cmp.Or(failure, err)
}

func (s *siteModule) listPackages(kwargs *value.Dict) (map[string][]string, error) {
	listed, err := s.invokeForDict("pkg.list_pkgs", kwargs.Set("versions_as_list", value.True))
	if err != nil {
		return nil, err
	}

	packages := map[string][]string{}
	for name, v := range listed.All() {
		versions := value.CommaTexts(v)
		if len(versions) == 0 {
			versions = []string{""} // it is installed all the same
		}
		packages[value.Text(name)] = versions
	}
	return packages, nil
}

func (s *siteModule) Inventory() (*pkgmgr.Inventory, error) {
	installed, err := s.listPackages(value.NewDict())
	if err != nil {
		return nil, err
	}
	return &pkgmgr.Inventory{Installed: installed}, nil
}

func (s *siteModule) Newer(packages []pkgmgr.Wanted) (map[string]string, error) {
	names := make([]value.Value, len(packages))
	for i, wanted := range packages {
		names[i] = value.Str(wanted.Name + wanted.Tag)
	}
	result, err := s.invoke("pkg.latest_version", s.takeRefresh(), names...)
	if err != nil {
		return nil, err
	}

	// The answer for one name may come alone.
	answers, isDict := result.(*value.Dict)
	if !isDict && len(names) > 1 {
		return nil, fmt.Errorf("pkg.latest_version returned %s, and not a dictionary", value.Repr(result))
	}
	if !isDict {
		answers = value.NewDict().Set(value.Text(names[0]), result)
	}

	newer := map[string]string{}
	for i, wanted := range packages {
		if version := answers.At(value.Text(names[i])); value.Truth(version) {
			newer[wanted.Name] = value.Text(version)
		}
	}
	return newer, nil
}

// inspect reads only the kind of file that the machine's own package manager takes.
func (s *siteModule) inspect(source string) (pkgmgr.Wanted, error) {
	kind, kindErr := kindOf(&s.call.Call)
	address, _, _ := strings.Cut(source, "?")
	canRead := kindErr == nil && strings.HasSuffix(address, kind.FileSuffix())
	if !canRead {
		return pkgmgr.Wanted{}, nil
	}

	m, err := openManager(&s.call.Call, s.args, s.call.Saltenv())
	if err != nil {
		return pkgmgr.Wanted{}, err
	}
	return m.inspect(source)
}

// asItems returns packages as the items of pkgs or sources.
func asItems(packages []pkgmgr.Wanted) *value.List {
	items := value.NewList()
	for _, wanted := range packages {
		if detail := cmp.Or(wanted.File, wanted.Version); detail != "" {
			items.Append(value.NewDict().Set(wanted.Name+wanted.Tag, value.Str(detail)))
		} else {
			items.Append(value.Str(wanted.Name + wanted.Tag))
		}
	}
	return items
}

func (s *siteModule) install(packages []pkgmgr.Wanted) (*value.Dict, error) {
	// To a module that is written for Salt, a bare name means the newest version.
	packages = slices.Clone(packages)
	for i := range packages {
		if packages[i].Version == pkgmgr.Latest && s.owns("pkg.install") {
			packages[i].Version = ""
		}
	}

	argument := "pkgs"
	if packages[0].File != "" {
		argument = "sources"
	}
	return s.invokeForDict("pkg.install", s.takeRefresh().Set("name", value.None).Set(argument, asItems(packages)))
}

func (s *siteModule) Removable(packages []pkgmgr.Wanted, purge bool) ([]pkgmgr.Wanted, error) {
	inventory, err := s.Inventory()
	if err != nil {
		return nil, err
	}
	if purge {
		inventory.Removed, err = s.listPackages(value.NewDict().Set("removed", value.True))
		if err != nil {
			return nil, err
		}
	}

	var failure error
	present, err := s.matcher(&failure).Present(inventory, packages, purge)
	return present, cmp.Or(failure, err)
}

func (s *siteModule) Remove(packages []pkgmgr.Wanted, purge bool) (*value.Dict, error) {
	present, err := s.Removable(packages, purge)
	if err != nil || len(present) == 0 {
		return value.NewDict(), err
	}

	name := "pkg.remove"
	if purge {
		name = "pkg.purge"
	}

	// Salt passes a lone package as name, so a module may read only that.
	kwargs := value.NewDict().Set("name", value.Str(present[0].Name)).Set("pkgs", asItems(present))
	changes, err := s.invokeForDict(name, kwargs)
	if err != nil {
		return nil, err
	}

	// A module may return changes for a package that it has kept.
	left, err := s.Removable(packages, purge)
	if len(left) > 0 {
		return changes, fmt.Errorf("%s reported success, but did not remove %s", name, commaJoined(pkgmgr.Names(left)))
	}
	return changes, err
}

func (s *siteModule) Upgrades(names []string) (map[string]string, error) {
	listed, err := s.invokeForDict("pkg.list_upgrades", s.takeRefresh().Update(s.advisories))
	if err != nil {
		return nil, err
	}

	upgrades := map[string]string{}
	for key, version := range listed.All() {
		if name := value.Text(key); len(names) == 0 || slices.Contains(names, name) {
			upgrades[name] = value.Text(version)
		}
	}
	return upgrades, nil
}

func (s *siteModule) Upgrade(names []string) (*value.Dict, error) {
	kwargs := s.takeRefresh().Update(s.advisories)
	if len(names) > 0 {
		kwargs.Set("pkgs", value.StrList(names))
	}
	return s.invokeForDict("pkg.upgrade", kwargs)
}

func (s *siteModule) Holds() ([]string, error) {
	holds, err := s.call.Invoke("pkg.list_holds", nil, value.NewDict().Set("full", value.False))
	if err != nil {
		return nil, fmt.Errorf("pkg.list_holds: %w", err)
	}
	return value.Texts(holds), nil
}

func (s *siteModule) SetHold(names []string, held bool) error {
	if len(names) == 0 {
		return nil
	}

	name := "pkg.unhold"
	if held {
		name = "pkg.hold"
	}
	_, err := s.invoke(name, value.NewDict().Set("name", value.Str(names[0])).Set("pkgs", value.StrList(names)))
	return err
}
