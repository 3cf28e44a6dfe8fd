package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/textedit"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

var searchFunctions = []function.Function{
	{
		Name: "file.search", Run: function.With(search), ReadOnly: true,
		Doc: "Report whether a pattern occurs in a file.",
	},
	{
		Name: "file.contains", Run: function.With(contains), ReadOnly: true,
		Doc: "Report whether a file holds some text.",
	},
	{
		Name: "file.contains_regex", Run: function.With(containsRegex), ReadOnly: true,
		Doc: "Report whether a line of a file matches a pattern.",
	},
	{
		Name: "file.contains_glob", Run: function.With(containsGlob), ReadOnly: true,
		Doc: "Report whether a file's whole text fits a shell pattern.",
	},
}

// A textTest gets a file's text as a stream, because the file may be a large log.
type textTest func(text io.Reader) (bool, error)

// on runs the test on a file.
func (test textTest) on(path string) (value.Value, error) {
	file, err := fileops.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	found, err := test(textfile.NewReader(file))
	return value.Bool(found), err
}

// onRegular is on, except that a path which leads to no regular file gives False.
func (test textTest) onRegular(path string) (value.Value, error) {
	if found, err := isRegular(path); !found {
		return value.False, err
	}
	return test.on(path)
}

func hasMatch(pattern string, flags pyre.Flags) textTest {
	return func(text io.Reader) (bool, error) { return textedit.Search(text, pattern, flags) }
}

type patternArg struct {
	Pattern string `arg:"pattern" doc:"a regular expression, as Python writes them"`
}

type flagsArgs struct {
	Flags value.Value       `arg:"flags=8" doc:"the pattern's flags: a number, or names such as IGNORECASE; 8 is MULTILINE"`
	_     function.NoEffect `arg:"bufsize=1" doc:"it only sizes a buffer"`
}

func regexFlags(v value.Value) (pyre.Flags, error) {
	if number, ok := v.(value.Int); ok {
		return pyre.Flags(number), nil
	}

	errFlags := function.BadArgument("flags must be a number, or names such as IGNORECASE and MULTILINE")
	if value.IsNone(v) {
		return 0, errFlags
	}

	var flags pyre.Flags
	for _, name := range value.Texts(v) {
		flag, ok := pyre.ParseFlag(name)
		if !ok {
			return 0, errFlags
		}
		flags |= flag
	}
	return flags, nil
}

type ignoreMissingArg struct {
	IgnoreIfMissing bool `arg:"ignore_if_missing=False" doc:"do not fail if the file is missing"`
}

// unlessIgnored drops the error of a missing file, if the argument allows that.
func (a ignoreMissingArg) unlessIgnored(err error) error {
	if a.IgnoreIfMissing && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

type searchArgs struct {
	fileArg
	patternArg
	flagsArgs
	ignoreMissingArg
	Multiline bool `arg:"multiline=False" doc:"add the flag MULTILINE"`
}

func search(c *function.Call, a searchArgs) (value.Value, error) {
	flags, err := regexFlags(a.Flags)
	if err != nil {
		return nil, err
	}
	if a.Multiline {
		flags |= pyre.Multiline
	}

	path := expand(c, a.Path)
	if err := fileops.RequireRegular(path); err != nil {
		return value.False, a.unlessIgnored(err)
	}
	return hasMatch(a.Pattern, flags).on(path)
}

type containsArgs struct {
	fileArg
	Text string `arg:"text" doc:"the text; the space around it is dropped"`
}

func contains(c *function.Call, a containsArgs) (value.Value, error) {
	return hasMatch(pyre.Escape(strings.TrimSpace(a.Text)), 0).onRegular(expand(c, a.Path))
}

type containsGlobArgs struct {
	fileArg
	Pattern string `arg:"glob_expr" doc:"the shell pattern"`
}

func containsGlob(c *function.Call, a containsGlobArgs) (value.Value, error) {
	return textTest(a.fits).onRegular(expand(c, a.Path))
}

func (a containsGlobArgs) fits(text io.Reader) (bool, error) {
	// The usual form, *text*, does not need the whole file in memory.
	if inner := strings.Trim(a.Pattern, "*"); a.Pattern == "*"+inner+"*" && !glob.HasMagic(inner) {
		return textedit.Search(text, pyre.Escape(inner), 0)
	}

	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(textedit.UnixReader(text), fileops.MaxText+1)); err != nil {
		return false, err
	}
	if whole.Len() > fileops.MaxText {
		return false, fmt.Errorf("the file is larger than %d MiB, the limit for this pattern", fileops.MaxText>>20)
	}
	return glob.Match(a.Pattern, whole.String()), nil
}

type containsRegexArgs struct {
	fileArg
	Regex   string `arg:"regex" doc:"a regular expression, as Python writes them"`
	Ignored string `arg:"lchar=" doc:"characters to drop from the start of each line first"`
}

func containsRegex(c *function.Call, a containsRegexArgs) (value.Value, error) {
	return textTest(a.matchesLine).onRegular(expand(c, a.Path))
}

func (a containsRegexArgs) matchesLine(text io.Reader) (bool, error) {
	re, err := pyre.Compile(a.Regex, 0)
	if err != nil {
		return false, err
	}

	lines := bufio.NewReader(textedit.UnixReader(text))
	for {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if line == "" {
			return false, nil
		}

		if match, err := re.Search(strings.TrimLeft(line, a.Ignored)); match != nil || err != nil {
			return match != nil, err
		}
	}
}
