// Package fetch finds the content that a source names: salt://, http://,
// https://, file:// or an absolute path.
package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/httpclient"
	"github.com/brinemesh/brine/internal/host/secret"
)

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

// File is a source that exists. It is valid within the job that got it.
type File struct {
	// Name is the path within the tree for salt://, and else the local path or
	// the URL without its login and query.
	Name string
	// Saltenv is empty unless it comes from salt://.
	Saltenv string
	Size    int64
	// Mode holds the Unix permission bits. A download has 0644.
	Mode uint32

	call  *function.Call
	tree  *fileserver.Snapshot
	entry fileserver.File
	local string

	cached sync.Once
}

// IsRemote reports whether a source is neither on the file server nor on this machine.
func IsRemote(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && scheme != "salt" && scheme != "file" && !filepath.IsAbs(source)
}

// Redact returns a source without its credentials, and without its query, where tokens and signatures go.
func Redact(source string) string {
	if !IsRemote(source) {
		return source
	}

	source = withoutCredentials(source)
	if end := strings.IndexAny(source, "?#"); end >= 0 {
		return source[:end+1] + secret.Mask
	}
	return source
}

func withoutCredentials(source string) string {
	scheme, rest, _ := strings.Cut(source, "://")

	// A password with a slash in it spoils the URL, and then any @ may be the login's end.
	authority := rest
	if _, err := httpclient.ParseURL("http://" + rest); err == nil {
		authority = rest[:strings.IndexAny(rest+"/", "/?#")]
	}

	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return scheme + "://" + secret.Mask + rest[at:]
	}
	return source
}

// Get finds a source. For salt:// it moves no content; a URL is downloaded to
// the cache. A source that does not exist gives an fs.ErrNotExist, and one with
// the wrong hash a *MismatchError.
func Get(c *function.Call, request Request) (*File, error) {
	var file *File
	var err error
	switch path, env, inTree := fileserver.ParseURL(request.URL, c.Saltenv(request.Saltenv)); {
	case inTree:
		file, err = FromTree(c, env, path)
	case IsRemote(request.URL):
		return download(c, request)
	case c.Env.Device != nil:
		err = fmt.Errorf("the source %s is refused: on a proxy agent it would be read from the proxy's own host", request.URL)
	default:
		file, err = fromDisk(request.URL)
	}
	if err != nil {
		return nil, err
	}
	if err := file.verify(request); err != nil {
		return nil, err
	}
	return file, nil
}

// FromTree returns a file of the file server.
func FromTree(c *function.Call, env, path string) (*File, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	entry, err := tree.Stat(env, path)
	if err != nil {
		return nil, err
	}
	return &File{Name: entry.Path, Saltenv: env, Size: entry.Size, Mode: entry.Mode, call: c, tree: tree, entry: entry}, nil
}

// LocalPath returns the path that a file:// URL or an absolute path names.
func LocalPath(source string) (string, error) {
	path, isURL := strings.CutPrefix(source, "file://")
	if unescaped, err := url.PathUnescape(path); isURL && err == nil {
		path = unescaped
	}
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

func (f *File) verify(request Request) error {
	if request.Hash == (Hash{}) {
		return nil
	}
	actual, err := f.Sum(request.Hash.Type)
	if err == nil && !strings.EqualFold(actual, request.Hash.Sum) {
		return &MismatchError{Redact(request.URL), request.Hash, actual}
	}
	return err
}

// Open streams the content. Use none of it before the reader reaches io.EOF.
func (f *File) Open() (io.ReadCloser, error) {
	if f.tree != nil {
		return f.tree.Open(f.call.Ctx, f.entry)
	}
	return fileops.Open(f.local)
}

// OpenLocal is Open for a reader that never waits for the network.
func (f *File) OpenLocal() (io.ReadCloser, error) {
	if f.Size <= fileserver.ChunkSize {
		content, err := f.Bytes()
		return io.NopCloser(bytes.NewReader(content)), err
	}
	path, err := f.Path()
	if err != nil {
		return nil, err
	}
	return fileops.Open(path)
}

// Bytes returns the content, if it has at most fileserver.MaxRead bytes.
func (f *File) Bytes() ([]byte, error) {
	if f.tree != nil {
		return f.tree.ReadFile(f.call.Ctx, f.Saltenv, f.Name)
	}
	if f.Size > fileserver.MaxRead {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole", f.Name, fileserver.MaxRead>>20)
	}

	content, err := fileops.Open(f.local)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Sum returns a digest in hexadecimal. The sha256 of a salt:// file costs nothing.
func (f *File) Sum(hashType string) (string, error) {
	if f.tree != nil && hashType == "sha256" {
		return f.entry.Hash, nil
	}
	content, err := f.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	return Sum(hashType, content)
}

// Path returns a local file with the content, which keeps the source's base
// name. Do not change it. For salt:// it is a copy in the cache, which a later
// job may replace, so prefer Open.
func (f *File) Path() (string, error) {
	if f.tree == nil {
		return f.local, nil
	}
	path, err := treeCachePath(f.call, f.Saltenv, f.Name)
	if err != nil {
		return "", err
	}
	if f.isCachedAt(path) {
		return path, nil
	}
	content, err := f.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	clearWay(f.call.Env.CacheDir, path)
	return path, fileserver.Store(path, content)
}

// isCachedAt runs for each template of a run, so it reads the cache, which no user can reach, the quick way.
func (f *File) isCachedAt(path string) bool {
	cached, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // which saves package os four system calls
	if err != nil {
		return false
	}
	defer cached.Close()

	// The limit keeps the buffer as small as the file.
	sum, err := Sum("sha256", io.LimitReader(cached, f.Size+1))
	return err == nil && sum == f.entry.Hash
}

// Cache leaves a copy of a salt:// file where cp.is_cached finds it. Nothing else needs that copy, so it cannot fail.
func (f *File) Cache() { f.cached.Do(func() { _, _ = f.Path() }) }

// IsAt reports whether the source is the file on this machine that a path leads to.
func (f *File) IsAt(path string) bool {
	own, ownErr := os.Stat(f.local)
	other, otherErr := os.Stat(path)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// clearWay removes what an older tree left where a file and its folders now
// belong. What stays in the way makes the write fail.
func clearWay(cacheDir, path string) {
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
func CachePath(c *function.Call, source, saltenv string) (string, error) {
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
func IsCachedCopy(c *function.Call, source string) bool {
	path, err := LocalPath(source)
	if err != nil || c.Env.CacheDir == "" {
		return false
	}
	return fileops.Within(filepath.Join(c.Env.CacheDir, "files"), path) ||
		fileops.Within(filepath.Join(c.Env.CacheDir, "extrn_files"), path)
}

func treeCachePath(c *function.Call, env, path string) (string, error) {
	local, err := filepath.Localize(path)
	if err != nil {
		return "", fmt.Errorf("salt://%s cannot be the name of a file here: %w", path, fs.ErrInvalid)
	}
	return InCache(c, "files", env, local)
}

// InCache joins steps to the cache folder. None may lead out of it.
func InCache(c *function.Call, steps ...string) (string, error) {
	if c.Env.CacheDir == "" {
		return "", errors.New("there is no cache folder here")
	}
	for _, step := range steps {
		if !filepath.IsLocal(step) {
			return "", fmt.Errorf("'%s' leads out of the cache folder: %w", step, fs.ErrInvalid)
		}
	}
	return filepath.Join(c.Env.CacheDir, filepath.Join(steps...)), nil
}
