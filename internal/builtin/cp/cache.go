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

func cacheFile(_ *function.Call, file *fetch.File) (value.Value, error) {
	path, err := file.Path()
	return value.Str(path), err
}

func cacheFiles(c *function.Call) (value.Value, error) {
	sources, cached := c.Strings("paths"), value.NewList()
	if len(sources) == 1 {
		sources = strings.Split(sources[0], ",")
	}
	for _, source := range sources {
		where := value.False
		file, err := find(c, source)
		if file != nil {
			where, err = cacheFile(c, file)
		}
		if err != nil {
			return nil, err
		}
		cached.Append(where)
	}
	return cached, nil
}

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

func cacheFolder(c *function.Call, source string, include, exclude []string, withEmpty bool) (value.Value, error) {
	dir, err := findFolder(c, source)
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
		included, badInclude := fitsAny(include, entry.Path)
		excluded, badExclude := fitsAny(exclude, entry.Path)
		if err := errors.Join(badInclude, badExclude); err != nil {
			return nil, err
		} else if excluded || len(include) > 0 && !included {
			continue
		}
		file, err := dir.fetch(c, entry)
		if err != nil {
			return nil, err
		}
		where, err := cacheFile(c, file)
		if err != nil {
			return nil, err
		}
		cached.Append(where)
	}
	if !withEmpty {
		return cached, nil
	}
	for _, empty := range dir.emptyDirs() {
		where, err := fetch.InCache(c, "files", dir.saltenv, empty)
		if err == nil {
			err = os.MkdirAll(where, 0o700)
		}
		if err != nil {
			return nil, err
		}
		cached.Append(value.Str(where))
	}
	return cached, nil
}

func cacheDir(c *function.Call) (value.Value, error) {
	return cacheFolder(c, c.Str("path"), c.Strings("include_pat"), c.Strings("exclude_pat"), c.Bool("include_empty"))
}

func cacheMaster(c *function.Call) (value.Value, error) {
	return cacheFolder(c, "salt://", nil, nil, false)
}

// flatten makes a relative path of any path, or of a URL without its secrets.
func flatten(name string) string {
	name = strings.NewReplacer("<redacted>@", "", "?<redacted>", "", "#<redacted>", "").Replace(fetch.Redact(name))
	return filepath.Clean("/" + strings.ReplaceAll(name, ":", ""))[1:]
}

func cacheLocalFile(c *function.Call, file *fetch.File) (value.Value, error) {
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

func cacheDest(c *function.Call) (value.Value, error) {
	path, err := fetch.CachePath(c, c.Str("url"), c.Str("saltenv"))
	return value.Str(path), err
}

func isCached(c *function.Call) (value.Value, error) {
	source := c.Str("path")
	if !strings.Contains(source, "://") {
		source = "salt://" + strings.TrimLeft(source, "/")
	}
	// A name that cannot be cached is not cached.
	served, _ := fetch.CachePath(c, source, c.Str("saltenv"))
	local, _ := fetch.InCache(c, "localfiles", flatten(c.Str("path")))
	for _, candidate := range []string{served, local} {
		if _, err := os.Stat(candidate); err == nil {
			return value.Str(candidate), nil
		}
	}
	return value.Str(""), nil
}

func listMinion(c *function.Call) (value.Value, error) {
	var found []string
	for _, steps := range [][]string{{"files", c.Saltenv(c.Str("saltenv"))}, {"localfiles"}} {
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
