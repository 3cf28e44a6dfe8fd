package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/fileops"
)

const maxLinks = 40

// place is as far as a path leads. Its folder is held open, so that a later swap of names cannot move it.
type place struct {
	folder *os.Root
	// path is the folder's, without links, and owner its uid.
	path  string
	owner int
	// rest holds the names beneath the folder that do not exist or, if found is set, the name of that file.
	rest  []string
	found fs.FileInfo
}

func ownerOf(info fs.FileInfo) int { return fileops.DetailsOf(info).UID }

func trusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

func names(path string) []string {
	return slices.DeleteFunc(strings.Split(filepath.Clean(path), "/"), func(name string) bool { return name == "" })
}

// walk follows a path one name at a time. A link that a user could have made must lead to what that user owns.
func walk(path string) (*place, error) {
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("%s is not an absolute path", path)
	}
	var authors []int
	next := path
	for range maxLinks {
		p, err := descend(next)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", path, err)
		}
		if !fileops.IsLink(p.found) {
			if slices.ContainsFunc(authors, func(uid int) bool { return uid != p.owner || p.found != nil && uid != ownerOf(p.found) }) {
				p.close()
				return nil, fmt.Errorf("%s has a user's symbolic link on its way, which leads outside that user's files", path)
			}
			return p, nil
		}
		for _, uid := range []int{p.owner, ownerOf(p.found)} {
			if !trusted(uid) {
				authors = append(authors, uid)
			}
		}
		target, err := p.folder.Readlink(p.rest[0])
		if p.close(); err != nil {
			return nil, err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(p.path, target)
		}
		next = filepath.Join(target, filepath.Join(p.rest[1:]...))
	}
	return nil, fmt.Errorf("%s has too many symbolic links on its way", path)
}

// descend enters folders until it meets a link, a file or nothing.
func descend(path string) (*place, error) {
	root, err := os.OpenRoot("/")
	if err != nil {
		return nil, err
	}
	p := &place{folder: root, path: "/", rest: names(path)}
	for len(p.rest) > 0 {
		info, err := p.folder.Lstat(p.rest[0])
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return p, nil
		case err != nil:
		case info.IsDir():
			err = p.enter(info)
		case fileops.IsLink(info) || len(p.rest) == 1:
			p.found = info
			return p, nil
		default:
			err = fmt.Errorf("%s is not a folder", filepath.Join(p.path, p.rest[0]))
		}
		if err != nil {
			p.close()
			return nil, err
		}
	}
	return p, nil
}

var errSwapped = errors.New("it changed while it was being opened")

// enter moves into the next folder, which must be the one that was seen.
func (p *place) enter(seen fs.FileInfo) error {
	// The dot keeps a pipe that took the folder's place from being opened, which would block.
	folder, err := p.folder.OpenRoot(p.rest[0] + "/.")
	if err != nil {
		return err
	}
	p.close()
	p.folder, p.path, p.owner, p.rest = folder, filepath.Join(p.path, p.rest[0]), ownerOf(seen), p.rest[1:]
	opened, err := folder.Stat(".")
	if err == nil && !os.SameFile(opened, seen) {
		return errSwapped
	}
	return err
}

// makeNext makes the next folder and enters it.
func (p *place) makeNext(owner Owner, mode fs.FileMode) error {
	if err := p.folder.Mkdir(p.rest[0], 0o700); err != nil {
		return err
	}
	made, err := p.folder.Lstat(p.rest[0])
	if err != nil {
		return err
	} else if !made.IsDir() {
		return errSwapped
	}
	if err := p.enter(made); err != nil {
		return err
	}
	return errors.Join(p.folder.Chmod(".", mode), p.folder.Lchown(".", owner.UID, owner.GID))
}

func (p *place) close() { _ = p.folder.Close() }
