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

// Empty removes all that a folder holds.
func Empty(path string) error {
	return at(path, followStrictly, func(p *place) error {
		if err := p.checkEmptiable(path); err != nil {
			return err
		}
		return p.eachEntry((*place).removeAll)
	})
}

// CheckEmptiable fails if [Empty] would refuse the path. It only reads.
func CheckEmptiable(path string) error {
	return at(path, followStrictly, func(p *place) error { return p.checkEmptiable(path) })
}

func (p *place) checkEmptiable(path string) error {
	isRoot := filepath.Dir(p.path()) == p.path()
	if p.info == nil || !p.info.IsDir() || isRoot {
		return fmt.Errorf("%s is not a folder that can be emptied", path)
	}
	return nil
}
