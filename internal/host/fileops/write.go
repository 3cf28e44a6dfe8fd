package fileops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/brinemesh/brine/internal/host/winacl"
)

// InodeRule says whether new content goes into the file that is there, or into a new one that takes its name.
// Only a new file is proof against a crash, and only the old one is seen through hard links and bind mounts.
type InodeRule int

// The rules.
const (
	// KeepLinkedInode writes into a file that has several names, and replaces any other.
	KeepLinkedInode InodeRule = iota
	// KeepInode always writes into the file.
	KeepInode
	// NewInode leaves the file's other names with the old content.
	NewInode
)

// Write says how a file gets new content. The zero Write is an edit: it follows a link, and changes nothing else.
//
// A file that cannot be replaced (a mount point, a device, one in /proc, one that is not ours to give away) is written
// into whatever Inode says, but only once all of the content has been read.
type Write struct {
	// Perms are given to the file. What they leave open is kept from the old one, as are its extended attributes.
	Perms Perms
	// Backup, unless it is empty, is the suffix of the name under which the old content stays beside the file.
	Backup string
	Inode  InodeRule
	// NoFollow replaces a link at the path, and not the file that it leads to.
	NoFollow bool
	// Fresh keeps nothing of what was at the path, and never writes into a pipe or a device that is there.
	Fresh bool
	// NoInherit keeps a new file from taking the access list that its folder hands down.
	NoInherit bool
	// NoSync does not wait for the disk. It is for the many files of an archive.
	NoSync bool
	// Relabel resets the SELinux label of a file that existed. A new file always gets the label of its path.
	Relabel bool

	// original is the file of which this is a copy, and whose access list it takes.
	original *os.File
}

// Replace puts content at path in one step, so that readers, and a crash, find the old content or the new.
// A link at path is itself replaced.
func Replace(path string, content io.Reader, perms Perms) error {
	return Write{Perms: perms, Inode: NewInode, NoFollow: true, Relabel: true}.To(path, content)
}

// To gives the file at path its new content. If that fails, the file is as it was.
func (w Write) To(path string, content io.Reader) error {
	if path != TrimSeparators(path) {
		return &fs.PathError{Op: "write", Path: path, Err: syscall.EISDIR}
	}

	how := followLink
	if w.NoFollow {
		how = keepLink
	}
	return at(path, how, func(p *place) error { return w.into(p, content) })
}

func (w Write) into(p *place, content io.Reader) error {
	if err := errors.Join(w.Perms.Check(), p.requireFolder("write")); err != nil {
		return err
	}
	if p.info != nil && p.info.IsDir() {
		return p.fail("write", syscall.EISDIR)
	}

	// A link, and with Fresh a pipe or a device, is replaced as if nothing were there.
	isSpecial := p.info != nil && !p.info.Mode().IsRegular()
	if IsLink(p.info) || w.Fresh && isSpecial {
		p.info = nil
	}
	if p.info == nil {
		return w.replaceByRename(p, content)
	}
	if !w.Fresh {
		if err := p.checkHardLink(); err != nil {
			return err
		}
	}

	if w.Backup != "" && p.info.Mode().IsRegular() {
		if err := p.copyBeside(p.name + w.Backup); err != nil {
			return fmt.Errorf("keep a backup: %w", err)
		}
	}

	linked := DetailsOf(p.info).Links > 1 && !w.Fresh
	keepsInode := w.Inode == KeepInode || w.Inode == KeepLinkedInode && linked
	if keepsInode || p.magic || !p.info.Mode().IsRegular() {
		return w.overwrite(p, content)
	}
	return w.replaceByRename(p, content)
}

// replaceByRename writes a draft, and renames it over the place.
func (w Write) replaceByRename(p *place, content io.Reader) error {
	// The model is the file whose access list and extended attributes the draft takes.
	existed := p.info != nil
	model, perms := w.original, w.Perms
	if existed && !w.Fresh {
		perms = perms.Or(PermsOf(p.info))
	}
	if existed && !w.Fresh && model == nil {
		old, err := p.open(os.O_RDONLY)
		if errors.Is(err, fs.ErrPermission) {
			return w.overwrite(p, content) // its access list cannot be read, so only the file itself can keep it
		}
		if err != nil {
			return err
		}
		defer old.Close()
		model = old
	}

	d, mode, err := startDraft(p.folder, perms, model)
	noDraftPossible := errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) ||
		errors.Is(err, syscall.EROFS)
	if existed && noDraftPossible {
		return w.overwrite(p, content)
	}
	if err != nil {
		return p.fail("write", err)
	}
	defer d.Discard()

	if w.NoInherit && model == nil {
		if err := removeLists(d.File); err != nil {
			return p.fail("write", err)
		}
	}
	if err := w.fill(d, content, mode); err != nil {
		return fmt.Errorf("write %s: %w", p.path(), withoutDraft(d, err))
	}
	if runtime.GOOS == "windows" && model != w.original {
		_ = model.Close() // Windows cannot replace a file that is open
	}

	err = d.Commit(p.name)
	isMountPoint := errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV)
	if existed && isMountPoint {
		if _, err := d.Seek(0, io.SeekStart); err != nil {
			return p.fail("write", err)
		}
		return w.overwrite(p, d.File)
	}
	if err != nil {
		return p.fail("write", err)
	}

	if existed && !w.Relabel {
		return nil
	}
	return relabel(p.path())
}

// startDraft makes a draft with the owners of perms and the access list of model, which may be nil. It returns the
// mode to give the draft once it is written. Until then nobody can open it who could not open the result.
func startDraft(in *folder, perms Perms, model *os.File) (*Draft, Mode, error) {
	private := perms.Mode != 0
	if runtime.GOOS == "windows" {
		private = model != nil // a private file there would never get its folder's list
	}
	d, err := in.newDraft(private)
	if err != nil {
		return nil, 0, err
	}

	mode, err := d.setAccess(perms, model)
	if err != nil {
		d.Discard()
		return nil, 0, err
	}
	return d, mode, nil
}

// setAccess gives the draft its owners and access list, and returns the mode that it should get last.
func (d *Draft) setAccess(perms Perms, model *os.File) (Mode, error) {
	info, err := d.Stat()
	if err != nil {
		return 0, err
	}
	if perms.WithMode(0).Changes(info).Len() > 0 {
		if err := d.Chown(perms.User.or(-1), perms.Group.or(-1)); err != nil {
			return 0, err
		}
	}

	mode := perms.Mode
	if model != nil {
		if err := winacl.Copy(model.Name(), d.Name()); err != nil {
			return 0, err
		}
		mode, err = copyAttributes(model, d.File, mode)
		if err != nil {
			return 0, err
		}
	}

	if perms.Access != nil {
		err = perms.Access.Apply(d.Name())
	}
	return mode, err
}

func (w Write) fill(d *Draft, content io.Reader, mode Mode) error {
	if _, err := io.Copy(d.File, content); err != nil {
		return err
	}
	if mode != 0 {
		if err := d.Chmod(mode.FileMode()); err != nil {
			return err
		}
	}
	if w.NoSync {
		return nil
	}
	return d.Sync()
}

// withoutDraft drops the name of a draft, which means nothing to the user, from an error.
func withoutDraft(d *Draft, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == d.Name() {
		return failure.Err
	}
	return err
}
