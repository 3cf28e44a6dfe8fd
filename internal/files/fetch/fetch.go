// Package fetch finds the content that a source names: salt://, http://,
// https://, file:// or an absolute path.
//
// [Get] takes a [Request] and gives a [File], which can be read, hashed or given a local path in the same way
// wherever it came from. A download is stored in the cache whole and with the expected hash, or not at all.
// [ParseHash] and [ParseHashList] read the forms in which a state gives that hash.
package fetch

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Caller is the call for which a source is fetched.
type Caller interface {
	// Files returns the file server's tree, which is the same throughout a job.
	Files() (*fileserver.Snapshot, error)
	// Saltenv returns the environment that is given, or else the one in use.
	Saltenv(given string) string
	FetchScope() Scope
}

// Scope holds the context and the settings under which a Caller fetches.
type Scope struct {
	// Ctx ends a transfer.
	Ctx context.Context
	// CacheDir is empty if there is no cache.
	CacheDir string
	// Settings holds those that httpclient.FromSettings reads.
	Settings *value.Dict
	// OnProxy rules out local sources, since this machine is not the one that is managed.
	OnProxy bool
}

// Request names a source.
type Request struct {
	URL string
	// Saltenv applies to a salt:// URL that names none. Empty means the one in use.
	Saltenv string
	// Hash, if set, must match. A download that is cached with it is not repeated.
	Hash Hash
	// Insecure accepts any TLS certificate, as verify_ssl=False asks.
	Insecure bool
	// UseETag keeps a cached download for as long as the server says it is current.
	UseETag bool
}

// IsRemote reports whether a source is neither on the file server nor on this machine.
func IsRemote(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && scheme != "salt" && scheme != "file" && !filepath.IsAbs(source)
}

// Get finds a source. For salt:// it moves no content; a URL is downloaded to
// the cache. A source that does not exist gives an fs.ErrNotExist, and one with
// the wrong hash a *MismatchError.
func Get(c Caller, request Request) (*File, error) {
	if IsRemote(request.URL) {
		return download(c, request)
	}

	file, err := find(c, request)
	if err != nil {
		return nil, err
	}
	if err := file.verify(request); err != nil {
		return nil, err
	}
	return file, nil
}

// find returns a source that is on the file server or on this machine.
func find(c Caller, request Request) (*File, error) {
	if path, env, inTree := fileserver.ParseURL(request.URL, c.Saltenv(request.Saltenv)); inTree {
		return FromTree(c, env, path)
	}
	if c.FetchScope().OnProxy {
		return nil, fmt.Errorf(
			"the source %s is refused: on a proxy agent it would be read from the proxy's own host", request.URL)
	}
	return fromDisk(request.URL)
}

// FromTree returns a file of the file server.
func FromTree(c Caller, env, path string) (*File, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	entry, err := tree.Stat(env, path)
	if err != nil {
		return nil, err
	}

	return &File{
		Name: entry.Path, Saltenv: env, Size: entry.Size, Mode: entry.Mode, call: c, tree: tree, entry: entry,
	}, nil
}

// LocalPath returns the path that a file:// URL or an absolute path names.
func LocalPath(source string) (string, error) {
	path, isURL := strings.CutPrefix(source, "file://")
	if unescaped, err := url.PathUnescape(path); isURL && err == nil {
		path = unescaped
	}

	// In file:///C:/path, the slash before the drive is not part of the path.
	if drive := strings.TrimPrefix(path, "/"); isURL && filepath.VolumeName(drive) != "" {
		path = drive
	}

	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("the source '%s' is neither a URL nor an absolute path", source)
	}
	return path, nil
}

func fromDisk(source string) (*File, error) {
	path, err := LocalPath(source)
	if err != nil {
		return nil, err
	}
	return Local(path)
}

// Local returns a regular file on this machine.
func Local(path string) (*File, error) {
	info, err := fileops.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the source %s is not a regular file", path)
	}
	return &File{Name: path, Size: info.Size(), Mode: fileserver.UnixMode(info.Mode()), local: path}, nil
}
