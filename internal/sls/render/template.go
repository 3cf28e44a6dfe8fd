package render

import (
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Template renders a file with a template engine, as template=jinja asks, and
// returns the bytes of the result. A Jinja template keeps its byte order mark,
// its UTF-16 and any bytes that are not UTF-8. Binary content comes back as it is.
func Template(c *function.Call, engine string, source Source) (string, error) {
	if engine != "jinja" && engine != "py" {
		return "", fmt.Errorf("the template engine '%s' is not supported; brine has jinja and py", engine)
	}

	data := string(source.Content)
	text, mark, err := textfile.Open(data)
	isUnicode := err == nil && utf8.ValidString(text)
	switch {
	case !isUnicode && strings.Contains(data, "\x00"):
		return data, nil
	case err != nil:
		return "", fmt.Errorf("%s: %w", source.label(), err)
	case engine == "py":
		return pythonTemplate(c, source)
	}

	// Salt gives a UTF-8 template the system's line ends, and trees rely on that. Any other it copies.
	source.keepLineEnds = mark.IsUTF16() || !isUnicode
	result, err := runJinja(c, source, text, source.SLS != "")
	if err != nil {
		return "", err
	}

	text = result.Text
	if runtime.GOOS == "windows" && !source.keepLineEnds {
		// The first pair keeps a line end that is right already from being doubled.
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}

	data, err = mark.Save(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", source.label(), err)
	}
	return data, nil
}

// File renders a fetched file as a template. The entries of defaults and
// context among vars become variables too.
func File(c *function.Call, engine string, file *fetch.File, vars *value.Dict) (string, error) {
	content, err := file.Bytes()
	if err != nil {
		return "", err
	}

	source := Source{Name: file.Name, Content: content, Saltenv: file.Saltenv, Vars: vars.Copy()}
	for _, key := range []string{"defaults", "context"} {
		more, _ := vars.At(key).(*value.Dict)
		source.Vars.Update(more)
	}
	return Template(c, engine, source)
}
