package hosts

import (
	"slices"
	"strings"
)

// table is the lines of a hosts file. An edit rewrites only the lines that it concerns.
type table struct{ lines []string }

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

// addresses returns the addresses that have a name.
func (t *table) addresses(name string) (ips []string) {
	for _, line := range t.lines {
		if e := parse(line); slices.Contains(e.names, name) && !slices.Contains(ips, e.ip) {
			ips = append(ips, e.ip)
		}
	}
	return ips
}

// names returns the names of an address, from all its lines.
func (t *table) names(ip string) (names []string) {
	for _, line := range t.lines {
		if e := parse(line); e.ip == ip {
			names = append(names, e.names...)
		}
	}
	return names
}

// rewrite passes each entry of an address through change, and drops those that it leaves without names.
func (t *table) rewrite(ip string, change func(e *entry)) (changed bool) {
	var kept []string
	for _, line := range t.lines {
		e := parse(line)
		before := e.String()
		if e.ip == ip && ip != "" {
			change(&e)
		}
		if e.String() == before {
			kept = append(kept, line)
			continue
		}

		changed = true
		if len(e.names) > 0 {
			kept = append(kept, e.String())
		}
	}

	t.lines = kept
	return changed
}

// add gives an address a further name, on its first line, and reports whether that is new.
func (t *table) add(ip, name string) bool {
	if slices.Contains(t.names(ip), name) {
		return false
	}

	placed := false
	t.rewrite(ip, func(e *entry) {
		if !placed {
			e.names = append(e.names, name)
			placed = true
		}
	})
	if !placed {
		t.lines = append(t.lines, entry{ip: ip, names: []string{name}}.String())
	}
	return true
}

// remove takes a name from an address, and reports whether it had it.
func (t *table) remove(ip, name string) bool {
	return t.rewrite(ip, func(e *entry) {
		e.names = slices.DeleteFunc(e.names, func(other string) bool { return other == name })
	})
}

// setNames leaves an address one line with these names, or none without any.
func (t *table) setNames(ip string, names []string) {
	unplaced := names
	t.rewrite(ip, func(e *entry) {
		e.names = unplaced
		unplaced = nil
	})
	if len(unplaced) > 0 {
		t.lines = append(t.lines, entry{ip: ip, names: unplaced}.String())
	}
}

// setComment sets the comment after an address, and reports whether it was another.
func (t *table) setComment(ip, comment string) bool {
	return t.rewrite(ip, func(e *entry) { e.comment = strings.TrimSpace(comment) })
}
