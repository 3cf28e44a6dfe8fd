package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Source is where content comes from, and how it is to be verified.
type Source struct {
	URL, Saltenv string
	// Hash and HashName are the arguments source_hash and source_hash_name.
	Hash, HashName                string
	SkipVerify, Insecure, UseETag bool
}

// Choose returns s with the URL that the argument source gives. Of a list, whose items may map a URL to its hash, it
// takes the first that exists.
func (s Source) Choose(c *function.Call, given value.Value) (Source, error) {
	items, isList := value.Sequence(given)
	if !isList {
		s.URL = textOf(given)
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
		return fetch.Hash{}, fmt.Errorf(
			"unable to verify the source %s: set source_hash, or set skip_verify or use_etag to True",
			fetch.Redact(s.URL))
	}
	return s.expectedHash(c, destination)
}

// Get finds the source, which must have hash unless that is zero.
func (s Source) Get(c *function.Call, hash fetch.Hash) (*fetch.File, error) {
	return fetch.Get(c, fetch.Request{
		URL: s.URL, Saltenv: s.Saltenv, Hash: hash, Insecure: s.Insecure, UseETag: s.UseETag,
	})
}

// Fetch is Get with the source's own hash, if it has one.
func (s Source) Fetch(c *function.Call) (*fetch.File, error) {
	hash, err := s.expectedHash(c, "")
	if err != nil {
		return nil, err
	}
	return s.Get(c, hash)
}

// Uncache drops the cache's copy of a source. One that stays costs only space, so it cannot fail.
func (s Source) Uncache(c *function.Call) {
	if path, err := fetch.CachePath(c, s.URL, s.Saltenv); err == nil && !s.IsLocal() {
		_ = os.Remove(path)
	}
}

// IsLocal reports whether the source is a file on this machine.
func (s Source) IsLocal() bool { return !fetch.IsRemote(s.URL) && !strings.HasPrefix(s.URL, "salt://") }
