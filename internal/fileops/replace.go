package fileops

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/winacl"
)

// Replace puts content at path in one step, so that readers, and a crash, find
// the old content or the new. What perms leaves open is kept from the old
// file, as are its extended attributes. A link at path is itself replaced.
//
// A file that cannot be swapped (a mount point, a device, one in /proc, one
// that is not ours to give away) is overwritten instead, but only once all of
// content has been read.
func Replace(path string, content io.Reader, perms Perms) error {
	old, err := Look(path)
	if err = cmp.Or(err, perms.Check()); err != nil {
		return err
	}
	if IsLink(old) {
		old = nil
	}
	if old != nil && !old.Mode().IsRegular() {
		return overwrite(path, content, perms)
	}
	draft, mode, err := newDraft(path, old, perms)
	if old != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS)) {
		return overwrite(path, content, perms)
	} else if err != nil {
		return fmt.Errorf("write %s: %w", path, cause(err))
	}
	defer discard(draft)
	if _, err := io.Copy(draft, content); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if mode != 0 {
		err = draft.Chmod(mode.FileMode())
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = renameOver(draft.Name(), path)
	}
	if old != nil && (errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV)) {
		err = pour(draft.Name(), path, perms)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, cause(err))
	}
	return nil
}

// cause drops the name of a temporary file from an error.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func tempName(path string) string { return filepath.Join(filepath.Dir(path), ".brine-"+rand.Text()) }

// newDraft makes the file that will become path, and returns the mode to give
// it once it is written. Until then nobody can open it who could not open the result.
func newDraft(path string, old fs.FileInfo, perms Perms) (*os.File, Mode, error) {
	if old != nil {
		perms = perms.Or(PermsOf(old))
	}
	draft, err := createDraft(tempName(path), old != nil, perms.Mode)
	if err != nil {
		return nil, 0, err
	}
	info, err := draft.Stat()
	if err == nil && perms.WithMode(0).Changes(info).Len() > 0 {
		err = draft.Chown(perms.User.or(-1), perms.Group.or(-1))
	}
	if err == nil && old != nil {
		err = winacl.Copy(path, draft.Name())
	}
	if err == nil && perms.Access != nil {
		err = perms.Access.Apply(draft.Name())
	}
	if err != nil {
		discard(draft)
		return nil, 0, err
	}
	if old != nil {
		copyExtendedAttributes(path, draft)
	}
	return draft, perms.Mode, nil
}

func createDraft(path string, replaces bool, mode Mode) (*os.File, error) {
	if replaces {
		return winacl.CreatePrivate(path)
	}
	initial := fs.FileMode(0o600)
	if mode == 0 {
		initial = 0o666 // less the umask, this is also its final mode
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial)
}

// discard closes and removes a temporary file, if that has not happened yet.
func discard(temp *os.File) {
	_ = temp.Close()
	_ = os.Remove(temp.Name())
}

// overwrite writes content into the existing file at path.
func overwrite(path string, content io.Reader, perms Perms) error {
	if _, inMemory := content.(interface{ Len() int }); inMemory {
		return writeInto(path, content, perms)
	}
	spool, err := Spool("", "", content)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer os.Remove(spool)
	return pour(spool, path, perms)
}

func pour(from, path string, perms Perms) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writeInto(path, source, perms)
}

func writeInto(path string, content io.Reader, perms Perms) error {
	if err := perms.Apply(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Spool saves content in a new private file in dir, or else in the system's
// temporary folder, and returns its path. The caller removes it.
func Spool(dir, suffix string, content io.Reader) (string, error) {
	temp, err := os.CreateTemp(dir, "brine-*"+suffix)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(temp, content)
	if err = errors.Join(err, temp.Close()); err != nil {
		discard(temp)
		return "", err
	}
	return temp.Name(), nil
}

// Symlink makes path a symbolic link to target, in one step, in place of anything but a folder.
func Symlink(target, path string) error { return swapIn(os.Symlink, target, path) }

// Hardlink makes path another name of target, in one step, in place of anything but a folder.
func Hardlink(target, path string) error { return swapIn(os.Link, target, path) }

func swapIn(link func(target, path string) error, target, path string) error {
	temp := tempName(path)
	err := link(target, temp)
	if err == nil {
		defer os.Remove(temp)
		err = os.Rename(temp, path)
	}
	if err != nil {
		return fmt.Errorf("link %s to %s: %w", path, target, cause(err))
	}
	return nil
}
