package file

import (
	"cmp"
	"fmt"
	"os"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var cacheStates = []state.Function{
	{Name: "file.cached", Plan: state.With(cached), Doc: "Keep a source in the agent's cache."},
	{Name: "file.not_cached", Plan: state.With(notCached), Doc: "Remove a source from the agent's cache."},
}

type cachedArgs struct {
	Name           string      `arg:"name" doc:"the source: a salt:// URL, a web address or a local path"`
	SourceHash     string      `arg:"source_hash=" doc:"the source's digest, or where a list of checksums is"`
	SourceHashName string      `arg:"source_hash_name=None" doc:"the source's name in that list"`
	SkipVerify     bool        `arg:"skip_verify=False" doc:"take the source without checking its digest"`
	Saltenv        value.Value `arg:"saltenv=base" doc:"the environment of a salt:// source, if not the state's own"`
	UseETag        bool        `arg:"use_etag=False" doc:"go by the server's ETag, so that a download needs no source_hash"`
}

func cached(c *state.Call, a cachedArgs) (state.Plan, error) {
	source := Source{
		URL: expand(&c.Call, a.Name), Saltenv: c.Saltenv(), Hash: a.SourceHash, HashName: a.SourceHashName,
		SkipVerify: a.SkipVerify, UseETag: a.UseETag,
	}
	path, err := fetch.CachePath(&c.Call, source.URL, source.Saltenv)
	if err != nil {
		return state.Plan{}, err
	}
	required, err := source.Required(&c.Call, "")
	if err != nil {
		return state.Plan{}, err
	}

	// The digest of a file on the file server is known without a download.
	hashType, known := cmp.Or(required.Type, "sha256"), required.Sum
	if !fetch.IsRemote(source.URL) {
		found, err := source.Get(&c.Call, required)
		if err != nil || source.IsLocal() {
			return state.Unchanged(fmt.Sprintf("File %s is present on the minion", path)), err
		}
		known, err = found.Sum(hashType)
		if err != nil {
			return state.Plan{}, err
		}
	}

	done := "File is cached to " + path
	download := func() (state.Report, error) {
		changes, err := hashChange(path, hashType, func() (string, error) {
			return source.cache(&c.Call, required, hashType)
		})
		if changes == nil {
			return state.Done(done, nil), err
		}
		return state.Done(done, value.NewDict().Set("hash", changes)), nil
	}

	held, err := hashFile(path, hashType)
	switch {
	case err == nil && held == known:
		return state.Unchanged(done), nil
	case err == nil && known == "": // only asking the server shows whether it has changed
		return state.Plan{Report: state.Done(done, nil), Apply: download}, nil
	}
	return state.Change(fetch.Redact(source.URL)+" is set to be cached", nil, download), nil
}

// cache puts a copy of the source in the cache, and returns its digest.
func (s Source) cache(c *function.Call, required fetch.Hash, hashType string) (string, error) {
	found, err := s.Get(c, required)
	if err != nil {
		return "", err
	}
	if _, err := found.Path(); err != nil {
		return "", err
	}
	return found.Sum(hashType)
}

type notCachedArgs struct {
	Name    string      `arg:"name" doc:"the source: a salt:// URL or a web address"`
	Saltenv value.Value `arg:"saltenv=base" doc:"the environment of a salt:// source, if not the state's own"`
}

func notCached(c *state.Call, a notCachedArgs) (state.Plan, error) {
	source := Source{URL: expand(&c.Call, a.Name), Saltenv: c.Saltenv()}
	path, err := fetch.CachePath(&c.Call, source.URL, source.Saltenv)
	switch {
	case err != nil:
		return state.Plan{}, err
	case source.IsLocal():
		return unchanged("File %s is a local path, no action taken", path)
	case !fileops.IsFile(path):
		return unchanged("%s is not cached", fetch.Redact(source.URL))
	}

	changes := value.NewDict().Set("deleted", value.True)
	deletion := step{
		will: path + " is set to be deleted", predicted: changes,
		did: path + " was deleted", made: changes,
	}
	return deletion.by(func() error { return os.Remove(path) })
}
