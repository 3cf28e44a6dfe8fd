package fileops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Look is os.Lstat, but gives nil and no error for a path that does not exist.
func Look(path string) (fs.FileInfo, error) { return describe(path, keepLink) }

// LookBehind is Look for what path leads to.
func LookBehind(path string) (fs.FileInfo, error) { return describe(path, followLink) }

func describe(path string, how lookup) (fs.FileInfo, error) {
	if info := lookWithoutLinks(path); info != nil {
		return info, nil
	}

	p, err := locate(path, how)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer p.close()

	return p.info, nil
}

// Stat is os.Stat.
func Stat(path string) (fs.FileInfo, error) {
	info, err := LookBehind(path)
	if info == nil && err == nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: syscall.ENOENT}
	}
	return info, err
}

// Resolve returns the absolute path that path leads to, with no link on its way. Its end need not exist.
// Call it too before giving a path to another program, which would follow any link.
func Resolve(path string) (resolved string, err error) {
	err = at(path, followLink, func(p *place) error {
		resolved = p.path()
		if p.info == nil {
			return nil
		}
		return p.checkHardLink()
	})
	return resolved, err
}

// Open is os.Open. It refuses another user's named pipe, which could block for ever.
func Open(path string) (*os.File, error) { return OpenExisting(path, os.O_RDONLY) }

// OpenExisting is os.OpenFile for a flag that neither creates nor truncates.
func OpenExisting(path string, flag int) (file *os.File, err error) {
	err = at(path, followLink, func(p *place) error {
		file, err = p.open(flag)
		return err
	})
	return file, err
}

// Readlink is os.Readlink.
func Readlink(path string) (target string, err error) {
	err = at(path, keepLink, func(p *place) error {
		switch {
		case p.info == nil:
			return p.fail("readlink", syscall.ENOENT)
		case !IsLink(p.info):
			return p.fail("readlink", syscall.EINVAL)
		}
		target, _, err = p.folder.readlink(p.name)
		return p.fail("readlink", err)
	})
	return target, err
}

// ReadDir describes the entries of the folder that path leads to, in the order of their names.
func ReadDir(path string) (entries []fs.FileInfo, err error) {
	err = at(path, followLink, func(p *place) error {
		return p.eachEntry(func(entry *place) error {
			entries = append(entries, entry.info)
			return nil
		})
	})
	return entries, err
}

// A Visitor is told of a path that lies depth levels below the top of a walk. It may return fs.SkipDir for a folder.
type Visitor = func(path string, info fs.FileInfo, depth int) error

// Walk visits what lies below the folder that dir leads to, parents first, without following links.
// What vanishes meanwhile is passed over.
func Walk(ctx context.Context, dir string, visit Visitor) error {
	return at(dir, followLink, func(p *place) error { return p.walk(ctx, dir, 1, visit) })
}

func (p *place) walk(ctx context.Context, dir string, depth int, visit Visitor) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}

	entered := false
	err := p.eachEntry(func(entry *place) error {
		entered = true
		path := filepath.Join(dir, entry.name)
		err := visit(path, entry.info, depth)
		switch {
		case errors.Is(err, fs.SkipDir):
			return nil
		case err != nil || !entry.info.IsDir():
			return err
		}
		return entry.walk(ctx, path, depth+1, visit)
	})
	if !entered && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// OpenRoot opens the folder that path leads to. Below it, package os follows every link that stays within the folder,
// whoever made it, so to change what may be there already use this package's functions.
func OpenRoot(path string) (root *os.Root, err error) {
	err = at(path, followLink, func(p *place) error {
		if err := p.requireFile("open"); err != nil {
			return err
		}

		// The dot keeps a pipe that took the folder's place from being opened, which would block.
		root, err = os.OpenRoot(p.path() + string(filepath.Separator) + ".")
		if err != nil {
			return err
		}
		opened, err := root.Stat(".")
		if err == nil && !os.SameFile(opened, p.info) {
			err = p.fail("open", errSwapped)
		}
		if err != nil {
			_ = root.Close()
		}
		return err
	})

	if err != nil {
		return nil, err
	}
	return root, nil
}
