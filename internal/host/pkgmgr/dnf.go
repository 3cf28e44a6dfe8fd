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
		return result.Code == dnfLocked || containsAnyOf(result.Stderr,
			"already locked by", "Failed to obtain rpm transaction lock", "holding the yum lock")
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
	_, err := d.output(d.command("clean", "expire-cache")...)
	if err == nil && !d.ExpireOnly {
		_, err = d.output(d.command("check-update")...)
	}

	switch {
	case err == nil:
		return value.None, nil
	case failedWith(err, "there are no enabled repo"): // nothing to fetch, and a package file can still be installed
		return value.False, nil
	}
	return value.True, ignoreStatus(err, dnfHasUpdates)
}

// query runs dnf's repoquery, which knows nothing of priorities. yum has none without yum-utils.
func (d dnf) query(words ...string) (map[string]Available, error) {
	words = append([]string{"repoquery", "--queryformat=" + rpmIdentity + "\n"}, words...)
	output, err := d.output(d.command(words...)...)

	found := map[string]Available{}
	for _, row := range rows(output) {
		if len(row) == 3 && strings.Contains(row[2], ":") {
			d.addVersion(found, row[0], row[1], row[2])
		}
	}
	return found, err
}

func (d dnf) addVersion(found map[string]Available, name, arch, version string) {
	if arch != "src" && arch != "nosrc" {
		name, version = d.identify(name, arch, version)
		found[name] = found[name].with(version, 0)
	}
}

// table runs list or check-update, which heed priorities.
func (d dnf) table(words ...string) (map[string]Available, error) {
	output, err := d.output(d.command(words...)...)
	if failedWith(err, "no matching packages to list") {
		return map[string]Available{}, nil
	}
	output, _, _ = strings.Cut(output, "Obsoleting ")

	found := map[string]Available{}
	for _, row := range dnfRow.FindAllStringSubmatch(output, -1) {
		d.addVersion(found, row[1], row[2], row[3])
	}
	return found, ignoreStatus(err, dnfHasUpdates)
}

func (d dnf) listAvailable(words ...string) (map[string]Available, error) {
	return d.table(append([]string{"list", either(d.program == "yum", "available", "--available")}, words...)...)
}

// newest returns the highest version of each package. The tool lists one for each architecture.
func newest(found map[string]Available) map[string]string {
	versions := map[string]string{}
	for name, available := range found {
		versions[name] = slices.MaxFunc(available.Versions, RPMOrder)
	}
	return versions
}

func (d dnf) search(names []string) (map[string]Available, error) {
	if d.program == "yum" {
		return d.listAvailable(append([]string{"--showduplicates"}, names...)...)
	}
	return d.query(names...)
}

func (d dnf) candidates(packages []Wanted) (map[string]string, error) {
	found, err := d.listAvailable(Names(packages)...)
	return newest(found), err
}

// prefer asks for the candidate with the other versions excluded.
func (d dnf) prefer(name string, available Available, among []string) (string, error) {
	var words []string
	for _, version := range available.Versions {
		if !slices.Contains(among, version) {
			words = append(words, "--exclude="+rpmSpec(name, version))
		}
	}
	found, err := d.listAvailable(append(words, name)...)

	if chosen := newest(found)[name]; slices.Contains(among, chosen) {
		return chosen, nil
	}
	return available.best(among, RPMOrder), err // it lists no downgrade
}

func (d dnf) upgrades([]string) (map[string]string, error) {
	found, err := d.table(append([]string{"check-update"}, d.Advisories...)...)
	return newest(found), err
}

func (d dnf) unneeded() ([]string, error) {
	if d.program == "yum" {
		return nil, errors.New("brine cannot list unneeded packages with yum")
	}
	found, err := d.query("--unneeded")
	return slices.Collect(maps.Keys(found)), err
}

func (d dnf) install(targets []target) error {
	specs := map[string][]string{}
	for _, t := range targets {
		verb := "install"
		switch {
		case t.reinstall:
			verb = "reinstall"
		case t.downgrade:
			verb = "downgrade"
		}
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

// holds reads versionlock's list, which is far quicker than running the tool.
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
			if name, ok := lockedName(row); ok {
				names = append(names, name)
			}
		}
	}

	slices.Sort(names)
	return slices.Compact(names), nil
}

// lockedName returns the package that a line of versionlock's list holds. The line is name-0:1.2-3.* for dnf,
// 0:name-1.2-3.* for yum, and name = "name" for dnf 5.
func lockedName(words []string) (name string, ok bool) {
	if len(words) == 3 && words[0] == "name" {
		return strings.Trim(words[2], `"`), true
	}

	parts := strings.Split(words[0], "-")
	isCommentOrExclusion := strings.ContainsAny(words[0][:1], "#!")
	if len(words) != 1 || len(parts) < 3 || isCommentOrExclusion {
		return "", false
	}
	return WithoutEpoch(strings.Join(parts[:len(parts)-2], "-")), true
}

func (d dnf) setHold(names []string, held bool) error {
	// yum deletes only the entries that match a pattern as a whole.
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
