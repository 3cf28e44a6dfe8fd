package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/value"
)

const linesParams = "path:str, *args, **kwargs(are refused, but for args, which gives the lines as a list)"

var contentFunctions = []function.Function{
	{Name: "file.read", Params: "path:str, binary:bool=False", ReadOnly: true, OldRun: read, Doc: "Return a file's text, or with binary its bytes."},
	{Name: "file.write", Params: linesParams, OldRun: withLines("Wrote", write), Doc: "Replace a file's text with the given lines."},
	{Name: "file.append", Params: linesParams, OldRun: withLines("Wrote", appendLines), Doc: "Add lines to the end of a file."},
	{Name: "file.prepend", Params: linesParams, OldRun: withLines("Prepended", Prepend), Doc: "Add lines to the start of a file."},
	{Name: "file.search", Params: "path:str, pattern:str, flags=8, " + bufsizeParam + ", ignore_if_missing:bool=False, multiline:bool=False", ReadOnly: true, OldRun: search,
		Doc: "Report whether a pattern occurs in a file."},
	{Name: "file.contains", Params: "path:str, text:str", ReadOnly: true, OldRun: examines(contains), Doc: "Report whether a file holds some text."},
	{Name: "file.contains_regex", Params: "path:str, regex:str, lchar:str=''", ReadOnly: true, OldRun: examines(containsRegex), Doc: "Report whether a line of a file matches a pattern."},
	{Name: "file.contains_glob", Params: "path:str, glob_expr:str", ReadOnly: true, OldRun: examines(containsGlob), Doc: "Report whether a file's whole text fits a shell pattern."},
	{Name: "file.seek_read", Params: "path:str, size:int, offset:int", ReadOnly: true, OldRun: seekRead, Doc: "Return bytes from an offset in a file."},
	{Name: "file.seek_write", Params: "path:str, data:str, offset:int", OldRun: seekWrite, Doc: "Write at an offset in a file, and return the number of bytes."},
	{Name: "file.truncate", Params: "path:str, length:int", OldRun: truncate, Doc: "Set a file's length."},
}

func read(c *function.Call) (value.Value, error) {
	data, err := fileops.Read(Path(c, "path"))
	switch {
	case err != nil || c.Bool("binary"):
		return value.Bytes(data), err
	case !utf8.ValidString(data):
		return nil, errors.New("the file is not UTF-8 text: pass binary=True")
	}
	return value.Str(strings.ReplaceAll(data, "\r\n", "\n")), nil
}

func withLines(verb string, change func(path string, lines []string) error) runner {
	return func(c *function.Call) (value.Value, error) {
		items := c.Rest
		for key, v := range c.Extra.All() {
			switch name := value.Text(key); {
			case name == "args":
				var isList bool
				if items, isList = value.Sequence(v); !isList {
					items = []value.Value{v}
				}
			case !strings.HasPrefix(name, "__pub_"):
				return nil, function.BadArgument("a line that holds '=' reads as a keyword: pass it in args=[...]")
			}
		}
		path := Path(c, "path")
		return value.Str(fmt.Sprintf(`%s %d lines to "%s"`, verb, len(items), path)), change(path, texts(items))
	}
}

func texts(items []value.Value) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = value.Text(item)
	}
	return all
}

func write(path string, lines []string) error {
	return fileops.WriteText(path, textedit.Append("", lines...), "")
}

func appendLines(path string, lines []string) error {
	if _, err := fileops.Stat(path); err != nil {
		return err
	}
	return fileops.AppendLines(path, lines)
}

// Prepend puts lines before the text of a file, which it makes if need be.
func Prepend(path string, lines []string) error {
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

func seekRead(c *function.Call) (value.Value, error) {
	if size := c.Int("size"); size < 0 || size > fileops.MaxText {
		return nil, function.BadArgument("size must be from 0 to %d", fileops.MaxText)
	}
	file, err := fileops.Open(Path(c, "path"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, int64(c.Int("offset")), int64(c.Int("size"))))
	return value.Bytes(data), err
}

func seekWrite(c *function.Call) (value.Value, error) {
	file, err := fileops.OpenExisting(Path(c, "path"), os.O_WRONLY)
	if err != nil {
		return nil, err
	}
	n, err := file.WriteAt([]byte(c.Str("data")), int64(c.Int("offset")))
	return value.Int(n), errors.Join(err, file.Sync(), file.Close())
}

func truncate(c *function.Call) (value.Value, error) {
	file, err := fileops.OpenExisting(Path(c, "path"), os.O_WRONLY)
	if err != nil {
		return nil, err
	}
	err = file.Truncate(int64(c.Int("length")))
	return value.None, errors.Join(err, file.Close())
}
