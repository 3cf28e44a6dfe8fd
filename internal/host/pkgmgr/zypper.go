package pkgmgr

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Exit statuses of zypper.
const (
	zypperNoRepositories = 6
	zypperLocked         = 7
	zypperWantsReboot    = 102
	zypperWantsRestart   = 103
	zypperNotFound       = 104
	zypperSkippedRepo    = 106
)

// zypperLowestPriority ends a scale on which a lower number is better.
const zypperLowestPriority = 200

type zypper struct{ rpm }

func newZypper(t *tool) zypper {
	t.locked = func(result systool.Result) bool { return result.Code == zypperLocked }
	return zypper{rpm{t}}
}

func (z zypper) command(words ...string) []string {
	program := []string{"zypper", "--non-interactive", "--no-refresh"}
	return slices.Concat(program, flagsIf(z.SkipVerify, "--no-gpg-checks"), words)
}

// commit runs a change. Some statuses other than zero only add a remark to a success.
func (z zypper) commit(words ...string) error {
	return ignoreStatus(z.change(z.command(words...)...), zypperWantsReboot, zypperWantsRestart, zypperSkippedRepo)
}

// refresh reports for each repository whether its cache was built again.
func (z zypper) refresh() (value.Value, error) {
	command := append([]string{"zypper", "--non-interactive", "refresh"}, flagsIf(!z.RefreshOnlyStale, "--force")...)
	output, err := z.output(command...)

	report := value.NewDict()
	for _, line := range lines(output) {
		parts := strings.Split(line, "'") // the name is in quotes
		built := strings.HasPrefix(line, "Building")
		if len(parts) >= 3 && (built || strings.HasPrefix(line, "Repository")) {
			report.Set(parts[1], value.Bool(built))
		}
	}
	return report, ignoreStatus(err, zypperNoRepositories)
}

// listing is what zypper's search, list-updates and repos print.
type listing struct {
	Found   []solvable `xml:"search-result>solvable-list>solvable"`
	Updates []solvable `xml:"update-status>update-list>update"`
	Repos   []struct {
		Name     string `xml:"name,attr"`
		Priority int    `xml:"priority,attr"`
	} `xml:"repo-list>repo"`
}

type solvable struct {
	Name       string `xml:"name,attr"`
	Arch       string `xml:"arch,attr"`
	Edition    string `xml:"edition,attr"`
	Repository string `xml:"repository,attr"`
}

// query runs a command that only reads. A repository that it had to skip is an error, as its answer may be wrong.
func (z zypper) query(words ...string) (string, error) {
	output, err := z.output(z.command(words...)...)
	if z.IgnoreRepoFailure {
		err = ignoreStatus(err, zypperSkippedRepo)
	}
	return output, ignoreStatus(err, zypperNotFound, zypperNoRepositories)
}

func (z zypper) list(words ...string) (found listing, err error) {
	output, err := z.query(append([]string{"--xmlout"}, words...)...)
	if err != nil {
		return found, err
	}
	if err := xml.Unmarshal([]byte(output), &found); err != nil {
		return found, fmt.Errorf("read zypper's output: %w", err)
	}
	return found, nil
}

func (z zypper) repositoryFlags() []string { return prefixed("--repo=", z.FromRepo) }

func (z zypper) search(names []string) (map[string]Available, error) {
	listed, err := z.list("repos")
	if err != nil {
		return nil, err
	}
	ranks := map[string]int{}
	for _, repo := range listed.Repos {
		ranks[repo.Name] = zypperLowestPriority - repo.Priority
	}

	words := slices.Concat([]string{"search", "--details", "--match-exact", "--type=package"}, z.repositoryFlags())
	words = append(words, "--")
	for _, name := range names {
		base, _ := splitArch(name)
		words = append(words, base)
	}
	results, err := z.list(words...)

	found := map[string]Available{}
	for _, s := range results.Found {
		name, version := z.identify(s.Name, s.Arch, s.Edition)
		found[name] = found[name].with(version, ranks[s.Repository])
	}
	return found, err
}

