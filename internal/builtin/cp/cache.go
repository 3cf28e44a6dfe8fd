package cp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

// cachedPath copies a file to the cache, and returns where it is.
func cachedPath(file *fetch.File) (value.Value, error) {
	path, err := file.Path()
	return value.Str(path), err
}

type cacheFileArgs struct {
	sourceArgs
	SourceHash string             `arg:"source_hash=None" doc:"the digest that the file must have; a cached download that has it is kept"`
	VerifySSL  function.Opt[bool] `arg:"verify_ssl=True" doc:"check the certificate of an https:// server"`
	UseETag    bool               `arg:"use_etag=False" doc:"keep a cached download while the server says that it is current"`
}

func cacheFile(c *function.Call, args cacheFileArgs) (value.Value, error) {
	request := args.request()
	request.Insecure, request.UseETag = !args.VerifySSL.Or(true), args.UseETag

	file, err := findVerified(c, request, args.SourceHash)
	if file == nil {
		return value.False, err
	}
	return cachedPath(file)
}

type cacheFilesArgs struct {
	Paths []string `arg:"paths" doc:"the files' URLs, as a list or with commas between them"`
	envArgs
}

func cacheFiles(c *function.Call, args cacheFilesArgs) (value.Value, error) {
	sources := args.Paths
	if len(sources) == 1 {
		sources = strings.Split(sources[0], ",")
	}

	cached := value.NewList()
	for _, source := range sources {
		where, err := cacheFile(c, cacheFileArgs{sourceArgs: sourceArgs{source, args.envArgs}})
		if err != nil {
			return nil, err
		}
		cached.Append(where)
	}
	return cached, nil
}

// fitsAny takes globs, and regular expressions after E@.
func fitsAny(patterns []string, name string) (bool, error) {
	for _, pattern := range patterns {
		expression, isRegex := strings.CutPrefix(pattern, "E@")
		if !isRegex {
			if glob.Match(pattern, name) {
				return true, nil
			}
			continue
		}

		re, err := pyre.Compile(expression, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Search(name); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, nil
}

type cacheDirArgs struct {
	Path string `arg:"path" doc:"the folder's salt:// URL"`
	envArgs
	IncludeEmpty bool     `arg:"include_empty=False" doc:"make its empty folders too"`
	Include      []string `arg:"include_pat=None" doc:"take only the files whose paths fit one of these patterns"`
	Exclude      []string `arg:"exclude_pat=None" doc:"leave out the files whose paths fit one of these patterns"`
}

func (a cacheDirArgs) wants(path string) (bool, error) {
	included, includeErr := fitsAny(a.Include, path)
	excluded, excludeErr := fitsAny(a.Exclude, path)
	return !excluded && (included || len(a.Include) == 0), errors.Join(includeErr, excludeErr)
}

func cacheDir(c *function.Call, args cacheDirArgs) (value.Value, error) {
	dir, err := findFolder(c, args.Path, args.Saltenv)
	if err != nil {
		return nil, err
	}
	// A file that cannot be served fails when its turn comes, unless the patterns rule it out.
	for _, gap := range dir.Gaps(dir.path) {
		if gap.Folder {
			return nil, gap
		}
	}

	cached := value.NewList()
	for _, entry := range dir.FilesUnder(dir.path) {
		wanted, err := args.wants(entry.Path)
		if err != nil {
			return nil, err
		}
		if !wanted {
			continue
		}

		file, err := dir.fetch(c, entry)
		if err != nil {
			return nil, err
		}
		where, err := cachedPath(file)
		if err != nil {
			return nil, err
		}
		cached.Append(where)
	}
	if !args.IncludeEmpty {
		return cached, nil
	}

	for _, empty := range dir.emptyDirs() {
		where, err := fetch.InCache(c, "files", dir.saltenv, empty)
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(where, 0o700); err != nil {
			return nil, err
		}
		cached.Append(value.Str(where))
	}
	return cached, nil
}

func cacheMaster(c *function.Call, args envArgs) (value.Value, error) {
	return cacheDir(c, cacheDirArgs{Path: "salt://", envArgs: args})
}

// flatten makes a relative path of any path, or of a URL without its secrets.
func flatten(name string) string {
	name = strings.NewReplacer("<redacted>@", "", "?<redacted>", "", "#<redacted>", "").Replace(fetch.Redact(name))
	return filepath.Clean("/" + strings.ReplaceAll(name, ":", ""))[1:]
}

type cacheLocalFileArgs struct {
	Path string `arg:"path" doc:"the file's absolute path"`
}

func cacheLocalFile(c *function.Call, args cacheLocalFileArgs) (value.Value, error) {
	file, err := find(c, fetch.Request{URL: args.Path})
	if file == nil {
		return value.Str(""), err
	}

	dest, err := fetch.InCache(c, "localfiles", flatten(file.Name))
	if err != nil {
		return nil, err
	}
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return value.Str(dest), fileserver.Store(dest, content)
}

type cacheDestArgs struct {
	URL string `arg:"url" doc:"the file's URL or absolute path"`
	envArgs
}

func cacheDest(c *function.Call, args cacheDestArgs) (value.Value, error) {
	path, err := fetch.CachePath(c, args.URL, args.Saltenv)
	return value.Str(path), err
}

type isCachedArgs struct {
	Path string `arg:"path" doc:"the file's URL, or its path on the file server or on this machine"`
	envArgs
}

func isCached(c *function.Call, args isCachedArgs) (value.Value, error) {
	source := args.Path
	if !strings.Contains(source, "://") {
		source = "salt://" + strings.TrimLeft(source, "/")
	}

	// A name that cannot be cached is not cached.
	served, _ := fetch.CachePath(c, source, args.Saltenv)
	local, _ := fetch.InCache(c, "localfiles", flatten(args.Path))
	for _, candidate := range []string{served, local} {
		if _, err := os.Stat(candidate); err == nil {
			return value.Str(candidate), nil
		}
	}
	return value.Str(""), nil
}

func listMinion(c *function.Call, args envArgs) (value.Value, error) {
	var found []string
	for _, steps := range [][]string{{"files", c.Saltenv(args.Saltenv)}, {"localfiles"}} {
		dir, err := fetch.InCache(c, steps...)
		if err != nil {
			return nil, err
		}

		err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				found = append(found, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}

	slices.Sort(found)
	return value.StrList(found), nil
}
