package fileops

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// CopyFile replaces dst with the file that src leads to: its content, mode, access list and times and, where this
// process may, its owners.
func CopyFile(src, dst string) error {
	return at(src, followLink, func(from *place) error {
		return at(dst, keepLink, func(to *place) error { return from.duplicate(to, PermsForCopy) })
	})
}

// CopyFileAs replaces dst with the content and the access list of the file that src leads to. If perms have no mode,
// the copy gets what both that file and the one it replaces allow.
func CopyFileAs(src, dst string, perms Perms) error {
	return at(src, followLink, func(from *place) error {
		return at(dst, keepLink, func(to *place) error {
			if perms.Mode == 0 && from.info != nil {
				perms.Mode = ModeOf(from.info.Mode())
				if to.info != nil && !IsLink(to.info) {
					perms.Mode &= ModeOf(to.info.Mode())
				}
			}

			// Only a device is written into. A pipe at that name would hand the content to whoever reads it.
			fresh := to.info != nil && to.info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
			return from.copyContent(to, Write{Perms: perms, Fresh: fresh, Relabel: true})
		})
	})
}

// copyBeside makes a copy of the file in its own folder.
func (p *place) copyBeside(name string) error {
	if name != filepath.Base(name) {
		return fmt.Errorf("%q is not the name of a file", name)
	}

	to, err := p.folder.placeOf(name)
	if err != nil {
		return err
	}
	return p.duplicate(to, PermsForCopy)
}

// duplicate copies a file with its times.
func (p *place) duplicate(to *place, permsFor func(fs.FileInfo) Perms) error {
	if err := p.requireFile("open"); err != nil {
		return err
	}

	original := p.info
	if err := p.copyContent(to, Write{Perms: permsFor(original), Fresh: true}); err != nil {
		return err
	}
	return to.copyTimes(original)
}

func (p *place) copyTimes(original fs.FileInfo) error {
	return p.fail("set the times of", p.folder.setTimes(p.name, DetailsOf(original).Accessed, original.ModTime()))
}

func (p *place) copyContent(to *place, w Write) error {
	if p.info != nil && p.info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDir) != 0 {
		return fmt.Errorf("cannot copy %s: it is not a regular file", p.path())
	}

	source, err := p.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer source.Close()

	w.Inode, w.original = NewInode, source
	return w.into(to, source)
}

// PermsForCopy returns a file's mode, and those of its owners that this process can give to a copy. A copy in another
// group gives that group no more than the file gave to everyone.
func PermsForCopy(info fs.FileInfo) Perms {
	perms := PermsOf(info)
	if os.Geteuid() == 0 || !perms.User.Given() {
		return perms
	}

	if perms.User.ID != os.Geteuid() {
		perms.Mode &^= setuid
	}
	perms.User = ownerWithID(os.Geteuid())

	groups, _ := os.Getgroups() // without them, the copy is only more closed
	if perms.Group.ID != os.Getegid() && !slices.Contains(groups, perms.Group.ID) {
		othersAsGroup := (perms.Mode & 0o007) << 3
		perms.Mode &^= setgid | (0o070 &^ othersAsGroup)
		perms.Group = ownerWithID(os.Getegid())
	}
	return perms
}

// ForCopyOf returns p with a file's mode. Setuid and setgid, which lend an owner's rights, go if that owner changes.
func (p Perms) ForCopyOf(info fs.FileInfo) Perms {
	mode, details := ModeOf(info.Mode()), DetailsOf(info)
	if p.User.differs(details.UID) {
		mode &^= setuid
	}
	if p.Group.differs(details.GID) && !info.IsDir() {
		mode &^= setgid
	}
	return p.WithMode(mode)
}

// PlainMode returns the mode for a file without an access list that is no more open than the one that path leads to.
func PlainMode(path string) (Mode, error) {
	file, err := Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return plainMode(file, ModeOf(info.Mode()))
}

// CopyTree copies the folder src into dst, which it makes if need be. Links stay links, and times and access lists
// are kept. permsFor chooses each copy's owners and mode.
func CopyTree(ctx context.Context, src, dst string, permsFor func(original fs.FileInfo) Perms) error {
	if Within(RealPath(src), RealPath(dst)) {
		return fmt.Errorf("cannot copy %s into itself", src)
	}

	return at(src, followLink, func(from *place) error {
		return at(dst, followLink, func(to *place) error {
			if err := from.requireFile("open"); err != nil {
				return err
			}
			if err := to.makeParents(Perms{}); err != nil {
				return err
			}
			return from.copyAll(ctx, to, permsFor)
		})
	})
}

// copyAll copies whatever is at the place.
func (p *place) copyAll(ctx context.Context, to *place, permsFor func(fs.FileInfo) Perms) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}

	original := p.info
	var err error
	switch {
	case original.Mode().IsRegular():
		return p.duplicate(to, permsFor)
	case original.IsDir():
		err = p.copyFolder(ctx, to, permsFor)
	case IsLink(original):
		err = p.copyLink(to, permsFor)
	default:
		details := DetailsOf(original)
		err = to.makeNode(original.Mode().Type(), details.Major, details.Minor, permsFor(original))
	}
	if err != nil {
		return err
	}
	return to.copyTimes(original)
}

func (p *place) copyLink(to *place, permsFor func(fs.FileInfo) Perms) error {
	target, info, err := p.folder.readlink(p.name)
	if err != nil {
		return p.fail("readlink", err)
	}
	return to.makeSymlink(target, permsFor(info))
}

func (p *place) copyFolder(ctx context.Context, to *place, permsFor func(fs.FileInfo) Perms) error {
	if IsLink(to.info) {
		return at(to.path(), followLink, func(behind *place) error { return p.copyFolder(ctx, behind, permsFor) })
	}

	// The copy stays private until it is whole.
	if to.info == nil {
		if err := to.requireFolder("mkdir"); err != nil {
			return err
		}
		if err := to.makeFolder(Perms{Mode: UnixMode(0o700)}); err != nil {
			return err
		}
	}
	inside, err := to.enter()
	if err != nil {
		return err
	}
	defer inside.close()

	err = p.eachEntry(func(entry *place) error {
		copied, err := inside.placeOf(entry.name)
		if err != nil {
			return err
		}
		return entry.copyAll(ctx, copied, permsFor)
	})
	if err != nil {
		return err
	}
	return p.copyFolderAccess(to, permsFor(p.info))
}

// copyFolderAccess gives the copy of a folder its owners and mode, and the original's access lists.
func (p *place) copyFolderAccess(to *place, perms Perms) error {
	original, err := p.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer original.Close()
	copied, err := to.open(os.O_RDONLY)
	if err != nil {
		return err
	}
	defer copied.Close()

	perms.Mode, err = copyAttributes(original, copied, perms.Or(PermsOf(p.info)).Mode)
	if err != nil {
		return to.fail("copy the access list to", err)
	}
	return to.setPerms(perms)
}
