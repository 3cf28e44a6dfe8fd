package hosts

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Table is the lines of a hosts file. An edit rewrites only the lines that it concerns.
type Table struct{ lines []string }

type entry struct {
	ip      string
	names   []string
	comment string
}

// parse gives an entry without an address for a blank line or a comment.
func parse(line string) entry {
	text, comment, _ := strings.Cut(line, "#")
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return entry{}
	}
	return entry{fields[0], fields[1:], strings.TrimSpace(comment)}
}

func (e entry) String() string {
	line := e.ip + "\t\t" + strings.Join(e.names, " ")
	if e.comment != "" {
		line += "\t\t# " + e.comment
	}
	return line
}

func path(c *function.Call) (string, error) {
	configured, err := c.Invoke("config.option", []value.Value{value.Str("hosts.file")}, nil)
	switch {
	case value.Truth(configured):
		return value.Text(configured), err
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("SystemRoot"), `System32\drivers\etc\hosts`), err
	}
	return "/etc/hosts", err
}

// Edit lets change work on the hosts file, and stores the result unless dry is set.
func Edit(c *function.Call, dry bool, change func(*Table)) error {
	file, err := path(c)
	if err != nil {
		return err
	}
	_, err = linefile.Edit(file, dry, func(lines []string) []string {
		table := &Table{lines}
		change(table)
		return table.lines
	})
	return err
}

// Check refuses addresses and names that a hosts file cannot hold.
func Check(ips, names []string, comment string) error {
	for _, ip := range ips {
		if _, err := netip.ParseAddr(ip); err != nil || function.CheckWords("ip", ip) != nil {
			return fmt.Errorf("%q is not an IP address", ip)
		}
	}
	return cmp.Or(function.CheckWords("a host name", names...), function.CheckLine("comment", comment))
}

// SplitNames returns the host names in some texts, each of which may hold several on one line.
func SplitNames(texts ...string) ([]string, error) {
	var names []string
	for _, text := range texts {
		if err := function.CheckLine("a host name", strings.TrimSpace(text)); err != nil {
			return nil, err
		}
		names = append(names, strings.Fields(text)...)
	}
	return names, nil
}

// Addresses returns the addresses that have a name.
func (t *Table) Addresses(name string) (ips []string) {
	for _, line := range t.lines {
		if e := parse(line); slices.Contains(e.names, name) && !slices.Contains(ips, e.ip) {
			ips = append(ips, e.ip)
		}
	}
	return ips
}

// Names returns the names of an address, from all its lines.
func (t *Table) Names(ip string) (names []string) {
	for _, line := range t.lines {
		if e := parse(line); e.ip == ip {
			names = append(names, e.names...)
		}
	}
	return names
}

// rewrite passes each entry of an address through change, and drops those left without names.
func (t *Table) rewrite(ip string, change func(e *entry)) (changed bool) {
	var kept []string
	for _, line := range t.lines {
		if e := parse(line); e.ip == ip && ip != "" {
			before := e.String()
			if change(&e); e.String() != before {
				if line, changed = e.String(), true; len(e.names) == 0 {
					continue
				}
			}
		}
		kept = append(kept, line)
	}
	t.lines = kept
	return changed
}

// Add gives an address a further name, and reports whether that is new.
func (t *Table) Add(ip, name string) bool {
	if slices.Contains(t.Names(ip), name) {
		return false
	}
	missing := []string{name}
	if !t.rewrite(ip, func(e *entry) { e.names, missing = append(e.names, missing...), nil }) {
		t.lines = append(t.lines, entry{ip: ip, names: missing}.String())
	}
	return true
}

// Remove takes a name from an address, and reports whether it had it.
func (t *Table) Remove(ip, name string) bool {
	return t.rewrite(ip, func(e *entry) { e.names = slices.DeleteFunc(e.names, func(other string) bool { return other == name }) })
}

// Set leaves an address one line with these names, or none without any.
func (t *Table) Set(ip string, names []string) {
	t.rewrite(ip, func(e *entry) { e.names, names = names, nil })
	if len(names) > 0 {
		t.lines = append(t.lines, entry{ip: ip, names: names}.String())
	}
}

// Comment sets the comment after an address, and reports whether it was another.
func (t *Table) Comment(ip, comment string) bool {
	return t.rewrite(ip, func(e *entry) { e.comment = strings.TrimSpace(comment) })
}
