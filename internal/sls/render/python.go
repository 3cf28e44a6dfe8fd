package render

import (
	"fmt"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/textfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/saltext"
)

// runPython returns what the text's run() returns.
func runPython(c *function.Call, source Source, text string) (value.Value, error) {
	vars := saltext.SLSVars(source.SLS, filepath.ToSlash(source.Name)).Copy().
		Set("saltenv", value.Str(c.Saltenv(source.Saltenv))).
		Update(source.Vars)

	data, err := c.Env.Extensions.RunPython(c, source.label(), text, vars)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.label(), err)
	}
	return data, nil
}

// pythonTemplate is runPython for a file that is to become text.
func pythonTemplate(c *function.Call, source Source) (string, error) {
	text, err := textfile.Decode(source.Content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", source.label(), err)
	}

	if !source.Vars.Has("context") {
		source.Vars = source.Vars.Copy().Set("context", source.Vars.Copy())
	}

	data, err := runPython(c, source, text)
	switch data := data.(type) {
	case nil:
		return "", err
	case value.Str:
		return string(data), nil
	case value.Bytes:
		return string(data), nil
	}
	return "", fmt.Errorf("%s: run() must return text, and returned a %s", source.label(), data.TypeName())
}
