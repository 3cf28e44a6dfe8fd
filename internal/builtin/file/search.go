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

// question asks something of a file's text, which it gets as a stream because the file may be a large log.
type question func(c *function.Call, text io.Reader) (bool, error)

func ask(c *function.Call, holds question) (value.Value, error) {
	file, err := fileops.Open(Path(c, "path"))
	if err != nil {
		return value.False, err
	}
	defer file.Close()

	found, err := holds(c, textfile.NewReader(file))
	return value.Bool(found), err
}

func search(c *function.Call) (value.Value, error) {
	flags, err := regexFlags(c.Value("flags"))
	if err != nil {
		return nil, err
	}
	if value.Truth(c.Optional("multiline")) {
		flags |= pyre.Multiline
	}

	if err := fileops.RequireRegular(Path(c, "path")); err != nil {
		return value.False, UnlessIgnored(c, err)
	}
	return ask(c, func(c *function.Call, text io.Reader) (bool, error) {
		return textedit.Search(text, c.Str("pattern"), flags)
	})
}

// UnlessIgnored drops the error of a missing file if the argument ignore_if_missing is set.
func UnlessIgnored(c *function.Call, err error) error {
	if errors.Is(err, fs.ErrNotExist) && c.Bool("ignore_if_missing") {
		return nil
	}
	return err
}

func isRegular(path string) (bool, error) {
	info, err := fileops.LookBehind(path)
	return info != nil && info.Mode().IsRegular(), err
}

// examines makes a function of a question. A missing file answers False.
func examines(holds question) runner {
	return func(c *function.Call) (value.Value, error) {
		if found, err := isRegular(Path(c, "path")); !found {
			return value.False, err
		}
		return ask(c, holds)
	}
}

func contains(c *function.Call, text io.Reader) (bool, error) {
	return textedit.Search(text, pyre.Escape(strings.TrimSpace(c.Str("text"))), 0)
}

func containsGlob(c *function.Call, text io.Reader) (bool, error) {
	pattern := c.Str("glob_expr")
	if inner := strings.Trim(pattern, "*"); pattern == "*"+inner+"*" && !glob.HasMagic(inner) {
		return textedit.Search(text, pyre.Escape(inner), 0) // the usual form need not have all the text at once
	}

	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(textedit.UnixReader(text), fileops.MaxText+1)); err != nil {
		return false, err
	}
	if whole.Len() > fileops.MaxText {
		return false, fmt.Errorf("the file is larger than %d MiB, the limit for this pattern", fileops.MaxText>>20)
	}
	return glob.Match(pattern, whole.String()), nil
}

func containsRegex(c *function.Call, text io.Reader) (bool, error) {
	re, err := pyre.Compile(c.Str("regex"), 0)
	if err != nil {
		return false, err
	}

	lines, ignored := bufio.NewReader(textedit.UnixReader(text)), c.Str("lchar")
	for {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if line == "" {
			return false, nil
		}
		if match, err := re.Search(strings.TrimLeft(line, ignored)); match != nil || err != nil {
			return match != nil, err
		}
	}
}
