package pkgmgr

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/process"
	"github.com/brinemesh/brine/internal/value"
)

// Exit statuses of dnf and yum.
const (
	dnfHasUpdates = 100
	dnfLocked     = 200
)

// dnf drives dnf, or yum where there is none.
type dnf struct {
	rpm
	program string
}

func newDNF(t *tool) dnf {
	t.locked = func(result process.Result) bool {
		return result.ExitCode == dnfLocked || slices.ContainsFunc([]string{"already locked by", "Failed to obtain rpm transaction lock", "holding the yum lock"},
			func(phrase string) bool { return bytes.Contains(result.Stderr, []byte(phrase)) })
	}
	_, found := process.Which("dnf")
	return dnf{rpm{t}, either(found, "dnf", "yum")}
}

func (d dnf) repositoryFlags() []string {
	flags := slices.Concat(prefixed("--disablerepo=", d.DisableRepos), prefixed("--enablerepo=", d.EnableRepos))
	if len(d.FromRepo) > 0 {
		flags = append([]string{"--disablerepo=*"}, prefixed("--enablerepo=", d.FromRepo)...)
	}
	return append(flags, prefixed("--setopt=", d.Settings)...)
}

func (d dnf) command(words ...string) []string {
	return slices.Concat([]string{d.program, "-y", "-q", "--setopt=exit_on_lock=True"}, d.repositoryFlags(), prefixed("--exclude=", d.Exclude),
		flagsIf(d.DisableExcludes != "", "--disableexcludes="+d.DisableExcludes), flagsIf(d.SkipVerify, "--nogpgcheck"),
		flagsIf(d.Recommends != nil && !*d.Recommends, "--setopt=install_weak_deps=False"), words)
}

func (d dnf) refresh() (value.Value, error) {
	if _, err := d.ask(d.command("clean", "expire-cache")...); err != nil {
		return nil, err
	}
	_, err := d.ask(d.command("check-update")...)
	if err == nil {
		return value.None, nil
	}
	return value.True, tolerate(err, dnfHasUpdates)
}

// query runs repoquery, which for yum is a program of its own with other options.
func (d dnf) query(forDNF, forYum []string) (map[string]Offer, error) {
	format := "--queryformat=" + rpmIdentity + "\n"
	args := d.command(append([]string{"repoquery", format}, forDNF...)...)
	if d.program == "yum" {
		args = slices.Concat([]string{"repoquery", "--plugins", format}, d.repositoryFlags(), forYum)
	}
	output, err := d.ask(args...)
	offers := map[string]Offer{}
	for _, row := range rows(output) {
		if len(row) == 3 && row[1] != "src" && strings.Contains(row[2], ":") {
			name, version := d.identify(row[0], row[1], row[2])
			offers[name] = Offer{Versions: append(offers[name].Versions, version)}
		}
	}
	return offers, err
}

func (d dnf) offers(names []string) (map[string]Offer, error) {
	return d.query(names, append([]string{"--show-duplicates"}, names...))
}

func (d dnf) upgrades() (map[string]string, error) {
	offers, err := d.query(append(flagsIf(d.Security, "--security"), "--upgrades"), []string{"--all", "--pkgnarrow=updates"})
	upgrades := map[string]string{}
	for name, offer := range offers {
		upgrades[name] = slices.MaxFunc(offer.Versions, RPMOrder)
	}
	return upgrades, err
}

func (d dnf) unneeded() ([]string, error) {
	if d.program == "yum" {
		return nil, errors.New("brine cannot list unneeded packages with yum")
	}
	offers, err := d.query([]string{"--unneeded"}, nil)
	var names []string
	for name := range offers {
		names = append(names, name)
	}
	return names, err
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
		if err := d.change(d.command(slices.Concat([]string{verb}, flagsIf(d.DownloadOnly, "--downloadonly"), specs[verb])...)...); err != nil {
			return err
		}
	}
	return nil
}

func (d dnf) remove(names []string, _ bool) error {
	return d.change(d.command(append([]string{"remove"}, names...)...)...)
}

func (d dnf) upgrade(names []string) error {
	return d.change(d.command(slices.Concat([]string{"upgrade"}, flagsIf(d.Security, "--security"), flagsIf(d.DownloadOnly, "--downloadonly"), names)...)...)
}

// holds reads versionlock's list, which is far quicker than asking. An entry is
// name-0:1.2-3.* for dnf, 0:name-1.2-3.* for yum, and a TOML table for dnf 5.
func (d dnf) holds() ([]string, error) {
	var names []string
	for _, path := range []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list", "/etc/dnf/versionlock.toml"} {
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
	if err := d.change(d.command(append([]string{"versionlock", either(held, "add", "delete")}, names...)...)...); err != nil {
		return fmt.Errorf("holds need the versionlock plugin: %w", err)
	}
	return nil
}
