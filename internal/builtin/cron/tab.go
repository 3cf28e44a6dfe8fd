package cron

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
)

// The marks are Salt's, so that each program takes over the other's entries.
const (
	managedMark    = "# Lines below here are managed by Salt, do not edit"
	identifierMark = "SALT_CRON_IDENTIFIER:"
	disabledMark   = "#DISABLED#"
)

// outcome is what an edit did, in Salt's words.
type outcome string

const (
	present outcome = "present"
	absent  outcome = "absent"
	added   outcome = "new"
	updated outcome = "updated"
	removed outcome = "removed"
)

func (o outcome) changed() bool { return o != present && o != absent }

// entry is a job with the comments above it, a variable, or any other lines.
type entry struct {
	lines       []string
	job         *job
	name, value string
}

// tab is a crontab. Only what stands below the mark is managed, and an edit rewrites only the lines that it concerns.
type tab struct {
	above   []string
	mark    string
	entries []entry
}

// splitLines ends lines as cron does, to which a CR is part of the command.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func isMark(line string) bool { return strings.TrimRight(line, "\r") == managedMark }

func parse(text string) *tab {
	lines := splitLines(text)
	mark := slices.IndexFunc(lines, isMark)
	if mark < 0 {
		return &tab{above: lines, mark: managedMark}
	}

	t := &tab{above: lines[:mark], mark: lines[mark]}
	var comments []string
	for _, line := range lines[mark+1:] {
		e := parseEntry(line)
		if e.job == nil && strings.HasPrefix(line, "#") {
			comments = append(comments, line)
			continue
		}

		// Comments belong to the job below them. Any others are an entry of their own.
		if e.job != nil {
			e.job.annotate(comments)
			e.lines = slices.Concat(comments, e.lines)
		} else if comments != nil {
			t.entries = append(t.entries, entry{lines: comments})
		}
		t.entries = append(t.entries, e)
		comments = nil
	}

	t.entries = append(t.entries, entry{lines: comments})
	return t
}

func parseEntry(line string) entry {
	e := entry{lines: []string{line}}
	text, disabled := strings.CutPrefix(line, disabledMark)
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "#") {
		return e
	}

	name, setting, assigns := strings.Cut(text, "=")
	if assigns && !disabled && len(strings.Fields(name)) == 1 {
		e.name, e.value = strings.TrimSpace(name), strings.TrimSpace(setting)
		return e
	}

	fields, count := strings.Fields(text), len(timeFields)
	if strings.HasPrefix(text, "@") {
		count = 1
	}
	if len(fields) <= count {
		return e
	}

	// The command is cut from the text, to keep the spaces within it.
	for _, field := range fields[:count] {
		text = strings.TrimSpace(text[len(field):])
	}
	e.job = &job{when: fields[:count], command: text, disabled: disabled}
	return e
}

func (t *tab) String() string {
	lines := append(slices.Clone(t.above), t.mark)
	for _, e := range t.entries {
		lines = append(lines, e.lines...)
	}
	return linefile.JoinLines(lines)
}

// find returns the index of a job that runs at some times, or -1.
// It prefers the job with the identifier to one that has the command and no identifier.
func (t *tab) find(command, identifier string, when []string) int {
	index := func(same func(*job) bool) int {
		return slices.IndexFunc(t.entries, func(e entry) bool { return e.job != nil && same(e.job) && e.job.runsAt(when) })
	}

	if at := index(func(j *job) bool { return identifier != "" && j.identifier == identifier }); at >= 0 {
		return at
	}
	return index(func(j *job) bool { return j.identifier == "" && j.command == command })
}

// setJob adds a job, or updates the one that it identifies.
func (t *tab) setJob(j job) outcome {
	at := t.find(j.command, j.identifier, nil)
	if at < 0 {
		t.addJob(j)
		return added
	}

	old := t.entries[at].job
	j.when = drawTimes(j.when, old.when)
	j.comment = cmp.Or(j.comment, old.comment)
	if slices.Equal(j.lines(), old.lines()) {
		return present
	}

	t.entries[at] = entry{lines: j.lines(), job: &j}
	return updated
}

// addJob keeps Salt's order, in which the special jobs come last.
func (t *tab) addJob(j job) {
	at := slices.IndexFunc(t.entries, func(e entry) bool { return e.job != nil && e.job.isSpecial() })
	if at < 0 || j.isSpecial() {
		at = len(t.entries)
	}

	j.when = drawTimes(j.when, nil)
	t.entries = slices.Insert(t.entries, at, entry{lines: j.lines(), job: &j})
}

// removeJob removes the job that j identifies, if it runs at j's times.
func (t *tab) removeJob(j job) outcome {
	at := t.find(j.command, j.identifier, j.when)
	if at < 0 {
		return absent
	}

	t.entries = slices.Delete(t.entries, at, at+1)
	return removed
}

// removeJobs is removeJob for every job that fits.
func (t *tab) removeJobs(j job) outcome {
	result := absent
	for t.removeJob(j) == removed {
		result = removed
	}
	return result
}

// setVariable sets a variable. A new one goes after those at the top, so that it holds for all the managed jobs.
func (t *tab) setVariable(name, text string) outcome {
	text = cmp.Or(strings.TrimSpace(text), `""`)
	variable := entry{lines: []string{name + "=" + text}, name: name, value: text}

	end := 0
	for i, e := range t.entries {
		switch {
		case e.name == name && e.value == text:
			return present
		case e.name == name:
			t.entries[i] = variable
			return updated
		case e.name != "" && end == i:
			end++
		}
	}

	t.entries = slices.Insert(t.entries, end, variable)
	return added
}

func (t *tab) removeVariable(name string) outcome {
	before := len(t.entries)
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.name == name && name != "" })
	if len(t.entries) == before {
		return absent
	}
	return removed
}
