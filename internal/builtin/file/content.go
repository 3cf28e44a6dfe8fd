package file

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
	"github.com/brinemesh/brine/internal/sls/state"
)

// fileContent is what a managed file should hold.
type fileContent struct {
	// file is nil if the content is in text.
	file *fetch.File
	text string
	// mode is the source's. It is zero for content that has no source.
	mode fileops.Mode
}

// literal returns content that is in memory.
func literal(text string) *fileContent { return &fileContent{text: text} }

func (c *fileContent) open() (io.ReadCloser, error) {
	if c.file != nil {
		c.file.Cache()
		return c.file.Open()
	}
	return io.NopCloser(strings.NewReader(c.text)), nil
}

func (c *fileContent) size() int64 {
	if c.file != nil {
		return c.file.Size
	}
	return int64(len(c.text))
}

func (c *fileContent) sum() (string, error) {
	if c.file != nil {
		return c.file.Sum("sha256")
	}
	return fetch.Sum("sha256", strings.NewReader(c.text))
}

// encoded returns the content of a source in an encoding. A source that is in it already stays as it is.
func (c *fileContent) encoded(encoding encodingArgs) (*fileContent, error) {
	data, err := c.file.Bytes()
	if err != nil {
		return nil, err
	}
	decoded, err := encoding.decode(string(data))
	if err != nil {
		return nil, err
	}

	encoded, err := encoding.encode(decoded)
	return &fileContent{text: encoded, mode: c.mode}, err
}

// spool saves the content in a private file that lasts as long as the state.
func (c *fileContent) spool(call *state.Call, dir, suffix string) (string, error) {
	stream, err := c.open()
	if err != nil {
		return "", err
	}
	defer stream.Close()

	path, err := fileops.Spool(dir, suffix, stream)
	if err != nil {
		return "", err
	}
	call.Defer(func() { _ = fileops.Remove(path) })
	return path, nil
}

// template says how a source is rendered.
type template struct {
	// engine is empty for a source that is taken as it is.
	engine   string
	encoding encodingArgs
	// arguments holds the variables that come from the call's arguments, and vars those that win over them.
	arguments, vars *value.Dict
}

// templateVars returns the argument defaults, with the argument context on top.
func templateVars(defaults, context *value.Dict) *value.Dict { return defaults.Copy().Update(context) }

// argumentVars returns the variables that a source's template gets from a call's further keywords and arguments.
func argumentVars(extra *value.Dict, owners Owners, mode, attrs value.Value) *value.Dict {
	if parsed, _ := fileops.ParseMode(mode); parsed != 0 {
		mode = value.Str(parsed.String())
	}
	return extra.Copy().Set("user", owners.User).Set("group", owners.Group).Set("mode", mode).Set("attrs", attrs)
}

// templateKeywords ends the arguments of a function that calls screenKeywords.
type templateKeywords struct {
	Extra *value.Dict `arg:"**kwargs" doc:"become variables of the source's template"`
}

// screenKeywords treats further keywords as unknown, unless there is a source's template to take them.
func screenKeywords(c *function.Call, engine string, source value.Value) error {
	if engine != "" && value.Truth(source) {
		return nil
	}
	return c.IgnoreExtra()
}

// Render returns a file's text, run through a template engine unless that is empty.
func Render(c *function.Call, file *fetch.File, saltenv, engine string, vars *value.Dict) (string, error) {
	return template{engine: engine, vars: vars}.render(c, file, saltenv)
}

func (t template) render(c *function.Call, file *fetch.File, saltenv string) (string, error) {
	data, err := file.Bytes()
	if err != nil || t.engine == "" {
		return string(data), err
	}
	file.Cache()

	text, err := t.encoding.decode(string(data))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, err)
	}
	return render.Template(c, t.engine, render.Source{
		Name: file.Name, Content: []byte(text), Saltenv: cmp.Or(file.Saltenv, saltenv), Vars: t.vars,
	})
}

// content returns what the source has for the file at destination.
func (s Source) content(c *function.Call, destination string, t template) (*fileContent, error) {
	if strings.HasPrefix(s.URL, "salt://") {
		s.Hash = "" // the file server vouches for its own files
	}
	hash, err := s.Required(c, destination)
	if err != nil {
		return nil, err
	}

	// A file that is in place already need not be downloaded.
	if t.engine == "" && hash.Type != "" && fetch.IsRemote(s.URL) && fileops.IsFile(destination) {
		if file, err := fetch.Get(c, fetch.Request{URL: destination, Hash: hash}); err == nil {
			return &fileContent{file: file}, nil
		}
	}

	file, err := s.Get(c, hash)
	if err != nil {
		return nil, err
	}
	mode := fileops.UnixMode(file.Mode)
	if t.engine == "" {
		return &fileContent{file: file, mode: mode}, nil
	}

	if s.IsLocal() && file.IsAt(destination) {
		return nil, fmt.Errorf("the source %s is the same file as the destination, so the template would be lost",
			s.URL)
	}
	t.vars = t.arguments.Copy().Set("name", value.Str(destination)).Set("source", value.Str(s.URL)).Update(t.vars)
	rendered, err := t.render(c, file, s.Saltenv)
	if err != nil {
		return nil, err
	}

	encoded, err := t.encoding.encode(rendered)
	return &fileContent{text: encoded, mode: mode}, err
}

// keptMode returns the mode that 'mode: keep' takes from the source of some content. The access list of a local source
// does not come along, so the mode grants only what that list did.
func (s Source) keptMode(content *fileContent) (fileops.Mode, error) {
	if !s.IsLocal() {
		return content.mode, nil
	}

	path, err := fetch.LocalPath(s.URL)
	if err != nil {
		return 0, err
	}
	return fileops.PlainMode(path)
}
