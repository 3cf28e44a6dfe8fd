package file

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var readFunctions = []function.Function{
	{Name: "file.read", Run: function.With(read), ReadOnly: true, Doc: "Return a file's text."},
	{
		Name: "file.seek_read", Run: function.With(seekRead), ReadOnly: true,
		Doc: "Return bytes from an offset in a file.",
	},
}

type readArgs struct {
	fileArg
	Binary bool `arg:"binary=False" doc:"return its bytes, which need not be UTF-8"`
}

func read(c *function.Call, a readArgs) (value.Value, error) {
	data, err := fileops.Read(expand(c, a.Path))
	switch {
	case err != nil:
		return nil, err
	case a.Binary:
		return value.Bytes(data), nil
	case !utf8.ValidString(data):
		return nil, errors.New("the file is not UTF-8 text: pass binary=True")
	}
	return value.Str(strings.ReplaceAll(data, "\r\n", "\n")), nil
}

type seekReadArgs struct {
	fileArg
	Size   int64 `arg:"size" doc:"the most bytes to return"`
	Offset int64 `arg:"offset" doc:"where to start, in bytes"`
}

func seekRead(c *function.Call, a seekReadArgs) (value.Value, error) {
	if a.Size < 0 || a.Size > fileops.MaxText {
		return nil, function.BadArgument("size must be from 0 to %d", fileops.MaxText)
	}

	file, err := fileops.Open(expand(c, a.Path))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	data, err := io.ReadAll(io.NewSectionReader(file, a.Offset, a.Size))
	return value.Bytes(data), err
}
