// Package pkgmgr drives the system's package manager: apt, dnf or yum, zypper,
// or apk. A Manager holds the rules that they share, and a provider speaks to one tool.
//
// All Managers of a job share one list of the installed packages, which is read
// again only when the database has changed on disk. They are safe for use by
// parallel states; changes take turns at the tool's own lock.
package pkgmgr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// provider is one package manager. The names that it gets have passed checkName.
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

// Inventory is what is installed. Do not change it.
type Inventory struct {
	// Installed holds each package's versions, oldest first. Only rpm allows several.
	Installed map[string][]string
	// Removed holds the packages of which only configuration files remain, and
	// Broken those whose installation has not finished.
	Removed, Broken map[string][]string
	// provided holds the virtual names that installed packages answer to.
	provided map[string]bool
	held     []string
}

func newInventory() *Inventory {
	return &Inventory{Installed: map[string][]string{}, Removed: map[string][]string{}, Broken: map[string][]string{}, provided: map[string]bool{}}
}

// Provides reports whether an installed package answers to a virtual name.
func (i *Inventory) Provides(name string) bool { return i.provided[name] }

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

// Kind names a provider.
type Kind string

// The providers.
const (
	Apt    Kind = "apt"
	DNF    Kind = "dnf"
	Zypper Kind = "zypper"
	Apk    Kind = "apk"
)

// KindOf returns the provider that the setting providers names, or else the one for the os_family grain.
func KindOf(c *function.Call) (Kind, error) {
	providers, _ := c.Env.Opts.At("providers").(*value.Dict)
	if chosen := providers.At("pkg"); value.Truth(chosen) {
		switch strings.TrimSuffix(value.Text(chosen), "pkg") {
		case "apt":
			return Apt, nil
		case "yum", "dnf":
			return DNF, nil
		case "zypper":
			return Zypper, nil
		case "apk":
			return Apk, nil
		}
		return "", fmt.Errorf("the setting providers names '%s' for pkg; brine has aptpkg, yumpkg, zypperpkg and apkpkg", value.Text(chosen))
	}
	family := value.Text(c.Grains().At("os_family"))
	if kind, known := map[string]Kind{"Debian": Apt, "RedHat": DNF, "Suse": Zypper, "Alpine": Apk}[family]; known {
		return kind, nil
	}
	return "", fmt.Errorf("brine manages no packages on the os_family '%s'; it knows apt, dnf, yum, zypper and apk", family)
}

// Module returns the name of Salt's module for the provider.
func (k Kind) Module() string {
	if k == DNF {
		return "yumpkg"
	}
	return string(k) + "pkg"
}

// Order returns the provider's order of versions.
func (k Kind) Order() Order {
	switch k {
	case DNF, Zypper:
		return RPMOrder
	case Apk:
		return alpineOrder
	}
	return DebianOrder
}

// Options vary what the tools do. As in Salt, each tool heeds those that it knows;
// but one that would hold a change back is refused by a tool that lacks it.
type Options struct {
	// FromRepo is apt's target release, or the only repositories that the others use.
	FromRepo                            []string
	EnableRepos, DisableRepos, Settings []string
	Exclude                             []string
	DisableExcludes                     string
	// Recommends is nil for the tool's default.
	Recommends *bool
	// IgnoreEpoch is nil to ignore it only for an exact version that names none.
	IgnoreEpoch *bool
	// CacheSeconds is how long apt's lists count as fresh.
	CacheSeconds int
	// Env holds further NAME=value entries.
	Env []string
	// Advisories holds dnf's options that limit an upgrade, such as --security or --cve=ID.
	Advisories []string
	// KeepArch takes names as they are, for a package whose own name ends in an architecture.
	KeepArch bool
	// These are dnf's.
	NoObsoletes, CacheOnly, ExpireOnly bool
	// These are zypper's.
	ChangeVendor, IgnoreRepoFailure, RefreshOnlyStale bool

	SkipVerify, ForceYes, ForceConfNew, AllowDowngrades, OnlyUpgrade, DownloadOnly bool
	DistUpgrade, Reinstall, UpdateHolds, FailHard, Insecure                        bool
	Saltenv                                                                        string
}

// check refuses the options without which a tool would change more than was asked.
func (o Options) check(kind Kind) error {
	var argument string
	switch {
	case kind != DNF && len(o.Advisories) > 0:
		argument, _, _ = strings.Cut(strings.TrimPrefix(o.Advisories[0], "--"), "=")
	case kind != DNF && len(o.Exclude) > 0:
		argument = "exclude"
	case kind == Apk && o.DownloadOnly:
		argument = "downloadonly"
	default:
		return nil
	}
	return function.BadArgument("%s has nothing like '%s', and would change more than was asked", kind, argument)
}

// flagsIf returns the flags, or none.
func flagsIf(wanted bool, flags ...string) []string {
	if wanted {
		return flags
	}
	return nil
}

// prefixed returns the words, each with a prefix.
func prefixed(prefix string, words []string) []string {
	var all []string
	for _, word := range words {
		all = append(all, prefix+word)
	}
	return all
}

// rows returns the words of each line that has some.
func rows(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// paths returns the lines that are paths, without a tool's remarks.
func paths(text string) []string {
	return slices.DeleteFunc(lines(text), func(line string) bool { return line[0] != '/' })
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// spec returns the word by which a tool knows the target.
func (t target) spec(withVersion func(name, version string) string) string {
	if t.file == "" && t.version != "" {
		return withVersion(t.name, t.version)
	}
	return cmp.Or(t.file, t.name)
}

// parseDetails reads lines of key:value, of which the last is a description of any length.
func parseDetails(text string) *value.Dict {
	head, description, _ := strings.Cut(text, "\ndescription:")
	details := value.NewDict()
	for _, line := range lines(head) {
		if key, detail, _ := strings.Cut(line, ":"); detail != "" && detail != "(none)" {
			details.Set(key, value.Str(detail))
		}
	}
	return details.Set("description", value.Str(description))
}

func setDate(details *value.Dict, key string, date time.Time) {
	details.Set(key, value.Str(date.UTC().Format(time.RFC3339))).Set(key+"_time_t", value.Int(date.Unix()))
}
