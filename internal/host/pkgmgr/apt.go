package pkgmgr

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

// namesOnly stops apt from trying an unknown name as a regular expression.
const namesOnly = "-oAPT::Cmd::Pattern-Only=true"

// apt drives apt and dpkg.
type apt struct {
	*tool
	// current returns the cached Inventory.
	current func() (*Inventory, error)
}

func newApt(t *tool, current func() (*Inventory, error)) apt {
	t.locked = func(result systool.Result) bool {
		return containsAnyOf(result.Stderr, "E: Could not get lock", "locked by another process")
	}
	return apt{t, current}
}

func (apt) databaseFiles() ([]string, error) {
	return []string{"/var/lib/dpkg/status", "/var/lib/dpkg/updates"}, nil
}

func (a apt) normalize(name string) string {
	base, arch, _ := strings.Cut(name, ":")
	if arch == "all" || arch == "any" || arch != "" && arch == a.machine.DebianArch {
		return base
	}
	return name
}

func (a apt) inventory() (*Inventory, error) {
	const format = "${Status}\t${Package}:${Architecture}\t${Version}\t${Provides}\n"
	output, err := a.output("dpkg-query", "-W", "-f", format)

	inventory := newInventory()
	for _, line := range lines(output) {
		fields := strings.Split(line, "\t")
		status := strings.Fields(fields[0]) // the selection, an error flag, and the state
		if len(fields) != 4 || len(status) != 3 {
			return nil, fmt.Errorf("dpkg-query printed %q", line)
		}

		name, versions := a.normalize(fields[1]), []string{fields[2]}
		if status[0] == "hold" {
			inventory.held = append(inventory.held, name)
		}
		switch status[2] {
		case "installed", "triggers-pending", "triggers-awaited":
			inventory.Installed[name] = versions
			for _, provided := range rows(strings.ReplaceAll(fields[3], ",", "\n")) {
				inventory.Provided[provided[0]] = true
			}
		case "config-files":
			inventory.Removed[name] = versions
		case "not-installed":
		default:
			inventory.Broken[name] = versions
		}
	}
	return inventory, err
}

// listsAreFresh reports whether the last refresh was within the option CacheSeconds.
func (a apt) listsAreFresh() bool {
	info, err := os.Stat("/var/lib/apt/lists")
	return err == nil && a.CacheSeconds > 0 && time.Since(info.ModTime()).Seconds() < float64(a.CacheSeconds)
}

func (a apt) refresh() (value.Value, error) {
	report := value.NewDict()
	if a.listsAreFresh() {
		return report, nil
	}
	output, err := a.output("apt-get", "-q", "update")

	// The lines are like "Get:1 https://example.com stable InRelease [3 kB]".
	var failed []string
	for _, row := range rows(output) {
		verb, _, _ := strings.Cut(row[0], ":")
		source := strings.Join(row[1:], " ")
		switch verb {
		case "Get":
			source, _, _ = strings.Cut(source, " [")
			report.Set(source, value.True)
		case "Hit":
			report.Set(source, value.None)
		case "Ign":
			report.Set(source, value.False)
		case "Err":
			report.Set(source, value.False)
			failed = append(failed, source)
		}
	}

	// apt only warns of a repository that it cannot reach.
	if err == nil && a.FailHard && len(failed) > 0 {
		err = fmt.Errorf("these repositories failed: %s", strings.Join(failed, ", "))
	}
	return report, err
}

func (a apt) release() []string { return prefixed("--target-release=", a.FromRepo) }

// policy reads apt-cache policy, where each level is indented further:
//
//	name:
//	  Candidate: 1.0
//	  Version table:
//	     2.0 1 (phased 30%)
//	        500 file:/repo ./ Packages
//	 *** 1.0 100
func (a apt) policy(names []string) (found map[string]Available, candidates map[string]string, err error) {
	command := slices.Concat([]string{"apt-cache", "-q", namesOnly}, a.release(), []string{"policy", "--"}, names)
	output, err := a.output(command...)
	if err != nil {
		return nil, nil, err
	}

	const versionIndent = 5
	found, candidates = map[string]Available{}, map[string]string{}
	var name string
	for _, line := range lines(output) {
		line = strings.Replace(line, " *** ", "     ", 1) // the mark of the installed version
		words := strings.Fields(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))

		switch {
		case indent == 0:
			name = a.normalize(strings.TrimSuffix(line, ":"))
		case len(words) < 2:
		case words[0] == "Candidate:" && words[1] != "(none)":
			candidates[name] = words[1]
		case indent == versionIndent:
			priority, err := strconv.Atoi(words[1])
			if err != nil {
				return nil, nil, fmt.Errorf("apt-cache printed %q", line)
			}
			found[name] = found[name].with(words[0], priority)
		}
	}
	return found, candidates, nil
}

func (a apt) search(names []string) (map[string]Available, error) {
	found, _, err := a.policy(names)
	return found, err
}

func (a apt) candidates(packages []Wanted) (map[string]string, error) {
	_, candidates, err := a.policy(Names(packages))
	return candidates, err
}

func (apt) prefer(_ string, available Available, among []string) (string, error) {
	return available.best(among, DebianOrder), nil
}

