package iptables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// usualFiles has, by os_family, the files that the distribution loads at start.
var usualFiles = map[string]struct{ ipv4, ipv6 string }{
	"Debian": {"/etc/iptables/rules.v4", "/etc/iptables/rules.v6"},
	"RedHat": {"/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"},
	"Arch":   {"/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"},
	"Alpine": {"/etc/iptables/rules-save", "/etc/iptables/rules6-save"},
	"Gentoo": {"/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"},
}

// rulesFile returns the file that was named, or else the usual one.
func rulesFile(c *function.Call, named, family string) (string, error) {
	if named != "" {
		return named, nil
	}

	system := value.Text(c.Grains().At("os_family"))
	files, known := usualFiles[system]
	switch {
	case !known:
		return "", fmt.Errorf("name a file for the rules: %s has no usual one", system)
	case family == "ipv6":
		return files.ipv6, nil
	}
	return files.ipv4, nil
}

func currentRules(ctx context.Context, family string) ([]string, error) {
	program, err := programOf(family)
	if err != nil {
		return nil, err
	}

	output, err := systool.Run(ctx, program+"-save")
	return linefile.SplitLines(output), err
}

// snapshot is the rules in force, with the file that is to hold them.
type snapshot struct {
	path  string
	rules []string
}

func takeSnapshot(c *function.Call, named, family string) (snapshot, error) {
	path, err := rulesFile(c, named, family)
	if err != nil {
		return snapshot{}, err
	}
	rules, err := currentRules(c.Ctx, family)
	if err != nil {
		return snapshot{}, err
	}

	rules, err = applySaveFilters(c, rules)
	return snapshot{path, rules}, err
}

// isUnsaved reports whether the file has other rules.
func (s snapshot) isUnsaved() (bool, error) { return linefile.WouldChange(s.path, s.replace) }

func (s snapshot) save(c *function.Call) error {
	_, err := linefile.Change(c.Ctx, c.LockDir(), s.path, s.replace)
	return err
}

// replace leaves a file alone that differs only in its dates and counters.
func (s snapshot) replace(saved []string) []string {
	if slices.Equal(withoutDatesAndCounters(saved), withoutDatesAndCounters(s.rules)) {
		return saved
	}
	return s.rules
}

func withoutDatesAndCounters(lines []string) []string {
	var kept []string
	for _, line := range lines {
		if strings.HasPrefix(line, ":") {
			line, _, _ = strings.Cut(line, " [")
		}
		if !strings.HasPrefix(line, "#") {
			kept = append(kept, line)
		}
	}
	return kept
}

// applySaveFilters leaves out the lines that match the setting iptables.save_filters.
func applySaveFilters(c *function.Call, lines []string) ([]string, error) {
	filters, err := c.Invoke("config.option", []value.Value{value.Str("iptables.save_filters"), value.NewList()}, nil)
	if err != nil {
		return nil, err
	}

	for _, filter := range value.Texts(filters) {
		pattern, err := pyre.Compile(filter, 0)
		if err != nil {
			return nil, fmt.Errorf("iptables.save_filters: %w", err)
		}

		var kept []string
		for _, line := range lines {
			match, err := pattern.Search(line)
			if err != nil {
				return nil, err
			}
			if match == nil {
				kept = append(kept, line)
			}
		}
		lines = kept
	}
	return lines, nil
}

type saveArgs struct {
	Filename string `arg:"filename=None" doc:"the file; by default, the one that the distribution loads"`
	familyArg
}

func save(c *function.Call, a saveArgs) (value.Value, error) {
	current, err := takeSnapshot(c, a.Filename, a.Family)
	if err != nil {
		return nil, err
	}
	return value.Str("The rules are saved in " + current.path), current.save(c)
}
