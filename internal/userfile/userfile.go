// Package userfile reads and writes, as root, small files in folders that other users control.
//
// Such a user can put a link, a pipe or a huge file anywhere on the way, at any
// moment. None of those makes this package read, write or give away another's
// file, or block. It is safe for concurrent use.
package userfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/brinemesh/brine/internal/fileops"
)

// maxSize bounds a file.
const maxSize = 16 << 20

// editing keeps jobs and parallel states from undoing each other's edits.
var editing sync.Mutex

// Owner is a user and a group, by number.
type Owner struct{ UID, GID int }

// Ours returns this process's user and group.
func Ours() Owner { return Owner{os.Geteuid(), os.Getegid()} }

// File is a file that may not exist yet.
type File struct {
	Path string
	// Owner and Mode are for a new file. An existing one keeps its own.
	Owner Owner
	Mode  fs.FileMode
	// Home may be empty. New folders beneath it are private to Owner; others are this process's, for all to read.
	Home string
}

// Read returns the file's text, which is empty if it does not exist.
func (f File) Read() (string, error) {
	p, err := walk(f.Path)
	if err != nil {
		return "", err
	}
	defer p.close()
	return p.read()
}

func (p *place) read() (string, error) {
	path := filepath.Join(p.path, filepath.Join(p.rest...))
	switch {
	case p.found == nil && len(p.rest) > 0:
		return "", nil
	case p.found == nil || !p.found.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case !trusted(p.owner) && ownerOf(p.found) != p.owner && fileops.DetailsOf(p.found).Links > 1:
		return "", fmt.Errorf("%s is a hard link to another user's file", path)
	}
	file, err := p.folder.OpenFile(p.rest[0], os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(opened, p.found) {
		return "", fmt.Errorf("read %s: %w", path, errors.Join(err, errSwapped))
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(data) > maxSize {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxSize>>20)
	}
	return string(data), err
}

// Edit passes the file's text through change and, if that differs, replaces the file in one step.
func (f File) Edit(change func(text string) string) (changed bool, err error) {
	editing.Lock()
	defer editing.Unlock()
	p, err := walk(f.Path)
	if err != nil {
		return false, err
	}
	defer p.close()
	old, err := p.read()
	if err != nil {
		return false, err
	}
	text := change(old)
	if text == old {
		return false, nil
	}
	if err := f.write(p, text); err != nil {
		return false, fmt.Errorf("write %s: %w", f.Path, err)
	}
	return true, nil
}

func (f File) write(p *place, text string) error {
	folderOwner, folderMode := Ours(), fs.FileMode(0o755)
	if f.Home != "" && fileops.Within(f.Home, f.Path) {
		if !fileops.IsDir(f.Home) {
			return fmt.Errorf("the home %s does not exist", f.Home)
		}
		folderOwner, folderMode = f.Owner, 0o700
	}
	for len(p.rest) > 1 {
		if err := p.makeNext(folderOwner, folderMode); err != nil {
			return err
		}
	}
	owner, mode := f.Owner, f.Mode
	if p.found != nil {
		details := fileops.DetailsOf(p.found)
		owner, mode = Owner{details.UID, details.GID}, p.found.Mode().Perm()
	}
	name := ".brine-" + rand.Text()
	draft, err := p.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Chown(owner.UID, owner.GID), draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = p.folder.Rename(name, p.rest[0])
	}
	if err != nil {
		_ = p.folder.Remove(name)
	}
	return err
}

// MakeFolder makes a folder if it is missing. The parents that it adds are this process's.
func MakeFolder(path string, owner Owner, mode fs.FileMode) error {
	p, err := walk(path)
	if err != nil {
		return err
	}
	defer p.close()
	for err == nil && len(p.rest) > 1 {
		err = p.makeNext(Ours(), 0o755)
	}
	if err == nil && len(p.rest) == 1 {
		err = p.makeNext(owner, mode)
	}
	if err != nil {
		return fmt.Errorf("make %s: %w", path, err)
	}
	return nil
}

// Empty removes all that a folder holds or, with dry, only checks that it may.
func Empty(path string, dry bool) error {
	p, err := walk(path)
	if err != nil {
		return err
	}
	defer p.close()
	if len(p.rest) > 0 || p.path == "/" {
		return fmt.Errorf("%s is not a folder that can be emptied", path)
	} else if dry {
		return nil
	}
	entries, err := fs.ReadDir(p.folder.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, p.folder.RemoveAll(entry.Name()))
	}
	return err
}