// get returns an apt-get command with all the options.
func (a apt) get(words ...string) []string {
	conffiles := []string{"-oDPkg::Options::=--force-confold", "-oDPkg::Options::=--force-confdef"}
	if a.ForceConfNew {
		conffiles = []string{"-oDPkg::Options::=--force-confnew"}
	}

	return slices.Concat(
		[]string{"apt-get", "-q", "-y", namesOnly, "-oDPkg::Lock::Timeout=0"},
		conffiles,
		a.release(),
		flagsIf(a.Recommends != nil && *a.Recommends, "--install-recommends"),
		flagsIf(a.Recommends != nil && !*a.Recommends, "--no-install-recommends"),
		flagsIf(a.SkipVerify, "--allow-unauthenticated"),
		flagsIf(a.ForceYes, "--force-yes"),
		flagsIf(a.AllowDowngrades, "--allow-downgrades"),
		flagsIf(a.DownloadOnly, "--download-only"),
		words)
}

// simulate returns the words of the lines that start with a verb, such as "Inst name [old] (new origin)".
func (a apt) simulate(verb string, words ...string) ([][]string, error) {
	output, err := a.output(a.get(append([]string{"--simulate"}, words...)...)...)
	return slices.DeleteFunc(rows(output), func(row []string) bool { return row[0] != verb || len(row) < 3 }), err
}

func (a apt) upgradeWords(names []string) []string {
	if len(names) > 0 {
		return append([]string{"--only-upgrade", "install", "--"}, names...)
	}
	return []string{either(a.DistUpgrade, "dist-upgrade", "upgrade")}
}

func (a apt) upgrades(names []string) (map[string]string, error) {
	steps, err := a.simulate("Conf", a.upgradeWords(names)...)

	upgrades := map[string]string{}
	for _, step := range steps {
		upgrades[a.normalize(step[1])] = strings.TrimPrefix(step[2], "(")
	}
	return upgrades, err
}

func (a apt) unneeded() ([]string, error) {
	steps, err := a.simulate("Remv", "autoremove")

	var names []string
	for _, step := range steps {
		names = append(names, a.normalize(step[1]))
	}
	return names, err
}

func (a apt) inspect(path string) (name, version string, err error) {
	output, err := a.output("dpkg-deb", "--show", "--showformat", "${Package}:${Architecture} ${Version}", "--", path)
	name, version, _ = strings.Cut(output, " ")
	return a.normalize(name), version, err
}

// whileReleased runs a command while the packages in its first argument are not held. One
// process does all three steps, so that the holds return even if the job is killed meanwhile.
const whileReleased = `set -f; held=$1; shift
apt-mark ` + namesOnly + ` unhold -- $held && "$@"; status=$?
apt-mark ` + namesOnly + ` hold -- $held && exit $status`

func (a apt) install(targets []target) error { return a.change(a.installCommand(targets)...) }

func (a apt) installHeld(targets []target, held []string) error {
	wrapper := []string{"sh", "-c", whileReleased, "sh", strings.Join(held, " ")}
	return a.changeAs("apt-get", append(wrapper, a.installCommand(targets)...))
}

func (a apt) installCommand(targets []target) []string {
	words := slices.Concat(
		flagsIf(a.Reinstall, "--reinstall"),
		flagsIf(anyDowngrade(targets), "--allow-downgrades"),
		[]string{"install", "--"})
	for _, t := range targets {
		words = append(words, t.spec(equalsSpec))
	}
	return a.get(words...)
}

func (a apt) remove(names []string, purge bool) error {
	return a.change(a.get(slices.Concat(flagsIf(purge, "--purge"), []string{"remove", "--"}, names)...)...)
}

func (a apt) upgrade(names []string) error { return a.change(a.get(a.upgradeWords(names)...)...) }

func (a apt) holds() ([]string, error) {
	inventory, err := a.current()
	if err != nil {
		return nil, err
	}
	return inventory.held, nil
}

func (a apt) setHold(names []string, held bool) error {
	return a.change(slices.Concat([]string{"apt-mark", namesOnly, either(held, "hold", "unhold"), "--"}, names)...)
}

func (a apt) owner(path string) (string, error) {
	output, err := a.output("dpkg-query", "--search", "--", path)
	for _, line := range lines(output) {
		if !strings.HasPrefix(line, "diversion by ") && !strings.HasPrefix(line, "local diversion ") {
			name, _, _ := strings.Cut(line, ":")
			return name, nil
		}
	}
	return "", ignoreStatus(err, statusNotFound)
}

func (a apt) files(name string) ([]string, error) {
	output, err := a.output("dpkg-query", "--listfiles", "--", name)
	return paths(output), err
}

func (a apt) describe(name string) (*value.Dict, error) {
	const format = "name:${Package}\narch:${Architecture}\npackager:${Maintainer}\nsource:${source:Package}\n" +
		"version:${Version}\ngroup:${Section}\ninstalled_size:${Installed-Size}\nvendor:${Origin}\nurl:${Homepage}\n" +
		"description:${Description}\n\x1e"
	output, err := a.output("dpkg-query", "-W", "-f", format, "--", name)

	// Each architecture has a record. The first is used.
	output, _, _ = strings.Cut(output, "\x1e")
	details := parseDetails(output)

	// dpkg keeps no date, but writes the list of files at each installation.
	for _, list := range []string{name, name + ":" + value.Text(details.At("arch"))} {
		if info, err := os.Stat("/var/lib/dpkg/info/" + list + ".list"); err == nil {
			setDate(details, "install_date", info.ModTime())
		}
	}
	return details, err
}
