package render

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/jinja"
	"github.com/brinemesh/brine/internal/jinja/saltext"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
)

// Template renders a file with a template engine, as template=jinja asks, and
// returns the bytes of the result. A Jinja template keeps its byte order mark,
// its UTF-16, its CRLF and any bytes that are not UTF-8. Binary content comes back as it is.
func Template(c *module.Call, engine string, source Source) (string, error) {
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

	isUTF8 := isUnicode && !mark.IsUTF16()
	source.keepLineEnds = !isUTF8 || strings.Contains(text, "\r") && !lineEndsAreChosen(c, source)
	result, err := runJinja(c, source, text, source.SLS != "")
	if err != nil {
		return "", err
	}
	text = result.Text
	if runtime.GOOS == "windows" && isUTF8 {
		text = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)
	}

	data, err = mark.Save(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", source.label(), err)
	}
	return data, nil
}

type systemLineEndsKey struct{}

// WithSystemLineEnds returns a call whose UTF-8 templates get the system's line
// ends. It is for text that a shell or cron will read, to which a CR is part of a command.
func WithSystemLineEnds(c *module.Call) *module.Call {
	inner := *c
	inner.Ctx = context.WithValue(c.Ctx, systemLineEndsKey{}, true)
	return &inner
}

// lineEndsAreChosen reports whether the caller, or the setting newline_sequence, says how lines end.
func lineEndsAreChosen(c *module.Call, source Source) bool {
	var request jinja.Request
	_ = saltext.Configure(&request, c.Env.Opts, source.SLS != "") // the render reports a bad setting
	return request.Syntax.NewlineSequence != "" || c.Ctx.Value(systemLineEndsKey{}) != nil
}

// File renders a fetched file, such as a script, with the system's line ends.
// The entries of defaults and context among vars become variables too.
func File(c *module.Call, engine string, file *fetch.File, vars *value.Dict) (string, error) {
	content, err := file.Bytes()
	if err != nil {
		return "", err
	}

	source := Source{Name: file.Name, Content: content, Saltenv: file.Saltenv, Vars: vars.Copy()}
	for _, key := range []string{"defaults", "context"} {
		more, _ := vars.At(key).(*value.Dict)
		source.Vars.Update(more)
	}
	return Template(WithSystemLineEnds(c), engine, source)
}
