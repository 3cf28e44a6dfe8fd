package pkgmgr

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/value"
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

type zypper struct{ rpm }

func newZypper(t *tool) zypper {
	t.locked = func(result process.Result) bool { return result.ExitCode == zypperLocked }
	return zypper{rpm{t}}
}

func (z zypper) command(words ...string) []string {
	return slices.Concat([]string{"zypper", "--non-interactive", "--no-refresh"}, flagsIf(z.SkipVerify, "--no-gpg-checks"), words)
}

func (z zypper) commit(words ...string) error {
	return tolerate(z.change(z.command(words...)...), zypperWantsReboot, zypperWantsRestart, zypperSkippedRepo)
}

func (z zypper) refresh() (value.Value, error) {
	output, err := z.ask("zypper", "--non-interactive", "refresh", "--force")
	report := value.NewDict()
	for _, line := range lines(output) {
		if parts := strings.Split(line, "'"); len(parts) >= 3 && (strings.HasPrefix(line, "Repository") || strings.HasPrefix(line, "Building")) {
			report.Set(parts[1], value.Bool(strings.HasPrefix(line, "Building")))
		}
	}
	return report, tolerate(err, zypperNoRepositories)
}

// listing is what zypper's search and list-updates print.
type listing struct {
	Found   []solvable `xml:"search-result>solvable-list>solvable"`
	Updates []solvable `xml:"update-status>update-list>update"`
}

type solvable struct {
	Name    string `xml:"name,attr"`
	Arch    string `xml:"arch,attr"`
	Edition string `xml:"edition,attr"`
}

func (z zypper) list(verb string, words ...string) (found listing, err error) {
	output, err := z.ask(z.command(slices.Concat([]string{"--xmlout", verb}, prefixed("--repo=", z.FromRepo), words)...)...)
	if err = tolerate(err, zypperNotFound, zypperSkippedRepo); err != nil {
		return found, err
	}
	if err := xml.Unmarshal([]byte(output), &found); err != nil {
		return found, fmt.Errorf("read zypper's output: %w", err)
	}
	return found, nil
}

func (z zypper) offers(names []string) (map[string]Offer, error) {
	words := []string{"--details", "--match-exact", "--type=package", "--"}
	for _, name := range names {
		base, _ := splitArch(name)
		words = append(words, base)
	}
	found, err := z.list("search", words...)
	offers := map[string]Offer{}
	for _, s := range found.Found {
		name, version := z.identify(s.Name, s.Arch, s.Edition)
		offers[name] = Offer{Versions: append(offers[name].Versions, version)}
	}
	return offers, err
}

func (z zypper) upgrades() (map[string]string, error) {
	found, err := z.list("list-updates")
	upgrades := map[string]string{}
	for _, s := range found.Updates {
		name, version := z.identify(s.Name, s.Arch, s.Edition)
		upgrades[name] = version
	}
	return upgrades, err
}

func (z zypper) installFlags() []string {
	return slices.Concat([]string{"--auto-agree-with-licenses"}, flagsIf(z.DownloadOnly, "--download-only"),
		flagsIf(z.Recommends != nil && !*z.Recommends, "--no-recommends"))
}

func (z zypper) install(targets []target) error {
	words := slices.Concat([]string{"install"}, z.installFlags(), prefixed("--from=", z.FromRepo), flagsIf(z.Reinstall, "--force"),
		flagsIf(slices.ContainsFunc(targets, func(t target) bool { return t.downgrade }), "--oldpackage"), []string{"--"})
	for _, t := range targets {
		words = append(words, t.spec(func(name, version string) string { return name + "=" + version }))
	}
	return z.commit(words...)
}

func (z zypper) remove(names []string, _ bool) error {
	return z.commit(append([]string{"remove", "--"}, names...)...)
}

func (z zypper) upgrade(names []string) error {
	if z.DistUpgrade && len(names) == 0 {
		return z.commit(slices.Concat([]string{"dist-upgrade"}, z.installFlags(), prefixed("--from=", z.FromRepo))...)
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
