// Package atomicfile replaces files so that a crash leaves the old contents or the new, never a mix.
package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// Write replaces the file at path, and returns once the change is on disk.
// Its temporary file, in the same folder, has a name that starts with a dot.
func Write(path string, data []byte, mode fs.FileMode) error {
	if err := fileops.Store(path, bytes.NewReader(data), mode); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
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
