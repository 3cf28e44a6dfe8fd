package fileops

import (
	"fmt"
	"path/filepath"
)

// Symlink makes path a symbolic link to target, in one step, in place of anything but a folder.
func Symlink(target, path string) error { return SymlinkAs(target, path, Perms{}) }

// SymlinkAs is Symlink for a link with the owners of perms.
func SymlinkAs(target, path string, perms Perms) error {
	return at(path, keepLink, func(p *place) error { return p.makeSymlink(target, perms) })
}

func (p *place) makeSymlink(target string, perms Perms) error {
	err := p.buildAndRename(func(name string) error {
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
			return p.buildAndRename(func(name string) error {
				return original.folder.link(original.name, p.folder, name)
			})
		})
	})

	if err != nil {
		return fmt.Errorf("link %s to %s: %w", path, target, cause(err))
	}
	return nil
}

// buildAndRename has build make something under a temporary name, which it then renames over the place.
func (p *place) buildAndRename(build func(name string) error) error {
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

// TargetPath returns the path that a link at path, with that target, stands for.
func TargetPath(path, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Dir(path) + string(filepath.Separator) + target
}
