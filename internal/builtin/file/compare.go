package file

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/builtin/internal/private"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/diff"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// maxDiffed is the size of the largest file whose changes are shown line by line.
	maxDiffed = 4 << 20
	// obfuscatedDiff stands in for a diff under the setting obfuscate_templates.
	obfuscatedDiff = "<Obfuscated Template>"
)

func obfuscatesTemplates(c *function.Call) bool {
	return value.Truth(c.Env.Settings.Opts.At("obfuscate_templates"))
}

// diffVisibility reads show_changes and its old name for a managed file. False wins over True, and None says nothing.
func diffVisibility(flags ...function.Opt[bool]) private.Visibility {
	visibility := private.IfPublic
	for _, flag := range flags {
		switch {
		case !flag.Set:
		case !flag.Value:
			return private.Never
		case flag.Given:
			visibility = private.Always
		}
	}
	return visibility
}

// matchesFile reports whether the file at path has this content.
func (c *fileContent) matchesFile(path string, info fs.FileInfo) (bool, error) {
	// The sizes of files in /proc and /sys say nothing, and are never above a page.
	sizeIsReliable := max(info.Size(), c.size()) > int64(os.Getpagesize())
	if !info.Mode().IsRegular() || sizeIsReliable && info.Size() != c.size() {
		return false, nil
	}

	if c.file == nil {
		held, err := fileops.Read(path)
		return held == c.text, err
	}

	want, err := c.sum()
	if err != nil {
		return false, err
	}
	have, err := hashFile(path, "sha256")
	return have == want, err
}

// readForDiff returns the start of a stream: all of it, if that is not too much for a diff.
func readForDiff(stream io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer stream.Close()

	data, err := io.ReadAll(io.LimitReader(stream, maxDiffed+1))
	return string(data), err
}

// describeChange returns the diff between two results of readForDiff, or says why there is none to show.
func describeChange(oldName, before, newName, after string) string {
	wasText, isText := fileops.IsText(before), fileops.IsText(after)
	switch {
	case !wasText && !isText:
		return "Replace binary file"
	case !wasText:
		return "Replace binary file with text file"
	case !isText:
		return "Replace text file with binary file"
	case max(len(before), len(after)) > maxDiffed:
		return "Replace large file"
	}
	return escapeInvalidUTF8(diff.Files(oldName, before, newName, after))
}

// escapeInvalidUTF8 returns text as it can be shown: a byte that is not UTF-8 is spelt as \xe9 is.
func escapeInvalidUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}

	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, text[0])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
