package fetch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/hashes"
)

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

	call  Caller
	tree  *fileserver.Snapshot
	entry fileserver.File
	local string

	cached sync.Once
}

// verify returns a *MismatchError if the request has a hash that the content lacks.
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
		return f.tree.Open(f.call.FetchScope().Ctx, f.entry)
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
		return f.tree.ReadFile(f.call.FetchScope().Ctx, f.Saltenv, f.Name)
	}
	if f.Size > fileserver.MaxRead {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole",
			f.Name, fileserver.MaxRead>>20)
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
	return hashes.Sum(hashType, content)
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

	removeObstacles(f.call.FetchScope().CacheDir, path)
	return path, fileserver.Store(path, content)
}

// isCachedAt reports whether the cached copy is current. It runs for each template of a run,
// and no user can reach the cache, so it skips the checks of fileops.Open.
func (f *File) isCachedAt(path string) bool {
	// O_NONBLOCK saves package os four system calls.
	cached, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer cached.Close()

	// The limit keeps the buffer as small as the file.
	sum, err := hashes.Sum("sha256", io.LimitReader(cached, f.Size+1))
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
