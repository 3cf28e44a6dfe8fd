package pkgmgr

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Exit statuses of dnf and yum.
const (
	dnfHasUpdates = 100
	dnfLocked     = 200
)

// dnf5Lock is the file whose lock dnf 5 waits for without end, whatever exit_on_lock says.
const dnf5Lock = "/var/lib/dnf/system-repo.lock"

// dnfRow finds name.arch, version and repository in what list and check-update print. A long row is wrapped.
var dnfRow = regexp.MustCompile(`(?m)^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S`)

// dnf drives dnf, or yum where there is none. It uses only such options as both dnf 4 and dnf 5 have.
type dnf struct {
	rpm
	program string
}

func newDNF(t *tool) dnf {
	t.locked = func(result systool.Result) bool {
		return result.Code == dnfLocked ||
			containsAnyOf(result.Stderr, "already locked by", "Failed to obtain rpm transaction lock", "holding the yum lock")
	}
	t.wouldBlock = func(program string) bool { return program == "dnf" && isLocked(dnf5Lock) }

	return dnf{rpm{t}, either(systool.Installed(t.ctx, "dnf"), "dnf", "yum")}
}

func (d dnf) repositoryFlags() []string {
	flags := slices.Concat(prefixed("--disablerepo=", d.DisableRepos), prefixed("--enablerepo=", d.EnableRepos))
	if len(d.FromRepo) > 0 {
		flags = append([]string{"--disablerepo=*"}, prefixed("--enablerepo=", d.FromRepo)...)
	}
	return append(flags, prefixed("--setopt=", d.Settings)...)
}

func (d dnf) command(words ...string) []string {
	var settings []string
	if d.NoObsoletes {
		settings = append(settings, "obsoletes=False")
	}
	if d.program == "yum" { // it would succeed with any one of the packages
		settings = append(settings, "skip_missing_names_on_install=False")
	} else if d.Recommends != nil {
		settings = append(settings, "install_weak_deps="+either(*d.Recommends, "True", "False"))
	}

	return slices.Concat([]string{d.program, "-y", "-q", "--setopt=exit_on_lock=True"},
		d.repositoryFlags(), d.excludeFlags(), prefixed("--setopt=", settings),
		flagsIf(d.SkipVerify, "--nogpgcheck"), flagsIf(d.CacheOnly, "--cacheonly"), words)
}

func (d dnf) excludeFlags() []string {
	flags := prefixed("--exclude=", d.Exclude)
	switch {
	case d.DisableExcludes == "":
		return flags
	case d.program == "yum":
		return append(flags, "--disableexcludes="+d.DisableExcludes)
	case d.DisableExcludes == "all": // dnf 5's word is the star
		return append(flags, "--setopt=disable_excludes=all,*")
	}
	return append(flags, "--setopt=disable_excludes="+d.DisableExcludes)
}

func (d dnf) refresh() (value.Value, error) {
	_, err := d.ask(d.command("clean", "expire-cache")...)
	if err == nil && !d.ExpireOnly {
		_, err = d.ask(d.command("check-update")...)
	}

	switch {
	case err == nil:
		return value.None, nil
	case complains(err, "there are no enabled repo"): // nothing to fetch, and a package file can still be installed
		return value.False, nil
	}
	return value.True, tolerate(err, dnfHasUpdates)
}

// query runs dnf's repoquery, which knows nothing of priorities. yum has none without yum-utils.
func (d dnf) query(words ...string) (map[string]Offer, error) {
	output, err := d.ask(d.command(append([]string{"repoquery", "--queryformat=" + rpmIdentity + "\n"}, words...)...)...)

	offers := map[string]Offer{}
	for _, row := range rows(output) {
		if len(row) == 3 && strings.Contains(row[2], ":") {
			d.addOffer(offers, row[0], row[1], row[2])
		}
	}
	return offers, err
}

func (d dnf) addOffer(offers map[string]Offer, name, arch, version string) {
	if arch != "src" && arch != "nosrc" {
		name, version = d.identify(name, arch, version)
		offers[name] = offers[name].with(version, 0)
	}
}

