package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/winacl"
)

// Overwrite gives a file new content, as writing to it would, but whole or not
// at all. It follows links, and keeps the owner and mode. A new file's mode is
// what the umask allows.
func Overwrite(path string, content io.Reader) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	mode := fs.FileMode(0o666)
	old, err := os.Stat(path)
	if err == nil {
		if mode = 0o600; !old.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".brine-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old != nil {
		err = winacl.Copy(path, temp.Name())
	}
	if err == nil {
		_, err = io.Copy(temp, content)
	}
	if err == nil && old != nil {
		err = errors.Join(copyOwner(temp, old), temp.Chmod(old.Mode()))
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
