// Package atomicfile replaces files so that a crash leaves the old contents or the new, never a mix.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/brinemesh/brine/internal/winacl"
)

// Write replaces the file at path, and returns once the change is on disk.
// Its temporary file, in the same folder, has a name that starts with a dot.
func Write(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	temp, err := createTemp(dir, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(temp, data, mode), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return SyncDir(dir)
}

func createTemp(dir string, mode fs.FileMode) (*os.File, error) {
	if mode&0o077 == 0 {
		return winacl.CreatePrivate(filepath.Join(dir, ".brine-"+rand.Text()))
	}
	return os.CreateTemp(dir, ".brine-*")
}

func fill(file *os.File, data []byte, mode fs.FileMode) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	return file.Sync()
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
