// Package linefile edits the small text files that hold a machine's settings, line by line.
package linefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/host/filelock"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/textfile"
)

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

// edited returns what a file would hold once its lines have passed through change, and whether that differs. It keeps
// the file's encoding, and each line's end.
func edited(path string, change func(lines []string) []string) (data string, differs bool, err error) {
	old, mark, err := readIfThere(path)
	if err != nil {
		return "", false, err
	}

	lines := SplitLines(old)
	before := JoinLines(lines)
	after := JoinLines(change(lines))
	if after == before {
		return "", false, nil
	}

	data, err = mark.Save(withEndsOf(old, after))
	if err != nil {
		return "", false, fmt.Errorf("%s: %w", path, err)
	}
	return data, true, nil
}

// WouldChange reports whether change would alter a file's lines.
func WouldChange(path string, change func(lines []string) []string) (bool, error) {
	_, differs, err := edited(path, change)
	return differs, err
}

// Change passes a file's lines through change, stores them if they differ, and reports whether they did. It makes the
// file and its folder if need be, and keeps the owner and mode. It holds a lock in lockDir meanwhile, so that jobs and
// parallel states do not undo each other's edits.
func Change(ctx context.Context, lockDir, path string, change func(lines []string) []string) (bool, error) {
	release, err := filelock.Hold(ctx, lockDir, "line-files")
	if err != nil {
		return false, err
	}
	defer release()

	data, differs, err := edited(path, change)
	if err != nil || !differs {
		return false, err
	}

	if err := fileops.MakeDirs(filepath.Dir(path), fileops.Perms{}); err != nil {
		return false, err
	}
	err = fileops.WriteText(path, data, "")
	return err == nil, err
}

// withEndsOf gives the lines of text, which all end in LF, the ends that they have in old.
func withEndsOf(old, text string) string {
	unix := withLF(old)
	unended := unix[strings.LastIndexByte(unix, '\n')+1:]
	if unended != "" && strings.HasSuffix("\n"+text, "\n"+unended+"\n") {
		text = strings.TrimSuffix(text, "\n")
	}

	if endsLinesWithCR(old) {
		return strings.ReplaceAll(text, "\n", "\r")
	}
	return textedit.KeepLineEnds(old, text)
}

// JoinLines ends each line and joins them.
func JoinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}