// table runs list or check-update, which heed priorities.
func (d dnf) table(words ...string) (map[string]Offer, error) {
	output, err := d.ask(d.command(words...)...)
	if complains(err, "no matching packages to list") {
		return map[string]Offer{}, nil
	}
	output, _, _ = strings.Cut(output, "Obsoleting ")

	offers := map[string]Offer{}
	for _, row := range dnfRow.FindAllStringSubmatch(output, -1) {
		d.addOffer(offers, row[1], row[2], row[3])
	}
	return offers, tolerate(err, dnfHasUpdates)
}

func (d dnf) available(words ...string) (map[string]Offer, error) {
	return d.table(append([]string{"list", either(d.program == "yum", "available", "--available")}, words...)...)
}

// newest settles the choice where the tool lists a package for two architectures.
func newest(offers map[string]Offer) map[string]string {
	versions := map[string]string{}
	for name, offer := range offers {
		versions[name] = slices.MaxFunc(offer.Versions, RPMOrder)
	}
	return versions
}

func (d dnf) offers(names []string) (map[string]Offer, error) {
	if d.program == "yum" {
		return d.available(append([]string{"--showduplicates"}, names...)...)
	}
	return d.query(names...)
}

func (d dnf) candidates(packages []Wanted) (map[string]string, error) {
	offers, err := d.available(Names(packages)...)
	return newest(offers), err
}

// prefer asks for the candidate with the other versions out of sight.
func (d dnf) prefer(name string, offer Offer, among []string) (string, error) {
	var words []string
	for _, version := range offer.Versions {
		if !slices.Contains(among, version) {
			words = append(words, "--exclude="+rpmSpec(name, version))
		}
	}
	offers, err := d.available(append(words, name)...)

	if chosen := newest(offers)[name]; slices.Contains(among, chosen) {
		return chosen, nil
	}
	return offer.best(among, RPMOrder), err // it lists no downgrade
}

func (d dnf) upgrades([]string) (map[string]string, error) {
	offers, err := d.table(append([]string{"check-update"}, d.Advisories...)...)
	return newest(offers), err
}

func (d dnf) unneeded() ([]string, error) {
	if d.program == "yum" {
		return nil, errors.New("brine cannot list unneeded packages with yum")
	}
	offers, err := d.query("--unneeded")
	return slices.Collect(maps.Keys(offers)), err
}

func (d dnf) install(targets []target) error {
	specs := map[string][]string{}
	for _, t := range targets {
		verb := either(t.reinstall, "reinstall", either(t.downgrade, "downgrade", "install"))
		specs[verb] = append(specs[verb], t.spec(rpmSpec))
	}

	for _, verb := range []string{"install", "downgrade", "reinstall"} {
		if len(specs[verb]) == 0 {
			continue
		}
		words := slices.Concat([]string{verb}, flagsIf(d.DownloadOnly, "--downloadonly"), specs[verb])
		if err := d.change(d.command(words...)...); err != nil {
			return err
		}
	}
	return nil
}

func (d dnf) remove(names []string, _ bool) error {
	return d.change(d.command(append([]string{"remove"}, names...)...)...)
}

func (d dnf) upgrade(names []string) error {
	words := slices.Concat([]string{"upgrade"}, d.Advisories, flagsIf(d.DownloadOnly, "--downloadonly"), names)
	return d.change(d.command(words...)...)
}

// holds reads versionlock's list, which is far quicker than asking. An entry is
// name-0:1.2-3.* for dnf, 0:name-1.2-3.* for yum, and a TOML table for dnf 5.
func (d dnf) holds() ([]string, error) {
	lists := []string{
		"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list", "/etc/dnf/versionlock.toml",
	}

	var names []string
	for _, path := range lists {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}

		for _, row := range rows(string(text)) {
			parts := strings.Split(row[0], "-")
			if len(row) == 3 && row[0] == "name" {
				names = append(names, strings.Trim(row[2], `"`))
			} else if len(row) == 1 && len(parts) >= 3 && !strings.ContainsAny(row[0][:1], "#!") {
				names = append(names, WithoutEpoch(strings.Join(parts[:len(parts)-2], "-")))
			}
		}
	}

	slices.Sort(names)
	return slices.Compact(names), nil
}

func (d dnf) setHold(names []string, held bool) error {
	if !held && d.program == "yum" {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = "*:" + name + "-[0-9]*"
		}
	}

	words := append([]string{"versionlock", either(held, "add", "delete")}, names...)
	if err := d.change(d.command(words...)...); err != nil {
		return fmt.Errorf("holds need the versionlock plugin: %w", err)
	}
	return nil
}
