package fileops

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/host/winacl"
)

// folder is a directory. Windows has no rule for links to uphold, so it is known by its path alone.
type folder struct{ path string }

// locate returns the place that a path leads to.
func locate(path string, how lookup) (*place, error) {
	if path == "" {
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOENT}
	}
	if how != keepLink {
		path = RealPath(path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}

	var below []string
	for {
		parent := filepath.Dir(path)
		if parent == path {
			return (&folder{path}).placeOf(".")
		}
		if !IsDir(parent) && filepath.Dir(parent) != parent {
			below, path = slices.Insert(below, 0, filepath.Base(path)), parent
			continue
		}

		p, err := (&folder{parent}).placeOf(filepath.Base(path))
		if err == nil && p.info != nil && below != nil {
			return nil, p.fail("open", syscall.ENOTDIR)
		}
		p.below = below
		return p, err
	}
}

func lookWithoutLinks(string) fs.FileInfo { return nil }

func (f *folder) join(name string) string { return filepath.Join(f.path, name) }

func (f *folder) close() {}

func (f *folder) look(name string) (fs.FileInfo, error) { return os.Lstat(f.join(name)) }

func (f *folder) readlink(name string) (string, fs.FileInfo, error) {
	target, err := os.Readlink(f.join(name))
	if err != nil {
		return "", nil, err
	}
	info, err := f.look(name)
	return target, info, err
}

func (f *folder) create(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(f.join(name), flag|os.O_CREATE|os.O_EXCL, mode)
}

func (f *folder) createPrivate(name string) (*os.File, error) {
	return winacl.CreatePrivate(f.join(name))
}

func (f *folder) names() ([]string, error) {
	entries, err := os.ReadDir(f.path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (f *folder) mkdir(name string, mode fs.FileMode) error { return os.Mkdir(f.join(name), mode) }

func (f *folder) symlink(target, name string) error { return os.Symlink(target, f.join(name)) }

func (f *folder) link(name string, to *folder, newName string) error {
	return os.Link(f.join(name), to.join(newName))
}

func (f *folder) rename(name string, to *folder, newName string) error {
	return os.Rename(f.join(name), to.join(newName))
}

func (f *folder) renameOver(draft, name string) error { return renameOver(f.join(draft), f.join(name)) }

func (f *folder) unlink(name string) error { return os.Remove(f.join(name)) }

func (f *folder) rmdir(name string) error { return os.Remove(f.join(name)) }

func (f *folder) setTimes(name string, accessed, modified time.Time) error {
	if info, err := f.look(name); err != nil || IsLink(info) {
		return err
	}
	return os.Chtimes(f.join(name), accessed, modified)
}

func (p *place) checkHardLink() error { return nil }

func (p *place) openExisting(flag int) (*os.File, error) { return os.OpenFile(p.path(), flag, 0) }

func (p *place) enterExisting() (*folder, error) { return &folder{p.path()}, nil }

func (p *place) removeAll() error { return removeAll(p.path()) }

// namedFile changes a file by its path.
type namedFile string

func (p *place) withHandle(use func(handle) error) error { return use(namedFile(p.path())) }

func (f namedFile) Chown(uid, gid int) error { return os.Lchown(string(f), uid, gid) }

func (f namedFile) Chmod(mode fs.FileMode) error { return os.Chmod(string(f), mode) }

// tryLock cannot tell whether a draft is in use.
func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }

func isKernelFile(*os.File) bool { return false }

func reserve(*os.File, int64, int64) error { return nil }
