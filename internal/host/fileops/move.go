package fileops

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// asidePrefix starts the name of what waits for its replacement to arrive. It is no draft, and no sweep removes it.
const asidePrefix = ".brine-old-"

// Rename is os.Rename. It refuses to put a link in place of what that link leads to.
func Rename(src, dst string) error {
	return between(src, dst, func(from, to *place) error { return from.renameTo(to) })
}

// Move renames src to dst. Between file systems it copies, and removes src once the copy is whole.
func Move(ctx context.Context, src, dst string) error {
	return between(src, dst, func(from, to *place) error { return from.moveTo(ctx, to) })
}

func (p *place) moveTo(ctx context.Context, to *place) error {
	err := p.renameTo(to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}

	err = to.buildAndRename(func(name string) error {
		return p.copyAll(ctx, &place{folder: to.folder, name: name}, PermsForCopy)
	})
	if err != nil {
		return fmt.Errorf("move %s to %s: %w", p.path(), to.path(), err)
	}
	return p.removeAll()
}

// between runs move on the places of two paths, unless src would be lost with what is at dst.
func between(src, dst string, move func(from, to *place) error) error {
	src, dst = filepath.Clean(src), filepath.Clean(dst)
	return at(src, keepLink, func(from *place) error {
		return at(dst, keepLink, func(to *place) error {
			if from.info == nil || len(to.below) > 0 {
				return &os.LinkError{Op: "rename", Old: src, New: dst, Err: syscall.ENOENT}
			}
			if from.path() == to.path() {
				return nil
			}
			if IsLink(from.info) {
				if err := CheckSurvives(src, dst); err != nil {
					return err
				}
			}
			return move(from, to)
		})
	})
}

func (p *place) renameTo(to *place) error {
	err := p.folder.rename(p.name, to.folder, to.name)
	if err != nil {
		return &os.LinkError{Op: "rename", Old: p.path(), New: to.path(), Err: cause(err)}
	}

	// Between two names of one file, the system does nothing and calls it a success.
	twins := to.info != nil && os.SameFile(p.info, to.info) && DetailsOf(p.info).Links > 1 && !p.info.IsDir()
	if twins && !strings.EqualFold(p.path(), to.path()) {
		return p.removeAll()
	}
	return nil
}

// BuildAndReplace has build make something at a temporary path, and then puts that in place of whatever is at path.
// If either step fails, path stays as it was.
func BuildAndReplace(path string, build func(temp string) error) error {
	return at(filepath.Clean(path), keepLink, func(p *place) error {
		if err := p.requireFolder("write"); err != nil {
			return err
		}
		d, err := p.folder.newDraft(true)
		if err != nil {
			return p.fail("write", err)
		}
		defer d.Discard()

		if err := build(filepath.Join(p.folder.path, d.companion())); err != nil {
			return err
		}

		put := func() error { return p.fail("replace", p.folder.rename(d.companion(), p.folder, p.name)) }
		if err := p.putOver(put); err != nil {
			return err
		}
		return relabel("-R", p.path())
	})
}

// PutOver runs put, which moves something to path. If put fails while something is in its way, that is set aside for
// a second try, and removed only if this succeeds. Call CheckSurvives first, since it may hold what put is to move.
func PutOver(path string, put func() error) error {
	return at(filepath.Clean(path), keepLink, func(p *place) error { return p.putOver(put) })
}

func (p *place) putOver(put func() error) error {
	err := put()
	if err == nil || p.info == nil || !isInTheWay(err) {
		return err
	}
	return p.withSetAside(put)
}

// WithSetAside sets what is at path aside while put makes something there, and removes it only if that succeeds.
func WithSetAside(path string, put func() error) error {
	return at(filepath.Clean(path), keepLink, func(p *place) error { return p.withSetAside(put) })
}

func (p *place) withSetAside(put func() error) error {
	if p.info == nil {
		return put()
	}

	// An overlay, as in a container, cannot rename a folder of its lower layer, which then has to be copied.
	aside := &place{folder: p.folder, name: asidePrefix + rand.Text()}
	if err := p.moveTo(context.Background(), aside); err != nil {
		return fmt.Errorf("set %s aside: %w", p.path(), cause(err))
	}
	aside.info = p.info

	if err := put(); err != nil {
		return errors.Join(err, aside.fail("put back", p.folder.rename(aside.name, p.folder, p.name)))
	}
	return aside.removeAll()
}

// isInTheWay reports whether an error may be only because a name is taken. Windows has no such error of its own.
func isInTheWay(err error) bool {
	return runtime.GOOS == "windows" ||
		errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR)
}
