package fileops

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// maxUserFile bounds a UserFile, which its user can make as large as they like.
const maxUserFile = 16 << 20

// editing keeps jobs and parallel states from undoing each other's edits.
var editing sync.Mutex

// OwnedBy returns the perms of a user and a group, by their numbers, and a mode.
func OwnedBy(uid, gid int, mode fs.FileMode) Perms {
	return Perms{User: ownerWithID(uid), Group: ownerWithID(gid), Mode: ModeOf(mode)}
}

// UserFile is a small file of an account's, such as its list of keys, that may not exist yet. On the way to it, even
// a link of root's must lead to the files of the user whose folder holds that link.
type UserFile struct {
	Path string
	// New are the owners and mode of a new file. An existing one keeps its own.
	New Perms
	// Home may be empty. New folders beneath it are private to the new file's owner; others are this process's, for all
	// to read.
	Home string
}

// Read returns the file's text, which is empty if it does not exist.
func (f UserFile) Read() (text string, err error) {
	err = at(f.Path, followStrictly, func(p *place) error {
		text, err = readUserFile(p)
		return err
	})
	return text, err
}

func readUserFile(p *place) (string, error) {
	if p.info == nil {
		return "", nil
	}
	if !p.info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", p.path())
	}

	file, err := p.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()

	data, err := io.ReadAll(io.LimitReader(file, maxUserFile+1))
	if len(data) > maxUserFile {
		return "", fmt.Errorf("%s is larger than %d MiB", p.path(), maxUserFile>>20)
	}
	return string(data), err
}

// Edit passes the file's text through change and, if that differs, replaces the file in one step.
func (f UserFile) Edit(change func(text string) string) (changed bool, err error) {
	editing.Lock()
	defer editing.Unlock()

	err = at(f.Path, followStrictly, func(p *place) error {
		old, err := readUserFile(p)
		if err != nil {
			return err
		}

		text := change(old)
		changed = text != old
		if !changed {
			return nil
		}
		return f.write(p, text)
	})
	return changed && err == nil, err
}

func (f UserFile) write(p *place, text string) error {
	if p.info != nil {
		return Write{Relabel: true}.into(p, strings.NewReader(text))
	}

	folders := Perms{Mode: UnixMode(0o755)}
	if f.Home != "" && Within(f.Home, f.Path) {
		if !IsDir(f.Home) {
			return fmt.Errorf("write %s: the home %s does not exist", f.Path, f.Home)
		}
		folders = f.New.WithMode(UnixMode(0o700))
	}

	top, makesFolders := filepath.Join(p.folder.path, p.name), len(p.below) > 0
	if err := p.makeParents(folders); err != nil {
		return err
	}
	if makesFolders {
		if err := relabel("-R", top); err != nil {
			return err
		}
	}
	return Write{Perms: f.New}.into(p, strings.NewReader(text))
}

// MakeHome makes an account's folder if it is missing. The parents that it adds are this process's, for all to read.
func MakeHome(path string, perms Perms) error {
	return makeDirs(path, followStrictly, Perms{Mode: UnixMode(0o755)}, perms)
}
