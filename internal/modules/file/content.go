package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/textedit"
	"github.com/brinemesh/brine/internal/value"
)

const linesParams = "path:str, *args, **kwargs"

var contentFunctions = []module.Function{
	{Name: "file.read", Params: "path:str, binary:bool=False", ReadOnly: true, Run: read, Doc: "Return a file's text, or with binary its bytes."},
	{Name: "file.write", Params: linesParams, Run: withLines("Wrote", write), Doc: "Replace a file's text with the given lines."},
	{Name: "file.append", Params: linesParams, Run: withLines("Wrote", appendLines), Doc: "Add lines to the end of a file."},
	{Name: "file.prepend", Params: linesParams, Run: withLines("Prepended", prepend), Doc: "Add lines to the start of a file."},
	{Name: "file.search", Params: "path:str, pattern:str, flags=8, bufsize=1, ignore_if_missing:bool=False, multiline:bool=False", ReadOnly: true, Run: search,
		Doc: "Report whether a pattern occurs in a file."},
	{Name: "file.contains", Params: "path:str, text:str", ReadOnly: true, Run: examines(contains), Doc: "Report whether a file holds some text."},
	{Name: "file.contains_regex", Params: "path:str, regex:str, lchar:str=''", ReadOnly: true, Run: examines(containsRegex), Doc: "Report whether a line of a file matches a pattern."},
	{Name: "file.contains_glob", Params: "path:str, glob_expr:str", ReadOnly: true, Run: examines(containsGlob), Doc: "Report whether a file's whole text fits a shell pattern."},
	{Name: "file.seek_read", Params: "path:str, size:int, offset:int", ReadOnly: true, Run: seekRead, Doc: "Return bytes from an offset in a file."},
	{Name: "file.seek_write", Params: "path:str, data:str, offset:int", Run: seekWrite, Doc: "Write at an offset in a file, and return the number of bytes."},
	{Name: "file.truncate", Params: "path:str, length:int", Run: truncate, Doc: "Set a file's length."},
}

func read(c *module.Call) (value.Value, error) {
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
	return func(c *module.Call) (value.Value, error) {
		items := c.Rest
		for key, v := range c.Extra.All() {
			switch name := value.Text(key); {
			case name == "args":
				var isList bool
				if items, isList = value.Sequence(v); !isList {
					items = []value.Value{v}
				}
			case !strings.HasPrefix(name, "__pub_"):
				return nil, module.BadArgument("a line that holds '=' reads as a keyword: pass it in args=[...]")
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
	if _, err := os.Stat(path); err != nil {
		return err
	}
	return fileops.AppendLines(path, lines)
}

func prepend(path string, lines []string) error {
	text, err := fileops.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fileops.WriteText(path, textedit.Prepend(text, lines...), "")
}

func search(c *module.Call) (value.Value, error) {
	flags, err := regexFlags(c.Value("flags"))
	if err != nil {
		return nil, err
	}
	if value.Truth(c.Optional("multiline")) {
		flags |= pyre.Multiline
	}
	text, err := fileops.ReadText(Path(c, "path"))
	if err != nil {
		return value.False, unlessIgnored(c, err)
	}
	found, err := textedit.Search(text, c.Str("pattern"), flags)
	return value.Bool(found), err
}

// unlessIgnored drops the error of a missing file if ignore_if_missing is set.
func unlessIgnored(c *module.Call, err error) error {
	if errors.Is(err, fs.ErrNotExist) && c.Bool("ignore_if_missing") {
		return nil
	}
	return err
}

// examines asks a question of a file's text. A missing file answers False.
func examines(holds func(c *module.Call, text string) (bool, error)) runner {
	return func(c *module.Call) (value.Value, error) {
		path := Path(c, "path")
		if !fileops.IsFile(path) {
			return value.False, nil
		}
		text, err := fileops.Read(path)
		if err != nil {
			return nil, err
		}
		found, err := holds(c, strings.ReplaceAll(text, "\r\n", "\n"))
		return value.Bool(found), err
	}
}

func contains(c *module.Call, text string) (bool, error) {
	return strings.Contains(text, strings.TrimSpace(c.Str("text"))), nil
}

func containsGlob(c *module.Call, text string) (bool, error) {
	return glob.Match(c.Str("glob_expr"), text), nil
}

func containsRegex(c *module.Call, text string) (bool, error) {
	re, err := pyre.Compile(c.Str("regex"), 0)
	if err != nil {
		return false, err
	}
	for line := range strings.Lines(text) {
		if match, err := re.Search(strings.TrimLeft(line, c.Str("lchar"))); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

func seekRead(c *module.Call) (value.Value, error) {
	if size := c.Int("size"); size < 0 || size > fileops.MaxText {
		return nil, module.BadArgument("size must be from 0 to %d", fileops.MaxText)
	}
	file, err := os.Open(Path(c, "path"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, int64(c.Int("offset")), int64(c.Int("size"))))
	return value.Bytes(data), err
}

func seekWrite(c *module.Call) (value.Value, error) {
	file, err := os.OpenFile(Path(c, "path"), os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	n, err := file.WriteAt([]byte(c.Str("data")), int64(c.Int("offset")))
	return value.Int(n), errors.Join(err, file.Sync(), file.Close())
}

func truncate(c *module.Call) (value.Value, error) {
	return value.None, os.Truncate(Path(c, "path"), int64(c.Int("length")))
}
