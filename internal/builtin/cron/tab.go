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

// Outcome is what an edit did, in Salt's words.
type Outcome string

// The outcomes.
const (
	present Outcome = "present"
	absent  Outcome = "absent"
	added   Outcome = "new"
	updated Outcome = "updated"
	removed Outcome = "removed"
)

// Changed reports whether the crontab is now another.
func (o Outcome) Changed() bool { return o != present && o != absent }

// Job is one command of a crontab.
type Job struct {
	// When holds five time fields, or one word such as @daily.
	When                []string
	Command, Identifier string
	// Comment is nil for none. In an edit, nil keeps what is there.
	Comment  *string
	Disabled bool
}

func (j *Job) special() bool { return len(j.When) == 1 }

func (j *Job) lines() (lines []string) {
	var note []string
	if j.Comment != nil && *j.Comment != "" {
		note = append(note, *j.Comment)
	}
	if j.Identifier != "" {
		note = append(note, identifierMark+j.Identifier)
	}
	for _, line := range linefile.SplitLines(strings.Join(note, " ")) {
		lines = append(lines, "# "+line)
	}
	line := strings.Join(j.When, " ") + " " + j.Command
	if j.Disabled {
		line = disabledMark + line
	}
	return append(lines, line)
}

// entry is a job with the comments above it, a variable, or any other line.
type entry struct {
	lines       []string
	job         *Job
	name, value string
}

// Tab is a crontab. Only what stands below the mark is managed, and an edit
// rewrites only the lines that it concerns.
type Tab struct {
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

func parse(text string) *Tab {
	t := &Tab{above: splitLines(text), mark: managedMark}
	mark := slices.IndexFunc(t.above, isMark)
	if mark < 0 {
		return t
	}
	t.mark = t.above[mark]

	var comments []string
	for _, line := range t.above[mark+1:] {
		e := parseEntry(line)
		if e.job == nil && strings.HasPrefix(line, "#") {
			comments = append(comments, line)
			continue
		}
		if e.job != nil {
			e.job.annotate(comments)
			e.lines = slices.Concat(comments, e.lines)
		} else if comments != nil {
			t.entries = append(t.entries, entry{lines: comments})
		}
		t.entries, comments = append(t.entries, e), nil
	}
	t.above, t.entries = t.above[:mark], append(t.entries, entry{lines: comments})
	return t
}

func parseEntry(line string) entry {
	e := entry{lines: []string{line}}
	text, disabled := strings.CutPrefix(line, disabledMark)
	text = strings.TrimSpace(text)
	fields, count := strings.Fields(text), len(timeFields)
	if strings.HasPrefix(text, "@") {
		count = 1
	}
	name, setting, assigns := strings.Cut(text, "=")
	switch {
	case strings.HasPrefix(text, "#"):
	case assigns && !disabled && len(strings.Fields(name)) == 1:
		e.name, e.value = strings.TrimSpace(name), strings.TrimSpace(setting)
	case len(fields) > count:
		for _, field := range fields[:count] {
			text = strings.TrimSpace(text[len(field):])
		}
		e.job = &Job{When: fields[:count], Command: text, Disabled: disabled}
	}
	return e
}

func (j *Job) annotate(comments []string) {
	var texts []string
	for _, line := range comments {
		text, identifier, found := strings.Cut(strings.TrimPrefix(strings.TrimRight(line[1:], "\r"), " "), identifierMark)
		if found {
			text, j.Identifier = strings.TrimRight(text, " "), strings.TrimSpace(identifier)
		}
		texts = append(texts, text)
	}
	if texts != nil {
		j.Comment = new(strings.Join(texts, "\n"))
	}
}

func (t *Tab) String() string {
	lines := append(slices.Clone(t.above), t.mark)
	for _, e := range t.entries {
		lines = append(lines, e.lines...)
	}
	return linefile.JoinLines(lines)
}

// find prefers the job with the identifier to one that has the command and no identifier.
func (t *Tab) find(command, identifier string, fits func(*Job) bool) int {
	index := func(same func(*Job) bool) int {
		return slices.IndexFunc(t.entries, func(e entry) bool { return e.job != nil && same(e.job) && fits(e.job) })
	}
	if at := index(func(j *Job) bool { return identifier != "" && j.Identifier == identifier }); at >= 0 {
		return at
	}
	return index(func(j *Job) bool { return j.Identifier == "" && j.Command == command })
}

// SetJob adds a job, or updates the one that it identifies.
func (t *Tab) SetJob(job Job) Outcome {
	at := t.find(job.Command, job.Identifier, func(*Job) bool { return true })
	if at < 0 {
		job.When = settle(job.When, nil)
		at = slices.IndexFunc(t.entries, func(e entry) bool { return e.job != nil && e.job.special() })
		if at < 0 || job.special() {
			at = len(t.entries)
		}
		t.entries = slices.Insert(t.entries, at, entry{lines: job.lines(), job: &job})
		return added
	}
	old := t.entries[at].job
	job.When, job.Comment = settle(job.When, old.When), cmp.Or(job.Comment, old.Comment)
	if slices.Equal(job.lines(), old.lines()) {
		return present
	}
	t.entries[at] = entry{lines: job.lines(), job: &job}
	return updated
}

// RemoveJob removes the job that the other identifies, if it runs at those times. An empty field fits any.
func (t *Tab) RemoveJob(job Job) Outcome {
	at := t.find(job.Command, job.Identifier, func(other *Job) bool {
		return job.When == nil || slices.EqualFunc(job.When, other.When, func(wanted, has string) bool {
			return wanted == "" || wanted == has || wanted == random && has != "*"
		})
	})
	if at < 0 {
		return absent
	}
	t.entries = slices.Delete(t.entries, at, at+1)
	return removed
}

// RemoveJobs is RemoveJob for every job that fits.
func (t *Tab) RemoveJobs(job Job) Outcome {
	outcome := absent
	for t.RemoveJob(job) == removed {
		outcome = removed
	}
	return outcome
}

// SetVariable sets a variable for all the managed jobs.
func (t *Tab) SetVariable(name, text string) Outcome {
	text = cmp.Or(strings.TrimSpace(text), `""`)
	variable, end := entry{lines: []string{name + "=" + text}, name: name, value: text}, 0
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

// RemoveVariable removes a variable.
func (t *Tab) RemoveVariable(name string) Outcome {
	before := len(t.entries)
	if t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.name == name && name != "" }); len(t.entries) == before {
		return absent
	}
	return removed
}
