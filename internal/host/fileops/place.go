package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// ErrUsersLink is in the error for a path on which a user's link leads to another's files.
//
// A symbolic link that belongs neither to root nor to this process is a user's link, unless it is in a folder where
// only root can have put it. It must lead to something that the user owns, or could both read and replace anyway.
// A file in a user's folder that has several names must be that user's.
var ErrUsersLink = errors.New("a user's link is followed only to that user's own files")

var errSwapped = errors.New("it changed while it was being opened")

// lookup says how a path is followed.
type lookup int

const (
	// keepLink stops at a link that ends the path.
	keepLink lookup = iota
	// followLink goes on to what that link leads to.
	followLink
	// followStrictly also takes root's link in a user's folder for that user's, who can have renamed it.
	followStrictly
)

// place is the name in a folder that a path leads to. The folder is held open, so a later swap of names cannot move it.
type place struct {
	folder *folder
	name   string
	// info describes what has that name. It is nil if nothing does.
	info fs.FileInfo
	// below is the rest of the path, if name is a folder on the way that does not exist.
	below []string
	// dangling is set if name is missing, and a link led to it.
	dangling bool
	// magic is set if name is one of the links in /proc that only the kernel can follow. info is then its target's.
	magic bool
	// enclosed is set if the caller has found every name of this file inside the tree that it changes.
	enclosed fs.FileInfo
}

// at runs use on the place that path leads to.
func at(path string, how lookup, use func(*place) error) error {
	p, err := locate(path, how)
	if err != nil {
		return err
	}
	defer p.close()

	return use(p)
}

func (p *place) close() { p.folder.close() }

// path returns the absolute path of the place, which has no links on its way.
func (p *place) path() string { return filepath.Join(p.folder.path, p.name, filepath.Join(p.below...)) }

// fail names the step and the place in a system call's error. It returns nil for nil.
func (p *place) fail(step string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: step, Path: p.path(), Err: cause(err)}
}

// cause drops the step and the names from a system call's error.
func cause(err error) error {
	switch failure := err.(type) { //nolint:errorlint // what another error wraps is not the whole cause
	case *fs.PathError:
		return failure.Err
	case *os.LinkError:
		return failure.Err
	}
	return err
}

// placeOf returns the place of a name in the folder. It shares the folder, and is not to be closed.
func (f *folder) placeOf(name string) (*place, error) {
	p := &place{folder: f, name: name}
	info, err := f.look(name)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}

	p.info = info
	return p, p.fail("lstat", err)
}

// requireFolder fails unless the folder that holds the place exists.
func (p *place) requireFolder(step string) error {
	if len(p.below) > 0 {
		return p.fail(step, syscall.ENOENT)
	}
	return nil
}

// requireFile fails unless something is at the place, and is no user's hard link to another's file.
func (p *place) requireFile(step string) error {
	if p.info == nil {
		return p.fail(step, syscall.ENOENT)
	}
	return p.checkHardLink()
}

// checkOpened fails unless an open file has the owner that was seen at the place, and its inode or its mode.
// The inode may differ: another program may have replaced it, and an overlay copies a file that is opened for writing.
func (p *place) checkOpened(file *os.File) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	alike := os.SameFile(opened, p.info) || opened.Mode() == p.info.Mode()
	if !alike || DetailsOf(opened).UID != DetailsOf(p.info).UID {
		return p.fail("open", errSwapped)
	}

	p.info = opened
	return p.checkHardLink()
}

// open opens what is at the place. flag must neither create nor truncate.
func (p *place) open(flag int) (*os.File, error) {
	if err := p.requireFile("open"); err != nil {
		return nil, err
	}

	file, err := p.openExisting(flag)
	if err != nil {
		return nil, p.fail("open", err)
	}
	if err := p.checkOpened(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// create makes a file at the place, where nothing may be yet.
func (p *place) create(flag int, mode fs.FileMode) (*os.File, error) {
	if err := p.requireFolder("open"); err != nil {
		return nil, err
	}

	file, err := p.folder.create(p.name, flag, mode)
	return file, p.fail("open", err)
}

// enter opens the folder that is at the place.
func (p *place) enter() (*folder, error) {
	switch {
	case p.info == nil:
		return nil, p.fail("open", syscall.ENOENT)
	case !p.info.IsDir():
		return nil, p.fail("open", syscall.ENOTDIR)
	}

	inside, err := p.enterExisting()
	return inside, p.fail("open", err)
}

// eachEntry visits the entries of the folder at the place, by name. It skips those that vanish.
func (p *place) eachEntry(visit func(*place) error) error {
	inside, err := p.enter()
	if err != nil {
		return err
	}
	defer inside.close()

	names, err := inside.names()
	if err != nil {
		return p.fail("open", err)
	}

	slices.Sort(names)
	for _, name := range names {
		entry, err := inside.placeOf(name)
		if err == nil && entry.info != nil {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makeFolder makes a folder at the place, unless another job was quicker.
func (p *place) makeFolder(perms Perms) error {
	initial := fs.ModePerm
	if perms.Mode != 0 {
		initial = 0o700
	}

	mkdirErr := p.folder.mkdir(p.name, initial)
	info, err := p.folder.look(p.name)
	if err != nil || !info.IsDir() {
		return p.fail("mkdir", cmp.Or(mkdirErr, err, errSwapped))
	}

	p.info = info
	if mkdirErr != nil {
		return nil
	}
	return p.setPerms(perms)
}

// makeParents makes the folders that are missing on the way, and moves the place into the last of them.
func (p *place) makeParents(perms Perms) error {
	for len(p.below) > 0 {
		if p.name == ".." {
			return fmt.Errorf("%s goes through a folder that does not exist", p.path())
		}
		if err := p.makeFolder(perms); err != nil {
			return err
		}

		inside, err := p.enter()
		if err != nil {
			return err
		}
		p.close()
		*p = place{folder: inside, name: p.below[0], below: p.below[1:]}
	}

	return nil
}
