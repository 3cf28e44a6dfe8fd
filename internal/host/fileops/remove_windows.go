package fileops

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// removeAll falls back on names where a file system lacks the calls that os.RemoveAll makes on handles.
func removeAll(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return removeByName(path)
	}
	return err
}

func removeByName(path string) error {
	info, err := Look(path)
	if info == nil {
		return err
	}
	if info.IsDir() { // which no link or junction is
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			err = errors.Join(err, removeByName(filepath.Join(path, entry.Name())))
		}
		if err != nil {
			return err
		}
	}
	return os.Remove(path)
}

// renameOver also replaces a program that runs, which can be renamed but not removed.
func renameOver(draft, path string) error {
	err := os.Rename(draft, path)
	aside := filepath.Join(filepath.Dir(path), draftPrefix+rand.Text())
	if !errors.Is(err, windows.ERROR_ACCESS_DENIED) || !IsFile(path) || os.Rename(path, aside) != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		_ = os.Rename(aside, path) // the first error says more
		return err
	}
	if name, err := windows.UTF16PtrFromString(aside); err == nil && os.Remove(aside) != nil {
		_ = windows.MoveFileEx(name, nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT) // at worst it stays
	}
	return nil
}
