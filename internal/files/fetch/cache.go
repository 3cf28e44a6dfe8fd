package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/fileops"
)

// removeObstacles removes what an older tree left where a file and its folders now
// belong. What stays in the way makes the write fail.
func removeObstacles(cacheDir, path string) {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		_ = os.RemoveAll(path)
	}

	for dir := filepath.Dir(path); len(dir) > len(cacheDir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Mode().IsRegular() {
			_ = os.Remove(dir)
		}
	}
}

// CachePath returns where a source is or would be cached. For a local source, that is itself.
func CachePath(c Caller, source, saltenv string) (string, error) {
	if path, env, ok := fileserver.ParseURL(source, c.Saltenv(saltenv)); ok {
		return treeCachePath(c, env, path)
	}
	if !IsRemote(source) {
		return LocalPath(source)
	}

	address, err := parseURL(source)
	if err != nil {
		return "", err
	}
	return urlCachePath(c, address, saltenv)
}

// IsCachedCopy reports whether a local source is the cache's copy of a salt:// file or of a download.
func IsCachedCopy(c Caller, source string) bool {
	path, err := LocalPath(source)
	cacheDir := c.FetchScope().CacheDir
	if err != nil || cacheDir == "" {
		return false
	}
	return fileops.Within(filepath.Join(cacheDir, "files"), path) ||
		fileops.Within(filepath.Join(cacheDir, "extrn_files"), path)
}

func treeCachePath(c Caller, env, path string) (string, error) {
	local, err := filepath.Localize(path)
	if err != nil {
		return "", fmt.Errorf("salt://%s cannot be the name of a file here: %w", path, fs.ErrInvalid)
	}
	return InCache(c, "files", env, local)
}

// InCache joins steps to the cache folder. None may lead out of it.
func InCache(c Caller, steps ...string) (string, error) {
	cacheDir := c.FetchScope().CacheDir
	if cacheDir == "" {
		return "", errors.New("there is no cache folder here")
	}

	for _, step := range steps {
		if !filepath.IsLocal(step) {
			return "", fmt.Errorf("'%s' leads out of the cache folder: %w", step, fs.ErrInvalid)
		}
	}
	return filepath.Join(cacheDir, filepath.Join(steps...)), nil
}
