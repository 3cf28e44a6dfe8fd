package pkgrepo

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/host/filelock"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// editLines is linefile.Change, with the mode that writeFile gives a new file.
func (s store) editLines(path string, change func(lines []string) []string) error {
	// Without this lock, making the file could empty one that another job has just made and filled.
	release, err := filelock.Hold(s.ctx, s.lockDir, "repositories")
	if err != nil {
		return err
	}
	defer release()

	if !fileops.Exists(path) {
		if err := writeFile(path, ""); err != nil {
			return err
		}
	}
	_, err = linefile.Change(s.ctx, s.lockDir, path, change)
	return err
}

// writeFile makes a new file readable by all whatever the umask, since apt reads as a user of its own.
func writeFile(path, text string) error {
	if fileops.Exists(path) {
		return fileops.WriteText(path, text, "")
	}

	if err := fileops.MakeDirs(filepath.Dir(path), fileops.Perms{Mode: fileops.UnixMode(0o755)}); err != nil {
		return err
	}
	return fileops.Replace(path, strings.NewReader(text), fileops.Perms{Mode: fileops.UnixMode(0o644)})
}

func removeFile(path string) error {
	if err := fileops.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
