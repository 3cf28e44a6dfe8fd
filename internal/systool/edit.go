package systool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/module"
)

// editing keeps jobs and parallel states from undoing each other's edits.
var editing sync.Mutex

// Lines returns a file's lines without their ends. A missing file has none.
func Lines(path string) ([]string, error) {
	text, err := readIfThere(path)
	return SplitLines(text), err
}

func readIfThere(path string) (string, error) {
	text, err := fileops.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// SplitLines returns the lines of a text without their ends.
func SplitLines(text string) (lines []string) {
	if !strings.Contains(text, "\n") { // old Macs end lines with CR alone
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

const byteOrderMark = "\ufeff"

// Edit passes a file's lines through change and reports whether they differ.
// Unless dry is set it then stores them, making the file and its folder if need
// be. The file keeps its owner, mode, kind of line end and byte order mark.
func Edit(path string, dry bool, change func(lines []string) []string) (changed bool, err error) {
	editing.Lock()
	defer editing.Unlock()
	old, err := readIfThere(path)
	if err != nil {
		return false, err
	}
	lines := SplitLines(old)
	before := JoinLines(lines)
	text := JoinLines(change(lines))
	if text == before || dry {
		return text != before, nil
	}
	if first, _, _ := strings.Cut(old, "\n"); strings.HasSuffix(first, "\r") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(old, byteOrderMark) {
		text = byteOrderMark + text
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return false, err
	}
	err = fileops.WriteText(path, text, "")
	return err == nil, err
}

// JoinLines ends each line and joins them.
func JoinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// CheckWords refuses what a tool or a file would not take as one plain word.
func CheckWords(what string, words ...string) error {
	for _, word := range words {
		if word == "" || word[0] == '-' || strings.ContainsFunc(word, func(r rune) bool { return r == '#' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
			return module.BadArgument("%s must be one word, without # or a leading dash", what)
		}
	}
	return nil
}

// CheckLine refuses text that would spill into another line of a file.
func CheckLine(what, text string) error {
	if strings.ContainsAny(text, "\r\n\x00") {
		return module.BadArgument("%s must be one line", what)
	}
	return nil
}
