package unpack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// maxLinkTarget bounds the content of a zip entry that is a link.
const maxLinkTarget = 4096

// Extract writes the archive's entries, which must have passed Check. If the archive is damaged or the disk is full,
// the target is as it was. A link in the target that leads out of it is an error.
func (a Archive) Extract(ctx context.Context, entries []Entry, target Target) error {
	w := &writer{owners: map[owner]fileops.Perms{}}
	_, err := target.install(ctx, entries, func(root *os.Root, stage string) error {
		w.root, w.stage = root, stage
		if err := target.mirrorFolders(root, entries); err != nil {
			return err
		}

		return a.each(ctx, func(entry Entry, open opener) error {
			if slices.Contains(target.Skip, entry.Slashed(entry.Name)) {
				return nil
			}
			if target.DefaultModes {
				entry.mode = 0
			}

			entry.Path = path.Clean(entry.Path)
			if err := w.write(ctx, entry, open); err != nil {
				return fmt.Errorf("extract %s: %w", entry.Name, err)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}

	// Folders get their modes last, since a mode may forbid writing in them, or moving them.
	for _, entry := range slices.Backward(w.folders) {
		if err := w.stampFolder(ctx, entry, filepath.Join(target.Dir, entry.Path)); err != nil {
			return err
		}
	}
	return nil
}

// writer puts entries on a stage.
type writer struct {
	root  *os.Root
	stage string

	folders []Entry
	owners  map[owner]fileops.Perms
}

// initialMode returns the permissions with which to make the entry's file, before stamp gives it the rest.
func (e Entry) initialMode(usual fs.FileMode) fs.FileMode {
	if e.mode == 0 {
		return usual
	}
	return e.mode.FileMode().Perm()
}

func (w *writer) write(ctx context.Context, entry Entry, open opener) error {
	if err := w.root.MkdirAll(path.Dir(entry.Path), fs.ModePerm); err != nil {
		return err
	}

	if entry.Type.IsDir() {
		w.folders = append(w.folders, entry)
		// Its group and others get no more now than they will in the end.
		return w.root.MkdirAll(entry.Path, entry.initialMode(fs.ModePerm)|0o700)
	}

	// The name may come twice, and then the later entry counts.
	temp := path.Join(path.Dir(entry.Path), rand.Text())
	defer w.root.Remove(temp) //nolint:errcheck // it is gone unless a step failed
	if err := w.create(temp, entry, open); err != nil {
		return withoutPath(err)
	}

	if !entry.hardLink {
		if err := w.stamp(ctx, entry, temp); err != nil {
			return withoutPath(err)
		}
	}
	return w.root.Rename(temp, entry.Path)
}

// withoutPath drops the name of a temporary file, which means nothing to the user, from an error.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func (w *writer) create(name string, entry Entry, open opener) error {
	content, err := open()
	switch {
	case err != nil:
		return err
	case entry.hardLink:
		return w.root.Link(entry.target, name)
	case entry.Type == fs.ModeSymlink:
		stored, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		if err != nil {
			return err
		}
		return w.root.Symlink(cmp.Or(entry.target, string(stored)), name)
	case !entry.Type.IsRegular():
		return fileops.Mknod(filepath.Join(w.stage, name), entry.Type, entry.major, entry.minor, fileops.Perms{})
	}

	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.initialMode(0o666))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// stamp gives a staged file the entry's mode and time and, for root, its owners.
func (w *writer) stamp(ctx context.Context, entry Entry, name string) error {
	owners, err := w.ownersOf(ctx, entry)
	if err != nil {
		return err
	}
	if owners.User.Given() {
		if err := w.root.Lchown(name, owners.User.ID, owners.Group.ID); err != nil {
			return err
		}
	}
	if entry.Type == fs.ModeSymlink {
		return nil
	}

	if entry.mode != 0 {
		if err := w.root.Chmod(name, entry.mode.FileMode()); err != nil {
			return err
		}
	}
	return w.root.Chtimes(name, entry.modified, entry.modified) // a zero time changes nothing
}

// stampFolder is stamp for a folder in the target. A link that stands in for it stays as it is.
func (w *writer) stampFolder(ctx context.Context, entry Entry, dir string) error {
	if info, err := fileops.Look(dir); info == nil || !info.IsDir() {
		return err
	}

	owners, err := w.ownersOf(ctx, entry)
	if err != nil {
		return err
	}
	if err := owners.WithMode(entry.mode).Apply(dir); err != nil || entry.modified.IsZero() {
		return err
	}
	return fileops.SetTimes(dir, entry.modified, entry.modified)
}

// ownersOf returns the local ids of the names of an entry's owners, or else the archive's ids.
// It returns no owners if the entry has none, or if only root could give them.
func (w *writer) ownersOf(ctx context.Context, entry Entry) (fileops.Perms, error) {
	if entry.owner == nil || os.Geteuid() != 0 {
		return fileops.Perms{}, nil
	}

	o := *entry.owner
	if owners, known := w.owners[o]; known {
		return owners, nil
	}

	user, group := fileops.Users.Find(ctx, value.Str(o.user)), fileops.Groups.Find(ctx, value.Str(o.group))
	if err := errors.Join(user.Err(), group.Err()); err != nil {
		return fileops.Perms{}, err
	}

	owners := fileops.OwnedBy(o.uid, o.gid, 0).WithMode(0)
	if user.Known() {
		owners.User = user
	}
	if group.Known() {
		owners.Group = group
	}
	w.owners[o] = owners
	return owners, nil
}
