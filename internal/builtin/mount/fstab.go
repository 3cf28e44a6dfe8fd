package mount

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// outcome is what an edit does to fstab, in Salt's words.
type outcome string

const (
	outcomePresent outcome = "present"
	outcomeNew     outcome = "new"
	outcomeChange  outcome = "change"
)

// readEntries returns the entries of a file like fstab.
func readEntries(config string) ([]entry, error) {
	lines, err := linefile.Lines(config)
	if err != nil {
		return nil, err
	}

	var entries []entry
	for _, line := range lines {
		if e, ok := parseEntry(line); ok {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// entryEdit adds an entry to a file like fstab, or puts it in the place of those that match it.
type entryEdit struct {
	config string
	entry  entry
	// matchOn names the fields in which a line must agree with the entry. It may be empty, or "auto".
	matchOn []string
	// keep leaves a line that matches as it is.
	keep bool
}

// preview returns what write would do.
func (edit entryEdit) preview() (outcome, error) {
	if err := edit.check(); err != nil {
		return "", err
	}

	var result outcome
	_, err := linefile.WouldChange(edit.config, func(lines []string) []string {
		lines, result = edit.applyTo(lines)
		return lines
	})
	return result, err
}

func (edit entryEdit) write(c *function.Call) (outcome, error) {
	if err := edit.check(); err != nil {
		return "", err
	}

	var result outcome
	_, err := linefile.Change(c.Ctx, c.LockDir(), edit.config, func(lines []string) []string {
		lines, result = edit.applyTo(lines)
		return lines
	})
	return result, err
}

func (edit entryEdit) isAuto() bool {
	return len(edit.matchOn) == 0 || slices.Equal(edit.matchOn, []string{"auto"})
}

func (edit entryEdit) check() error {
	e := edit.entry
	if e.device == "" || e.name == "" || e.fstype == "" || e.device[0] == '#' || strings.Contains(e.String(), "\x00") {
		return function.BadArgument("an entry needs a device, a mount point and a type, without a NUL")
	}

	isUnknown := func(key string) bool { return !e.fields().Has(key) }
	if !edit.isAuto() && slices.ContainsFunc(edit.matchOn, isUnknown) {
		return function.BadArgument("match_on must be auto, or any of device, name, fstype, opts, dump and pass_num")
	}
	return nil
}

func (edit entryEdit) applyTo(lines []string) ([]string, outcome) {
	found := edit.matchingLines(lines)
	if len(found) == 0 {
		return append(lines, edit.entry.String()), outcomeNew
	}

	result := outcomePresent
	for _, i := range found {
		other, _ := parseEntry(lines[i])
		if other.sorted() != edit.entry.sorted() && !edit.keep {
			_, comment := cutComment(lines[i])
			lines[i], result = edit.entry.String()+comment, outcomeChange
		}
	}
	return lines, result
}

// matchingLines returns the indexes of the lines that the entry replaces.
func (edit entryEdit) matchingLines(lines []string) []int {
	e := edit.entry
	if !edit.isAuto() {
		own := e.sorted().fields()
		return findEntries(lines, func(other entry) bool {
			theirs := other.sorted().fields()
			return !slices.ContainsFunc(edit.matchOn, func(key string) bool { return own.At(key) != theirs.At(key) })
		})
	}

	exact := findEntries(lines, func(other entry) bool { return other.device == e.device && other.name == e.name })
	if len(exact) > 0 {
		return exact
	}
	if !e.hasExclusiveDevice() {
		return findEntries(lines, func(other entry) bool { return other.name == e.name })
	}

	// A disk's only line is moved to the new mount point. If it has several, there is no telling which one is meant.
	isSameDisk := func(other entry) bool { return other.device == e.device && other.hasExclusiveDevice() }
	found := findEntries(lines, isSameDisk)
	if len(found) > 1 {
		return nil
	}
	return found
}

// findEntries returns the indexes of the lines whose entries fit.
func findEntries(lines []string, fits func(entry) bool) []int {
	var found []int
	for i, line := range lines {
		if e, ok := parseEntry(line); ok && fits(e) {
			found = append(found, i)
		}
	}
	return found
}

// entryRemoval removes the entries of a mount point, and only a device's if one is named.
type entryRemoval struct{ config, name, device string }

// preview reports whether write would change the file.
func (r entryRemoval) preview() (bool, error) { return linefile.WouldChange(r.config, r.applyTo) }

func (r entryRemoval) write(c *function.Call) (changed bool, err error) {
	return linefile.Change(c.Ctx, c.LockDir(), r.config, r.applyTo)
}

func (r entryRemoval) applyTo(lines []string) []string {
	wanted := entry{name: r.name, device: r.device}.normalized()
	return slices.DeleteFunc(lines, func(line string) bool {
		e, ok := parseEntry(line)
		return ok && e.name == wanted.name && (r.device == "" || e.device == wanted.device)
	})
}
