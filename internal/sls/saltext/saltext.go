// Package saltext renders Jinja as Salt does: with its tags, filters, tests and
// globals, the salt object, and its settings.
//
//	request := jinja.Request{Name: "app/init.sls", Source: text, Vars: vars, Loader: loader}
//	vars.Set("salt", saltext.Salt(functions)).Update(saltext.SLSVars("app", "app/init.sls"))
//	err := saltext.Configure(&request, settings, true)
//	result, err := saltext.Render(ctx, request)
//
// All renders share one cache of parsed templates, and may run at the same time.
package saltext

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/jinja/py"
	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

var environment = sync.OnceValue(func() *jinja.Environment {
	filters := py.Funcs{}
	for _, more := range []py.Funcs{
		serializerFilters(), textFilters(), digestFilters(), collectionFilters(),
		iterationFilters(), networkFilters(), systemFilters(),
	} {
		maps.Copy(filters, more)
	}
	return jinja.NewEnvironment(jinja.Extension{
		Filters: filters, Tests: tests(), Globals: globals(), FileVars: fileVars,
	})
})

// Render renders a template. Output ends in a newline if the source did. Its
// error is a *jinja.Error.
func Render(ctx context.Context, request jinja.Request) (*jinja.Result, error) {
	request.Syntax.SaltTags = true
	if request.Syntax.KeepLineEnds {
		request.Syntax.KeepTrailingNewline = false // or the last line would end twice
	}

	result, err := environment().Render(ctx, request)
	if err != nil {
		return nil, err
	}
	result.Text += lastLineEnd(request)
	return result, nil
}

// lastLineEnd returns what stands for the line end that Jinja drops from the end of a template.
func lastLineEnd(request jinja.Request) string {
	ends := []string{"\n"}
	if request.Syntax.KeepLineEnds {
		ends = []string{"\r\n", "\n", "\r"}
	}

	for _, end := range ends {
		if strings.HasSuffix(request.Source, end) {
			return end
		}
	}
	return ""
}

// Check parses a template without running it; see jinja.Environment.Check.
func Check(name, source string, options syntax.Options) (*syntax.File, error) {
	options.SaltTags = true
	return environment().Check(name, source, options)
}

// fileVars returns the variables that say where a template is.
func fileVars(name string) *value.Dict {
	dir := path.Dir(name)
	return value.NewDict().
		Set("tplfile", value.Str(name)).
		Set("tpldir", value.Str(dir)).
		Set("tpldot", value.Str(joinedBy(dir, ".")))
}

func joinedBy(dir, separator string) string {
	if dir == "." {
		return ""
	}
	return strings.ReplaceAll(dir, "/", separator)
}

// SLSVars returns sls, slspath, tpldir and their kin, for the SLS that a file below the root holds.
func SLSVars(sls, file string) *value.Dict {
	dir := path.Dir(file)
	return fileVars(file).
		Set("sls", value.Str(sls)).
		Set("slspath", value.Str(joinedBy(dir, "/"))).
		Set("sls_path", value.Str(joinedBy(dir, "_"))).
		Set("slsdotpath", value.Str(joinedBy(dir, "."))).
		Set("slscolonpath", value.Str(joinedBy(dir, ":")))
}

// Configure applies the settings to a request: jinja_sls_env for an
// SLS file and jinja_env for anything else, allow_undefined, jinja_trim_blocks
// and jinja_lstrip_blocks. As in Salt, a key that Jinja lacks has no effect.
func Configure(request *jinja.Request, settings *config.Content, isSLS bool) error {
	setting, chosen := "jinja_env", settings.JinjaEnv
	if isSLS {
		setting, chosen = "jinja_sls_env", settings.JinjaSLSEnv
	}

	s := &request.Syntax
	for key, v := range chosen.All() {
		if err := setSyntaxOption(s, strings.ToLower(value.Text(key)), v); err != nil {
			return fmt.Errorf("%s: %w", setting, err)
		}
	}

	switch s.NewlineSequence {
	case "", "\n", "\r", "\r\n":
	default:
		return fmt.Errorf(`%s: newline_sequence must be "\n", "\r" or "\r\n", in double quotes`, setting)
	}

	s.TrimBlocks = s.TrimBlocks || settings.JinjaTrimBlocks
	s.LstripBlocks = s.LstripBlocks || settings.JinjaLstripBlocks
	request.Lenient = settings.AllowUndefined
	return nil
}

// setSyntaxOption applies one key of jinja_env or jinja_sls_env.
func setSyntaxOption(s *syntax.Options, name string, v value.Value) error {
	flags := map[string]*bool{
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks, "keep_trailing_newline": &s.KeepTrailingNewline,
	}
	if flag := flags[name]; flag != nil {
		*flag = value.Truth(v)
		return nil
	}

	texts := map[string]*string{
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatementPrefix, "line_comment_prefix": &s.LineCommentPrefix,
		"newline_sequence": &s.NewlineSequence,
	}
	text := texts[name]
	if text == nil || value.IsNone(v) {
		return nil
	}

	given, ok := v.(value.Str)
	if !ok {
		return fmt.Errorf("%s must be a string, not %s", name, v.TypeName())
	}
	*text = string(given)
	return nil
}
