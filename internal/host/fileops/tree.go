package fileops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// MakeDirs makes a folder and any missing parents, and gives perms to each that it makes.
func MakeDirs(path string, perms Perms) error { return makeDirs(path, followLink, perms, perms) }

func makeDirs(path string, how lookup, parents, perms Perms) error {
	return at(filepath.Clean(path), how, func(p *place) error {
		switch {
		case p.info != nil && p.info.IsDir():
			return nil
		case p.info != nil:
			return p.fail("mkdir", syscall.EEXIST)
		case p.dangling:
			return fmt.Errorf("mkdir %s: a symbolic link on its way leads nowhere", path)
		}

		if err := perms.Check(); err != nil {
			return err
		}
		if err := p.makeParents(parents); err != nil {
			return err
		}
		return p.makeFolder(perms)
	})
}

// Mknod makes a named pipe or a device.
func Mknod(path string, kind fs.FileMode, major, minor uint32, perms Perms) error {
	return at(path, keepLink, func(p *place) error { return p.makeNode(kind, major, minor, perms) })
}

// Touch sets the times of the file that path leads to, and makes it empty if it is missing.
func Touch(path string, accessed, modified time.Time) error {
	return at(path, followLink, func(p *place) error {
		if p.info != nil {
			return p.setTimes(accessed, modified)
		}

		file, err := p.create(os.O_WRONLY, 0o666)
		if err != nil {
			return err
		}
		return errors.Join(file.Close(), p.fail("set the times of", p.folder.setTimes(p.name, accessed, modified)))
	})
}

// SetTimes sets the times of a file, or of a link itself.
func SetTimes(path string, accessed, modified time.Time) error {
	return at(path, keepLink, func(p *place) error { return p.setTimes(accessed, modified) })
}

func (p *place) setTimes(accessed, modified time.Time) error {
	if err := p.requireFile("set the times of"); err != nil {
		return err
	}
	return p.fail("set the times of", p.folder.setTimes(p.name, accessed, modified))
}

// Remove deletes a file, a link or a whole tree, if it is there. It refuses the root of a file system's names.
func Remove(path string) error {
	path = filepath.Clean(path)
	if filepath.Dir(path) == path || filepath.Base(path) == ".." {
		return fmt.Errorf("refusing to remove %s", path)
	}

	p, err := locate(path, keepLink)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	defer p.close()
	return p.removeAll()
}

// RemoveEmpty deletes a folder, and fails if that holds anything.
func RemoveEmpty(path string) error {
	return at(filepath.Clean(path), keepLink, func(p *place) error {
		if p.info == nil {
			return p.fail("remove", syscall.ENOENT)
		}
		return p.fail("remove", p.folder.rmdir(p.name))
	})
}

// Pruning is what Prune did, or would do.
type Pruning struct {
	Deleted []string
	// Failed holds a path and the reason for each folder that stays.
	Failed [][2]string
}

// Prune removes the folder at path if it is empty, and with recurse first the empty folders below it. Unless cutoff is
// zero, folders changed since then stay. With dryRun it only reports.
func Prune(path string, recurse bool, cutoff time.Time, dryRun bool) Pruning {
	var result Pruning
	var prune func(dir string, p *place) bool
	prune = func(dir string, p *place) bool {
		left := 0
		err := p.eachEntry(func(entry *place) error {
			if !recurse || !entry.info.IsDir() || !prune(filepath.Join(dir, entry.name), entry) {
				left++
			}
			return nil
		})

		// The folder's time was read before its entries went, which changes it.
		switch {
		case err != nil:
		case !cutoff.IsZero() && !p.info.ModTime().Before(cutoff):
			return false
		case left > 0:
			err = syscall.ENOTEMPTY
		case !dryRun:
			err = p.folder.rmdir(p.name)
		}
		if err != nil {
			result.Failed = append(result.Failed, [2]string{dir, cause(err).Error()})
			return false
		}
		result.Deleted = append(result.Deleted, dir)
		return true
	}

	err := at(path, keepLink, func(p *place) error {
		prune(path, p)
		return nil
	})
	if err != nil {
		result.Failed = append(result.Failed, [2]string{path, cause(err).Error()})
	}
	return result
}