// candidates reads info, which has no XML, for lines such as "Version : 1.0-1". That stops at the best repository,
// whereas an update goes on to the next if the best has only older versions, so list-updates overrides it.
func (z zypper) candidates(packages []Wanted) (map[string]string, error) {
	names := Names(packages)
	words := slices.Concat([]string{"info", "--type=package"}, z.repositoryFlags(), []string{"--"}, names)
	output, err := z.query(words...)
	if err != nil {
		return nil, err
	}

	candidates, fields := map[string]string{}, map[string]string{}
	for _, line := range lines(output) {
		key, text, _ := strings.Cut(line, ":")
		key = strings.TrimRight(key, " ") // a description's lines stay indented
		fields[key] = strings.TrimSpace(text)
		if key == "Arch" {
			name, version := z.identify(fields["Name"], fields["Arch"], fields["Version"])
			candidates[name] = version
		}
	}

	upgrades, err := z.upgrades(names)
	maps.DeleteFunc(upgrades, func(name, _ string) bool { return !slices.Contains(names, name) })
	maps.Copy(candidates, upgrades)
	return candidates, err
}

func (zypper) prefer(_ string, available Available, among []string) (string, error) {
	return available.best(among, RPMOrder), nil
}

func (z zypper) upgrades([]string) (map[string]string, error) {
	words := slices.Concat([]string{"list-updates"}, z.repositoryFlags(),
		flagsIf(z.ChangeVendor, "--allow-vendor-change"))
	found, err := z.list(words...)

	upgrades := map[string]string{}
	for _, s := range found.Updates {
		name, version := z.identify(s.Name, s.Arch, s.Edition)
		upgrades[name] = version
	}
	return upgrades, err
}

func (z zypper) installFlags() []string {
	return slices.Concat([]string{"--auto-agree-with-licenses"}, flagsIf(z.DownloadOnly, "--download-only"),
		flagsIf(z.Recommends != nil && *z.Recommends, "--recommends"),
		flagsIf(z.Recommends != nil && !*z.Recommends, "--no-recommends"),
		flagsIf(z.ChangeVendor, "--allow-vendor-change"))
}

func (z zypper) install(targets []target) error {
	words := slices.Concat([]string{"install"}, z.installFlags(), prefixed("--from=", z.FromRepo),
		flagsIf(z.Reinstall, "--force"), flagsIf(anyDowngrade(targets), "--oldpackage"), []string{"--"})
	for _, t := range targets {
		words = append(words, t.spec(equalsSpec))
	}
	return z.commit(words...)
}

func (z zypper) remove(names []string, _ bool) error {
	return z.commit(append([]string{"remove", "--"}, names...)...)
}

func (z zypper) upgrade(names []string) error {
	if z.DistUpgrade && len(names) == 0 {
		return z.commit(slices.Concat([]string{"dist-upgrade"}, z.installFlags(), prefixed("--from=", z.FromRepo),
			flagsIf(!z.ChangeVendor, "--no-allow-vendor-change"))...)
	}
	return z.commit(slices.Concat([]string{"update"}, z.installFlags(), prefixed("--repo=", z.FromRepo), names)...)
}

// holds reads the file of locks, which has a paragraph for each.
func (zypper) holds() ([]string, error) {
	text, err := os.ReadFile("/etc/zypp/locks")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	var names []string
	for lock := range strings.SplitSeq(string(text), "\n\n") {
		fields := map[string]string{"type:": "package"}
		for _, row := range rows(lock) {
			fields[row[0]] = row[len(row)-1]
		}
		if name := fields["solvable_name:"]; name != "" && fields["type:"] == "package" {
			names = append(names, name)
		}
	}
	return names, nil
}

func (z zypper) setHold(names []string, held bool) error {
	return z.commit(append([]string{either(held, "addlock", "removelock"), "--"}, names...)...)
}
