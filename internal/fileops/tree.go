package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// MakeDirs makes a folder and any missing parents, and gives perms to each that it makes.
func MakeDirs(path string, perms Perms) error {
	path = filepath.Clean(path)
	if IsDir(path) {
		return nil
	}
	if err := perms.Check(); err != nil {
		return err
	}
	if parent := filepath.Dir(path); parent != path {
		if err := MakeDirs(parent, perms); err != nil {
			return err
		}
	}
	initial := fs.ModePerm
	if perms.Mode != 0 {
		initial = 0o700
	}
	if err := os.Mkdir(path, initial); err != nil {
		if IsDir(path) { // another job was quicker
			return nil
		}
		return err
	}
	return perms.Apply(path)
}

// Touch sets a file's times, and makes it empty if it is missing.
func Touch(path string, accessed, modified time.Time) error {
	if !Exists(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}
	}
	return os.Chtimes(path, accessed, modified)
}

// Remove deletes a file, a link or a whole tree. It refuses the root of a file system's names.
func Remove(path string) error {
	path = filepath.Clean(path)
	if filepath.Dir(path) == path {
		return fmt.Errorf("refusing to remove %s", path)
	}
	return removeAll(path)
}

// CopyFile replaces dst with the content, mode and times of the file that src
// leads to and, where this process may, its owners.
func CopyFile(src, dst string) error {
	info, err := os.Stat(src)
	if err != nil {
		return err
	}
	if err := CopyFileAs(src, dst, Attainable(info)); err != nil {
		return err
	}
	return os.Chtimes(dst, DetailsOf(info).Accessed, info.ModTime())
}

// CopyFileAs replaces dst with the content of the file that src leads to.
func CopyFileAs(src, dst string, perms Perms) error {
	if info, err := os.Stat(src); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDir) != 0 {
		return fmt.Errorf("cannot copy %s: it is not a regular file", src)
	}
	source, err := os.Open(src)
	if err != nil {
		return err
	}
	defer source.Close()
	return Replace(dst, source, perms)
}

// Attainable returns a file's mode and, if this process can give files away, its owners.
func Attainable(info fs.FileInfo) Perms {
	if os.Geteuid() != 0 {
		return Perms{Mode: ModeOf(info.Mode())}
	}
	return PermsOf(info)
}

// CopyTree copies the folder src into dst, which it makes if need be. Links
// stay links, and times are kept. permsFor chooses each copy's owners and mode.
func CopyTree(ctx context.Context, src, dst string, permsFor func(original fs.FileInfo) Perms) error {
	if Within(RealPath(src), RealPath(dst)) {
		return fmt.Errorf("cannot copy %s into itself", src)
	}
	info, err := os.Stat(src)
	if err != nil {
		return err
	}
	return copyEntry(ctx, src, dst, info, permsFor)
}

func copyEntry(ctx context.Context, src, dst string, info fs.FileInfo, permsFor func(fs.FileInfo) Perms) error {
	var err error
	switch {
	case IsLink(info):
		target, err := os.Readlink(src)
		if err == nil {
			err = Symlink(target, dst)
		}
		if err != nil {
			return err
		}
		return permsFor(info).Apply(dst)
	case info.IsDir():
		if err = copyEntries(ctx, src, dst, permsFor); err == nil {
			err = permsFor(info).Apply(RealPath(dst))
		}
	case info.Mode().IsRegular():
		err = CopyFileAs(src, dst, permsFor(info))
	default:
		details := DetailsOf(info)
		err = Mknod(dst, info.Mode().Type(), details.Major, details.Minor, permsFor(info))
	}
	if err != nil {
		return err
	}
	return os.Chtimes(dst, DetailsOf(info).Accessed, info.ModTime())
}

func copyEntries(ctx context.Context, src, dst string, permsFor func(fs.FileInfo) Perms) error {
	// The copy stays private until it is whole.
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dst), fs.ModePerm), os.MkdirAll(dst, 0o700)); err != nil {
		return err
	}
	return Walk(ctx, src, func(path string, info fs.FileInfo, _ int) error {
		return cmp.Or(copyEntry(ctx, path, filepath.Join(dst, info.Name()), info, permsFor), fs.SkipDir)
	})
}

// Move renames src to dst. Between file systems it copies, and then removes src.
func Move(ctx context.Context, src, dst string) error {
	err := os.Rename(src, dst)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	info, err := os.Lstat(src)
	if err != nil {
		return err
	}
	err = Supplant(dst, func(temp string) error { return copyEntry(ctx, src, temp, info, Attainable) })
	if err != nil {
		return err
	}
	return Remove(src)
}

// Supplant has build make something at a temporary path, and then puts that
// in place of whatever is at path. If either step fails, path stays as it was.
func Supplant(path string, build func(temp string) error) error {
	temp := tempName(path)
	defer removeAll(temp) //nolint:errcheck // it is gone, unless an earlier error is being returned
	if err := build(temp); err != nil {
		return err
	}
	return Displace(path, func() error { return os.Rename(temp, path) })
}

// Displace runs put, which moves something to path. If put fails while
// something is in its way, that is set aside for a second try, and removed only if this succeeds.
func Displace(path string, put func() error) error {
	err := put()
	if info, _ := Look(path); err == nil || info == nil {
		return err
	}
	aside := tempName(path)
	if os.Rename(path, aside) != nil {
		return err
	}
	if err := put(); err != nil {
		return errors.Join(err, os.Rename(aside, path))
	}
	return removeAll(aside)
}

// Pruning is what Prune did, or would do.
type Pruning struct {
	Deleted []string
	// Failed holds a path and the reason for each folder that stays.
	Failed [][2]string
}

// Prune removes the folder at path if it is empty, and with recurse first
// the empty folders below it. Unless cutoff is zero, folders changed since
// then stay. With dryRun it only reports.
func Prune(path string, recurse bool, cutoff time.Time, dryRun bool) Pruning {
	var result Pruning
	var prune func(dir string) bool
	prune = func(dir string) bool {
		info, statErr := os.Lstat(dir) // before its own entries go, which changes its time
		entries, err := os.ReadDir(dir)
		left := len(entries)
		for _, entry := range entries {
			if recurse && entry.IsDir() && prune(filepath.Join(dir, entry.Name())) {
				left--
			}
		}
		switch err = cmp.Or(statErr, err); {
		case err != nil:
		case !cutoff.IsZero() && !info.ModTime().Before(cutoff):
			return false
		case !info.IsDir():
			err = syscall.ENOTDIR
		case left > 0:
			err = syscall.ENOTEMPTY
		case !dryRun:
			err = os.Remove(dir)
		}
		if err != nil {
			result.Failed = append(result.Failed, [2]string{dir, cause(err).Error()})
			return false
		}
		result.Deleted = append(result.Deleted, dir)
		return true
	}
	prune(path)
	return result
}
