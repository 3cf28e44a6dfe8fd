package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/render"
	"github.com/brinemesh/brine/internal/value"
)

// Source is where content comes from, and how it is to be verified.
type Source struct {
	URL, Saltenv string
	// Hash and HashName are the arguments source_hash and source_hash_name.
	Hash, HashName                string
	SkipVerify, Insecure, UseETag bool
}

// text returns an argument as text, which is empty if it is None or the function lacks it.
func text(c *module.Call, name string) string {
	if v := c.Optional(name); value.Truth(v) {
		return value.Text(v)
	}
	return ""
}

// SourceOptions reads those of a source's arguments that the function has, but for the URL.
func SourceOptions(c *module.Call, saltenv string) Source {
	return Source{
		Saltenv: saltenv, Hash: text(c, "source_hash"), HashName: text(c, "source_hash_name"),
		SkipVerify: value.Truth(c.Optional("skip_verify")), UseETag: value.Truth(c.Optional("use_etag")),
		Insecure: value.Equal(c.Optional("verify_ssl"), value.False),
	}
}

// ChooseSource reads the argument source. Of a list, whose items may map a URL
// to its hash, it takes the first that exists.
func ChooseSource(c *module.Call, saltenv string) (Source, error) {
	options := SourceOptions(c, saltenv)
	items, isList := value.Sequence(c.Value("source"))
	if !isList {
		options.URL = text(c, "source")
		return options, nil
	}
	for _, item := range items {
		source := options
		source.URL = value.Text(item)
		pair, _ := item.(*value.Dict)
		for url, hash := range pair.All() {
			if source.URL = value.Text(url); value.Truth(hash) {
				source.Hash = value.Text(hash)
			}
		}
		if exists, err := source.exists(c); exists || err != nil {
			return source, err
		}
	}
	return Source{}, errors.New("none of the specified sources were found")
}

func (s Source) exists(c *module.Call) (bool, error) {
	if path, env, ok := fileserver.ParseURL(s.URL, c.Saltenv(s.Saltenv)); ok {
		tree, err := c.Files()
		if err != nil {
			return false, err
		}
		_, isFile := tree.Env(env).Lookup(path)
		return isFile || tree.Env(env).HasDir(strings.TrimRight(path, "/")), nil
	}
	if !fetch.IsRemote(s.URL) {
		path, err := fetch.LocalPath(s.URL)
		return err == nil && fileops.Exists(path), nil
	}
	hash, _ := parseHash(s.Hash) // with it, a cached copy is proof enough
	_, err := s.Get(c, hash)
	_, mismatch := errors.AsType[*fetch.MismatchError](err)
	return err == nil || mismatch, nil
}

// Required returns the digest that the content must have, if any. A download
// needs one unless skip_verify or use_etag waives it.
func (s Source) Required(c *module.Call, destination string) (fetch.Hash, error) {
	switch {
	case s.SkipVerify:
		return fetch.Hash{}, nil
	case s.Hash == "" && !s.UseETag && fetch.IsRemote(s.URL):
		return fetch.Hash{}, fmt.Errorf("unable to verify the source %s: set source_hash, or set skip_verify or use_etag to True", fetch.Redact(s.URL))
	}
	return s.expectedHash(c, destination)
}

// Get finds the source, which must have hash unless that is zero.
func (s Source) Get(c *module.Call, hash fetch.Hash) (*fetch.File, error) {
	return fetch.Get(c, fetch.Request{URL: s.URL, Saltenv: s.Saltenv, Hash: hash, Insecure: s.Insecure, UseETag: s.UseETag})
}

// Fetch is Get with the source's own hash, if it has one.
func (s Source) Fetch(c *module.Call) (*fetch.File, error) {
	hash, err := s.expectedHash(c, "")
	if err != nil {
		return nil, err
	}
	return s.Get(c, hash)
}

// Content is what a managed file should hold.
type Content struct {
	// file is nil if the content is in text.
	file *fetch.File
	text string
	// Mode is the source's. It is zero for content that has no source.
	Mode fileops.Mode
}

// Literal returns content that is in memory.
func Literal(text string) *Content { return &Content{text: text} }

// Open streams the content.
func (c *Content) Open() (io.ReadCloser, error) {
	if c.file != nil {
		return c.file.Open()
	}
	return io.NopCloser(strings.NewReader(c.text)), nil
}

func (c *Content) size() int64 {
	if c.file != nil {
		return c.file.Size
	}
	return int64(len(c.text))
}

func (c *Content) sum() (string, error) {
	if c.file != nil {
		return c.file.Sum("sha256")
	}
	return fetch.Sum("sha256", strings.NewReader(c.text))
}

// TemplateVars returns the argument defaults, with the argument context on top.
func TemplateVars(c *module.Call) *value.Dict {
	return c.Dict("defaults").Copy().Update(c.Dict("context"))
}

// Render returns a file's text, run through a template engine unless that is empty.
func Render(c *module.Call, file *fetch.File, saltenv, engine string, vars *value.Dict) (string, error) {
	data, err := file.Bytes()
	if err != nil || engine == "" {
		return string(data), err
	}
	return render.Template(c, engine, render.Source{Name: fetch.Redact(file.Name), Content: data, Saltenv: cmp.Or(file.Saltenv, saltenv), Vars: vars})
}

// Content returns what the source has for the file at destination. The
// argument template, if set, renders it with vars and the call's other arguments.
func (s Source) Content(c *module.Call, destination string, vars *value.Dict) (*Content, error) {
	if strings.HasPrefix(s.URL, "salt://") {
		s.Hash = "" // the file server vouches for its own files
	}
	hash, err := s.Required(c, destination)
	if err != nil {
		return nil, err
	}
	engine := text(c, "template")
	if engine == "" && hash.Type != "" && fetch.IsRemote(s.URL) && fileops.IsFile(destination) {
		if file, err := fetch.Get(c, fetch.Request{URL: destination, Hash: hash}); err == nil {
			return &Content{file: file}, nil // it is in place, so nothing need be downloaded
		}
	}
	file, err := s.Get(c, hash)
	if err != nil {
		return nil, err
	}
	content := &Content{file: file, Mode: fileops.UnixMode(file.Mode)}
	if engine != "" {
		all := c.Extra.Copy().Set("name", value.Str(destination)).Set("source", value.Str(s.URL))
		for _, name := range []string{"user", "group", "mode", "attrs"} {
			all.Set(name, c.Optional(name))
		}
		if mode, _ := fileops.ParseMode(all.At("mode")); mode != 0 {
			all.Set("mode", value.Str(mode.String()))
		}
		content.file = nil
		content.text, err = Render(c, file, s.Saltenv, engine, all.Update(vars))
	}
	return content, err
}

// Uncache drops the cache's copy of a source. One that stays costs only space, so it cannot fail.
func (s Source) Uncache(c *module.Call) {
	if path, err := fetch.CachePath(c, s.URL, s.Saltenv); err == nil && !s.IsLocal() {
		_ = os.Remove(path)
	}
}

// IsLocal reports whether the source is a file on this machine.
func (s Source) IsLocal() bool { return !fetch.IsRemote(s.URL) && !strings.HasPrefix(s.URL, "salt://") }
