// Package linefile edits the small text files that hold a machine's settings, line by line.
package linefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/host/filelock"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

// editing keeps jobs and parallel states from undoing each other's edits.
var editing sync.Mutex

// Lines returns a file's lines without their ends. A missing file has none.
func Lines(path string) ([]string, error) {
	text, _, err := readIfThere(path)
	return SplitLines(text), err
}

func readIfThere(path string) (string, textfile.Mark, error) {
	text, mark, err := fileops.ReadMarked(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", nil
	}
	return text, mark, err
}

// SplitLines returns the lines of a text without their ends.
func SplitLines(text string) (lines []string) {
	for line := range strings.Lines(withLF(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// endsLinesWithCR reports whether lines end with CR alone, as on old Macs.
func endsLinesWithCR(text string) bool {
	return strings.Contains(text, "\r") && !strings.Contains(text, "\n")
}

func withLF(text string) string {
	if endsLinesWithCR(text) {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return textedit.Unix(text)
}

// Edit passes a file's lines through change and reports whether they differ.
// Unless dry is set it then stores them, making the file and its folder if need
// be. The file keeps its owner, mode and encoding, and each line keeps its end.
func Edit(path string, dry bool, change func(lines []string) []string) (changed bool, err error) {
	editing.Lock()
	defer editing.Unlock()

	old, mark, err := readIfThere(path)
	if err != nil {
		return false, err
	}
	lines := SplitLines(old)
	before := JoinLines(lines)
	after := JoinLines(change(lines))
	if after == before {
		return false, nil
	}

	data, err := mark.Save(withEndsOf(old, after))
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	if dry {
		return true, nil
	}

	if err := fileops.MakeDirs(filepath.Dir(path), fileops.Perms{}); err != nil {
		return false, err
	}
	err = fileops.WriteText(path, data, "")
	return err == nil, err
}

// WouldChange reports whether change would alter a file's lines.
func WouldChange(path string, change func(lines []string) []string) (bool, error) {
	return Edit(path, true, change)
}

// Change passes a file's lines through change, stores them if they differ, and reports whether they did. It holds a
// lock in lockDir meanwhile, so that jobs do not undo each other's edits.
func Change(ctx context.Context, lockDir, path string, change func(lines []string) []string) (bool, error) {
	release, err := filelock.Hold(ctx, lockDir, "line-files")
	if err != nil {
		return false, err
	}
	defer release()
	return Edit(path, false, change)
}

// withEndsOf gives the lines of edited, which all end in LF, the ends that they have in old.
func withEndsOf(old, edited string) string {
	unix := withLF(old)
	unended := unix[strings.LastIndexByte(unix, '\n')+1:]
	if unended != "" && strings.HasSuffix("\n"+edited, "\n"+unended+"\n") {
		edited = strings.TrimSuffix(edited, "\n")
	}

	if endsLinesWithCR(old) {
		return strings.ReplaceAll(edited, "\n", "\r")
	}
	return textedit.KeepLineEnds(old, edited)
}

// JoinLines ends each line and joins them.
func JoinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
