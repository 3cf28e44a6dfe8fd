package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
)

var writeFunctions = []function.Function{
	{Name: "file.write", Run: withLines("Wrote", writeLines), Doc: "Replace a file's text with the given lines."},
	{Name: "file.append", Run: withLines("Wrote", appendLines), Doc: "Add lines to the end of a file."},
	{Name: "file.prepend", Run: withLines("Prepended", prependLines), Doc: "Add lines to the start of a file."},
	{
		Name: "file.seek_write", Run: function.With(seekWrite),
		Doc: "Write at an offset in a file, and return the number of bytes.",
	},
	{Name: "file.truncate", Run: function.With(truncate), Doc: "Set a file's length."},
}

type linesArgs struct {
	fileArg
	Lines []string    `arg:"*args" doc:"the lines"`
	Extra *value.Dict `arg:"**kwargs" doc:"are refused, but for args, which gives the lines as a list"`
}

func (a linesArgs) lines() ([]string, error) {
	lines := a.Lines
	for key, v := range a.Extra.All() {
		name := value.Text(key)
		switch {
		case name == "args" && value.IsNone(v):
			lines = []string{value.Text(v)} // like any other lone value, it is one line
		case name == "args":
			lines = value.Texts(v)
		case !strings.HasPrefix(name, "__pub_"):
			return nil, function.BadArgument("a line that holds '=' reads as a keyword: pass it in args=[...]")
		}
	}

	return lines, nil
}

// withLines makes a function that puts lines in a file. Its return starts with verb.
func withLines(verb string, put func(path string, lines []string) error) function.Handler {
	return function.With(func(c *function.Call, a linesArgs) (value.Value, error) {
		lines, err := a.lines()
		if err != nil {
			return nil, err
		}

		path := expand(c, a.Path)
		if err := put(path, lines); err != nil {
			return nil, err
		}
		return value.Str(fmt.Sprintf(`%s %d lines to "%s"`, verb, len(lines), path)), nil
	})
}

func writeLines(path string, lines []string) error {
	return fileops.WriteText(path, textedit.Append("", lines...), "")
}

// appendLines fails if the file is missing.
func appendLines(path string, lines []string) error {
	if _, err := fileops.Stat(path); err != nil {
		return err
	}
	return fileops.AppendLines(path, lines)
}

// prependLines makes the file if it is missing.
func prependLines(path string, lines []string) error {
	text, mark, err := fileops.ReadMarked(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	data, err := mark.Save(textedit.Prepend(text, lines...))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return fileops.WriteText(path, data, "")
}

type seekWriteArgs struct {
	fileArg
	Data   string `arg:"data" doc:"what to write"`
	Offset int64  `arg:"offset" doc:"where to start, in bytes"`
}

func seekWrite(c *function.Call, a seekWriteArgs) (value.Value, error) {
	file, err := fileops.OpenExisting(expand(c, a.Path), os.O_WRONLY)
	if err != nil {
		return nil, err
	}

	n, err := file.WriteAt([]byte(a.Data), a.Offset)
	return value.Int(n), errors.Join(err, file.Sync(), file.Close())
}

type truncateArgs struct {
	fileArg
	Length int64 `arg:"length" doc:"its new length, in bytes"`
}

func truncate(c *function.Call, a truncateArgs) (value.Value, error) {
	file, err := fileops.OpenExisting(expand(c, a.Path), os.O_WRONLY)
	if err != nil {
		return nil, err
	}

	err = file.Truncate(a.Length)
	return value.None, errors.Join(err, file.Close())
}
