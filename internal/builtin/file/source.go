package file

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

// Source is where content comes from, and how it is to be verified.
type Source struct {
	URL, Saltenv string
	// Hash and HashName are the arguments source_hash and source_hash_name.
	Hash, HashName                string
	SkipVerify, Insecure, UseETag bool
}

// text returns an argument as text, which is empty if it is None or the function lacks it.
func text(c *function.Call, name string) string {
	if v := c.Optional(name); value.Truth(v) {
		return value.Text(v)
	}
	return ""
}

// SourceOptions reads those of a source's arguments that the function has, but for the URL.
func SourceOptions(c *function.Call, saltenv string) Source {
	return Source{
		Saltenv: saltenv, Hash: text(c, "source_hash"), HashName: text(c, "source_hash_name"),
		SkipVerify: value.Truth(c.Optional("skip_verify")), UseETag: value.Truth(c.Optional("use_etag")),
		Insecure: value.Equal(c.Optional("verify_ssl"), value.False),
	}
}

// ChooseSource reads the argument source. Of a list, whose items may map a URL
// to its hash, it takes the first that exists.
func ChooseSource(c *function.Call, saltenv string) (Source, error) {
	return SourceOptions(c, saltenv).Choose(c, c.Value("source"))
}

// Choose returns s with the URL that the argument source gives.
func (s Source) Choose(c *function.Call, source value.Value) (Source, error) {
	items, isList := value.Sequence(source)
	if !isList {
		if value.Truth(source) {
			s.URL = value.Text(source)
		}
		return s, nil
	}

	var unreachable []failedSource
	for _, item := range items {
		source := s.listed(item)
		exists, err := source.exists(c)
		switch {
		case err != nil && fetch.IsRemote(source.URL):
			unreachable = append(unreachable, failedSource{source, err})
			continue
		case err != nil:
			return Source{}, err
		case !exists:
			continue
		}

		for _, earlier := range unreachable {
			if !source.mirrors(earlier.Source) {
				return Source{}, earlier.err
			}
		}
		return source, nil
	}

	failures := []error{errors.New("none of the specified sources were found")}
	for _, source := range unreachable {
		failures = append(failures, source.err)
	}
	return Source{}, errors.Join(failures...)
}

// failedSource is a URL that may exist, but could not be fetched.
type failedSource struct {
	Source
	err error
}

// listed returns s for an item of a list of sources.
func (s Source) listed(item value.Value) Source {
	s.URL = value.Text(item)
	pair, _ := item.(*value.Dict)
	for url, hash := range pair.All() {
		s.URL = value.Text(url)
		if value.Truth(hash) {
			s.Hash = value.Text(hash)
		}
	}
	return s
}

// mirrors reports whether s may stand in for a URL that fails: one hash covers both, or it is on another web server.
// Any other later source is a default, which is only for when the earlier ones do not exist.
func (s Source) mirrors(failed Source) bool {
	if s.Hash != "" && s.Hash == failed.Hash {
		return true
	}

	own, ownErr := httpclient.ParseURL(s.URL)
	other, otherErr := httpclient.ParseURL(failed.URL)
	return ownErr == nil && (otherErr != nil || own.Host != other.Host)
}

