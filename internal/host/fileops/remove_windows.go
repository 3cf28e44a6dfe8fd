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
	lacksCalls := errors.Is(err, errors.ErrUnsupported) ||
		errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, windows.ERROR_INVALID_PARAMETER)
	if lacksCalls {
		return removeByName(path)
	}
	return err
}

func removeByName(path string) error {
	info, err := Look(path)
	if info == nil {
		return err
	}

	// IsDir is false for a link and for a junction, so neither is entered.
	if info.IsDir() {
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
	renameErr := os.Rename(draft, path)
	if !errors.Is(renameErr, windows.ERROR_ACCESS_DENIED) || !IsFile(path) {
		return renameErr
	}

	aside := filepath.Join(filepath.Dir(path), draftPrefix+rand.Text())
	if err := os.Rename(path, aside); err != nil {
		return renameErr
	}
	if err := os.Rename(draft, path); err != nil {
		_ = os.Rename(aside, path) // the first error says more
		return err
	}

	if err := os.Remove(aside); err != nil {
		removeAtBoot(aside)
	}
	return nil
}

// removeAtBoot asks Windows to remove a file at the next boot. If that fails, the file only takes up space.
func removeAtBoot(path string) {
	if name, err := windows.UTF16PtrFromString(path); err == nil {
		_ = windows.MoveFileEx(name, nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT)
	}
}
