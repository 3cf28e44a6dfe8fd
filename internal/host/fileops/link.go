package fileops

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Symlink makes path a symbolic link to target, in one step, in place of anything but a folder.
func Symlink(target, path string) error { return SymlinkAs(target, path, Perms{}) }

// SymlinkAs is Symlink for a link with the owners of perms.
func SymlinkAs(target, path string, perms Perms) error {
	return at(path, keepLink, func(p *place) error { return p.makeSymlink(target, perms) })
}

func (p *place) makeSymlink(target string, perms Perms) error {
	err := p.swapIn(func(name string) error {
		if err := p.folder.symlink(target, name); err != nil {
			return err
		}

		link, err := p.folder.placeOf(name)
		if err != nil {
			return err
		}
		if !IsLink(link.info) {
			return errSwapped
		}
		return link.setPerms(perms)
	})

	if err != nil {
		return fmt.Errorf("link %s to %s: %w", p.path(), target, cause(err))
	}
	return nil
}

// Hardlink makes path another name of target, in one step, in place of anything but a folder.
func Hardlink(target, path string) error {
	err := at(target, keepLink, func(original *place) error {
		if err := original.requireFile("link"); err != nil {
			return err
		}
		return at(path, keepLink, func(p *place) error {
			return p.swapIn(func(name string) error { return original.folder.link(original.name, p.folder, name) })
		})
	})

	if err != nil {
		return fmt.Errorf("link %s to %s: %w", path, target, cause(err))
	}
	return nil
}

// swapIn has build make something under a temporary name, which it then renames over the place.
func (p *place) swapIn(build func(name string) error) error {
	if err := p.requireFolder("link"); err != nil {
		return err
	}
	d, err := p.folder.newDraft(true)
	if err != nil {
		return err
	}
	defer d.Discard()

	if err := build(d.companion()); err != nil {
		return err
	}
	return p.folder.rename(d.companion(), p.folder, p.name)
}

// waypoint is a folder, a link or a file that a path goes through or ends at.
type waypoint struct {
	path string
	info fs.FileInfo
}

// is reports whether the waypoint would go if the file at a path without links were removed.
func (w waypoint) is(path string, info fs.FileInfo) bool {
	return os.SameFile(w.info, info) && (info.IsDir() || DetailsOf(info).Links == 1 || w.path == path)
}

// waypointsOf lists all that exists on the way of an absolute path.
func waypointsOf(path string, linksLeft *int) []waypoint {
	dir, name := filepath.Split(TrimSeparators(path))
	if name == "" {
		return nil
	}

	way := waypointsOf(dir, linksLeft)
	dir = RealPath(dir)
	path = filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if err != nil {
		return way
	}
	way = append(way, waypoint{path, info})

	target, err := os.Readlink(path)
	if err != nil || *linksLeft == 0 {
		return way
	}
	*linksLeft--
	return append(way, waypointsOf(TargetPath(path, target), linksLeft)...)
}

// TargetPath returns the path that a link at path, with that target, stands for.
func TargetPath(path, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Dir(path) + string(filepath.Separator) + target
}

// Spare fails if removing doomed would take away what needed leads to, or anything on the way there, under any name.
func Spare(needed, doomed string) error {
	doomed = filepath.Clean(doomed)
	info, err := Look(doomed)
	if info == nil {
		return err
	}

	if !filepath.IsAbs(needed) {
		needed = RealPath(".") + string(filepath.Separator) + needed
	}
	linksLeft := maxLinks
	way := waypointsOf(needed, &linksLeft)
	check := func(path string, info fs.FileInfo, _ int) error {
		for _, point := range way {
			if point.is(path, info) {
				return fmt.Errorf("%s cannot be replaced: %s would go with it", doomed, needed)
			}
		}
		return nil
	}

	real := filepath.Join(RealPath(filepath.Dir(doomed)), filepath.Base(doomed))
	if err := check(real, info, 0); err != nil || !info.IsDir() {
		return err
	}
	// A bind mount can show a part of the folder elsewhere.
	return Walk(context.Background(), real, check)
}