func (s Source) exists(c *function.Call) (bool, error) {
	if path, env, ok := fileserver.ParseURL(s.URL, c.Saltenv(s.Saltenv)); ok {
		tree, err := c.Files()
		if err != nil {
			return false, err
		}
		// Lookup also finds what cannot be served, which then fails when it is read.
		_, isFile := tree.Env(env).Lookup(path)
		return isFile || tree.Env(env).HasDir(strings.TrimRight(path, "/")), nil
	}

	if !fetch.IsRemote(s.URL) {
		path, err := fetch.LocalPath(s.URL)
		if err != nil {
			return false, nil // as in Salt, a relative path names nothing
		}
		info, err := fileops.LookBehind(path)
		return info != nil, err
	}

	hash, _ := fetch.ParseHash(s.Hash) // with it, a cached copy is proof enough
	_, err := s.Get(c, hash)
	if _, mismatch := errors.AsType[*fetch.MismatchError](err); err == nil || mismatch {
		return true, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return false, err
}

// Required returns the digest that the content must have, if any. A download
// needs one unless skip_verify or use_etag waives it.
func (s Source) Required(c *function.Call, destination string) (fetch.Hash, error) {
	switch {
	case s.SkipVerify:
		return fetch.Hash{}, nil
	case s.Hash == "" && !s.UseETag && fetch.IsRemote(s.URL):
		return fetch.Hash{}, fmt.Errorf("unable to verify the source %s: set source_hash, or set skip_verify or use_etag to True", fetch.Redact(s.URL))
	}
	return s.expectedHash(c, destination)
}

// Get finds the source, which must have hash unless that is zero.
func (s Source) Get(c *function.Call, hash fetch.Hash) (*fetch.File, error) {
	return fetch.Get(c, fetch.Request{URL: s.URL, Saltenv: s.Saltenv, Hash: hash, Insecure: s.Insecure, UseETag: s.UseETag})
}

// Fetch is Get with the source's own hash, if it has one.
func (s Source) Fetch(c *function.Call) (*fetch.File, error) {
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
		c.file.Cache()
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
func TemplateVars(c *function.Call) *value.Dict {
	return c.Dict("defaults").Copy().Update(c.Dict("context"))
}

// Render returns a file's text, run through a template engine unless that is empty.
func Render(c *function.Call, file *fetch.File, saltenv, engine string, vars *value.Dict) (string, error) {
	data, err := file.Bytes()
	if err != nil || engine == "" {
		return string(data), err
	}
	file.Cache()

	template, err := Decode(c, string(data))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name, err)
	}
	return render.Template(c, engine, render.Source{
		Name: file.Name, Content: []byte(template), Saltenv: cmp.Or(file.Saltenv, saltenv), Vars: vars,
	})
}

// Content returns what the source has for the file at destination. The
// argument template, if set, renders it with vars and the call's other arguments.
func (s Source) Content(c *function.Call, destination string, vars *value.Dict) (*Content, error) {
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
	mode := fileops.UnixMode(file.Mode)
	if engine == "" {
		return &Content{file: file, Mode: mode}, nil
	}

	if s.IsLocal() && file.IsAt(destination) {
		return nil, fmt.Errorf("the source %s is the same file as the destination, so the template would be lost", s.URL)
	}
	rendered, err := Render(c, file, s.Saltenv, engine, s.stateVars(c, destination).Update(vars))
	if err != nil {
		return nil, err
	}
	encoded, err := Encode(c, rendered)
	return &Content{text: encoded, Mode: mode}, err
}

// stateVars returns the variables that a template gets from the call's arguments.
func (s Source) stateVars(c *function.Call, destination string) *value.Dict {
	vars := c.Extra.Copy().Set("name", value.Str(destination)).Set("source", value.Str(s.URL))
	for _, name := range []string{"user", "group", "mode", "attrs"} {
		vars.Set(name, c.Optional(name))
	}
	if mode, _ := fileops.ParseMode(vars.At("mode")); mode != 0 {
		vars.Set("mode", value.Str(mode.String()))
	}
	return vars
}

// Uncache drops the cache's copy of a source. One that stays costs only space, so it cannot fail.
func (s Source) Uncache(c *function.Call) {
	if path, err := fetch.CachePath(c, s.URL, s.Saltenv); err == nil && !s.IsLocal() {
		_ = os.Remove(path)
	}
}

// IsLocal reports whether the source is a file on this machine.
func (s Source) IsLocal() bool { return !fetch.IsRemote(s.URL) && !strings.HasPrefix(s.URL, "salt://") }
