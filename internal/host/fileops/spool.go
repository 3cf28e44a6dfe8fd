package fileops

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Spool saves content in a new private file in dir, or else in the system's temporary folder, and returns its path.
// The caller removes it.
func Spool(dir, suffix string, content io.Reader) (string, error) {
	if dir == "" {
		dir = os.TempDir()
	}

	path := filepath.Join(dir, "brine-"+rand.Text()+suffix)
	err := at(path, keepLink, func(p *place) error {
		if err := p.requireFolder("open"); err != nil {
			return err
		}
		file, err := p.folder.createPrivate(p.name)
		if err != nil {
			return p.fail("open", err)
		}

		_, err = io.Copy(file, content)
		err = errors.Join(err, file.Close())
		if err != nil {
			_ = p.folder.unlink(p.name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return path, nil
}
