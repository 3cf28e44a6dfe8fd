// Package atomicfile is the one way to replace brine's own files, so that a reader finds the old content or the new,
// never a mix. For the files that states manage, which keep their owners and access lists, see package fileops.
//
// Content goes to a draft in the same folder, whose name starts with a dot, and the draft is then renamed. One that a
// crash left is removed by a later write in that folder. Of concurrent writes to one path, the last rename wins.
package atomicfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// Write replaces the file at path, and returns once the change is on disk.
func Write(path string, data []byte, mode fs.FileMode) error {
	if err := replace(path, bytes.NewReader(data), mode, (*fileops.Draft).Sync); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// WriteUnsynced is Write for a cache. It does not wait for the disk, so after a power cut the file may be incomplete.
// An error from content is returned as it is, and leaves the old file.
func WriteUnsynced(path string, content io.Reader, mode fs.FileMode) error {
	return replace(path, content, mode, func(*fileops.Draft) error { return nil })
}

// NewDraft starts a file in dir whose name is known only once it is written. The caller writes, syncs and commits it,
// calls SyncDir, and in any case discards it.
func NewDraft(dir string, mode fs.FileMode) (*fileops.Draft, error) {
	return fileops.NewDraft(dir, mode)
}

// replace writes a draft, passes it to flush, and renames it to path.
func replace(path string, content io.Reader, mode fs.FileMode, flush func(*fileops.Draft) error) error {
	dir, name := filepath.Split(path)
	draft, err := NewDraft(cmp.Or(dir, "."), mode)
	if err != nil {
		return writeError(path, err)
	}
	defer draft.Discard()

	if _, err := io.Copy(draft, content); err != nil {
		failure, isPathError := errors.AsType[*fs.PathError](err)
		if isPathError && failure.Path == draft.Name() {
			return writeError(path, err)
		}
		return err
	}

	if err := flush(draft); err != nil {
		return writeError(path, err)
	}
	if err := draft.Commit(name); err != nil {
		return writeError(path, err)
	}
	return nil
}

// writeError names path in place of the draft, whose name means nothing to the user.
func writeError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*os.LinkError](err); ok {
		err = failure.Err
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// Rename is the last step of Write, for a file that a library has written and synced beside path.
func Rename(written, path string) error {
	if err := os.Rename(written, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir puts a folder's list of names on disk.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and journals renames itself
	}

	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
