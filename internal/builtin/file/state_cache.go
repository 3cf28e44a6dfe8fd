package file

import (
	"cmp"
	"fmt"
	"os"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func namedSource(c *state.Call) (source Source, cachePath string, err error) {
	source = SourceOptions(&c.Call, c.Saltenv())
	source.URL = Path(&c.Call, "name")
	cachePath, err = fetch.CachePath(&c.Call, source.URL, source.Saltenv)
	return source, cachePath, err
}

func cached(c *state.Call) (state.Plan, error) {
	source, path, err := namedSource(c)
	if err != nil {
		return state.Plan{}, err
	}
	required, err := source.Required(&c.Call, "")
	if err != nil {
		return state.Plan{}, err
	}
	hashType, known := cmp.Or(required.Type, "sha256"), required.Sum
	if !fetch.IsRemote(source.URL) {
		found, err := source.Get(&c.Call, required)
		if err != nil || source.IsLocal() {
			return state.Unchanged(fmt.Sprintf("File %s is present on the minion", path)), err
		}
		if known, err = found.Sum(hashType); err != nil {
			return state.Plan{}, err
		}
	}
	done := "File is cached to " + path
	download := func() (state.Report, error) {
		changes, err := hashChange(path, hashType, func() (string, error) {
			found, err := source.Get(&c.Call, required)
			if err == nil {
				_, err = found.Path()
			}
			if err != nil {
				return "", err
			}
			return found.Sum(hashType)
		})
		if changes == nil {
			return state.Done(done, nil), err
		}
		return state.Done(done, value.NewDict().Set("hash", changes)), nil
	}
	switch held, err := HashFile(path, hashType); {
	case err == nil && held == known:
		return state.Unchanged(done), nil
	case err == nil && known == "": // only asking the server shows whether it has changed
		return state.Plan{Report: state.Done(done, nil), Apply: download}, nil
	}
	return state.Change(fetch.Redact(source.URL)+" is set to be cached", nil, download), nil
}

func notCached(c *state.Call) (state.Plan, error) {
	switch source, path, err := namedSource(c); {
	case err != nil:
		return state.Plan{}, err
	case source.IsLocal():
		return unchanged("File %s is a local path, no action taken", path)
	case !fileops.IsFile(path):
		return unchanged("%s is not cached", fetch.Redact(source.URL))
	default:
		changes := value.NewDict().Set("deleted", value.True)
		return step{path + " is set to be deleted", path + " was deleted", changes, changes}.by(func() error { return os.Remove(path) })
	}
}
