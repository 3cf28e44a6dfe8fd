package archive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// records says which archives a folder holds. There may be several, and each version may have another source, so an
// archive is known by its digest, and its record lasts until another archive overwrites one of its files.
type records struct {
	// dir is in the cache, and has a file for each record.
	dir string
	// options are the state's: with others, the same archive gives other files.
	options string
}

// record is what an archive put in the folder.
type record struct {
	// paths are relative, and a folder's ends in a slash. There are none if the files were only found by their names.
	paths []string
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func (e *extraction) records() records {
	return records{filepath.Join(e.c.Env.CacheDir, "archives", digest(e.dir)), e.args.Options}
}

func (r records) path(sum string) string { return filepath.Join(r.dir, digest(sum, r.options)) }

// find returns nil if there is no record. One that cannot be read vouches for nothing either.
func (r records) find(sum string) *record {
	found, err := readRecord(r.path(sum))
	if err != nil {
		return nil
	}
	return found
}

func readRecord(file string) (*record, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return &record{strings.FieldsFunc(string(content), func(r rune) bool { return r == 0 })}, nil
}

// vouches reports whether the archive's paths are known to have been there, and if asked, with its content.
func (r *record) vouches(forContent bool) bool { return r != nil && (len(r.paths) > 0 || !forContent) }

// overlapping returns the files of the records that have a file among paths, or anything at or below one of removed.
func (r records) overlapping(paths, removed []string) ([]string, error) {
	files, err := os.ReadDir(r.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	written, gone := map[string]bool{}, map[string]bool{}
	for _, name := range paths {
		written[name] = !strings.HasSuffix(name, "/")
	}
	for _, name := range removed {
		gone[name] = true
	}
	isLost := func(name string) bool { return written[name] || isBelowAny(path.Clean(name), gone) }

	var found []string
	for _, entry := range files {
		file := filepath.Join(r.dir, entry.Name())
		other, err := readRecord(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if other != nil && slices.ContainsFunc(other.paths, isLost) {
			found = append(found, file)
		}
	}
	return found, nil
}

type namedKey struct{}

// namedInRun holds the files of the records that states of this run have named, and whether they adopted them.
func (e *extraction) namedInRun() *sync.Map {
	named, _ := function.Remember(&e.c.Call, namedKey{}, func() (*sync.Map, error) { return new(sync.Map), nil })
	return named
}

// lookUp returns the record of the archive with a digest, and notes that this run wants it.
func (e *extraction) lookUp(sum string) *record {
	e.namedInRun().LoadOrStore(e.records().path(sum), false)
	return e.records().find(sum)
}

// forgetOverwritten drops the records of what the extraction is about to overwrite or remove. It spares the archives of
// this run's earlier states, over which this one is laid on purpose: else each would undo the other in every run.
func (e *extraction) forgetOverwritten(removed []string) error {
	files, err := e.records().overlapping(e.paths, removed)
	if err != nil {
		return err
	}

	for _, file := range files {
		if _, named := e.namedInRun().Load(file); named && len(removed) == 0 {
			continue
		}
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// record notes that the folder has the archive's paths, and whether they are known to have its content.
func (e *extraction) record(withContent bool) error {
	sum, err := e.sum()
	if err != nil {
		return err
	}

	var paths []string
	if withContent {
		paths = e.paths
	}
	return fileserver.Store(e.records().path(sum), strings.NewReader(strings.Join(paths, "\x00")))
}

// adopt is record for files that were there already.
func (e *extraction) adopt(withContent bool) error {
	sum, err := e.sum()
	if err != nil {
		return err
	}

	e.namedInRun().Store(e.records().path(sum), true)
	return e.record(withContent)
}

// isOverwritten reports whether another archive has a record for one of the files. One that this run has only adopted
// does not count: the two lay side by side before, with a file such as LICENSE in common.
func (e *extraction) isOverwritten() (bool, error) {
	files, err := e.records().overlapping(e.paths, nil)
	return slices.ContainsFunc(files, func(file string) bool {
		adopted, _ := e.namedInRun().Load(file)
		return adopted != true
	}), err
}

// extractedByPredecessor reports whether Salt, or a release of brine that kept a digest for each source, has this one.
func (e *extraction) extractedByPredecessor() bool {
	cacheDir := e.c.Env.CacheDir
	files := []string{filepath.Join(cacheDir, "extracted", digest(e.dir, e.source.URL))}

	// Salt names its file after the cached copy, which lies in its cache as it does in brine's.
	cached, _ := fetch.CachePath(&e.c.Call, e.source.URL, e.source.Saltenv)
	name := strings.TrimPrefix(cached, cacheDir) + ".hash"
	if e.source.IsLocal() {
		name = filepath.Join("local", cached)
	}
	for _, saltCache := range []string{value.Text(e.c.Env.Settings.Opts.At("cachedir")), "/var/cache/salt/minion"} {
		files = append(files, filepath.Join(saltCache, "archive_hash", name))
	}

	sha256Sum, err := e.file.Sum("sha256")
	return err == nil && slices.ContainsFunc(files, func(file string) bool {
		content, _ := os.ReadFile(file) // most do not exist
		return strings.Contains(string(content), e.hash.Sum) || strings.Contains(string(content), sha256Sum)
	})
}
