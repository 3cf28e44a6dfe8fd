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

	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/value"
)

// maxLinkTarget bounds the content of a zip entry that is a link.
const maxLinkTarget = 4096

// Target is where and how to extract.
type Target struct {
	// Dir must exist.
	Dir string
	// Skip holds the names, with a slash after a folder's, to leave out.
	Skip []string
	// DefaultModes ignores the archive's modes.
	DefaultModes bool
}

// Extract writes the entries, which must have passed Check. Each file appears
// whole or not at all. A link in the target that leads out of it is an error.
func (a Archive) Extract(ctx context.Context, target Target) error {
	dir, err := os.OpenRoot(target.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	root := &folder{dir, map[owner][2]int{}}
	var dirs []Entry
	err = a.each(ctx, func(entry Entry, open func() (io.Reader, error)) (err error) {
		if target.DefaultModes {
			entry.mode = 0
		}
		switch entry.Path = path.Clean(entry.Path); {
		case slices.Contains(target.Skip, entry.Slashed(entry.Name)):
		case entry.Type.IsDir():
			dirs = append(dirs, entry)
			// Its group and others get no more now than they will in the end.
			err = cmp.Or(root.MkdirAll(path.Dir(entry.Path), fs.ModePerm), root.MkdirAll(entry.Path, entry.initial(fs.ModePerm)|0o700))
		default:
			err = place(ctx, root, entry, open)
		}
		if err != nil {
			return fmt.Errorf("extract %s: %w", entry.Name, err)
		}
		return nil
	})
	// Folders get their modes last, since a mode may forbid writing in them.
	for _, entry := range slices.Backward(dirs) {
		err = cmp.Or(err, entry.stamp(ctx, root, entry.Path))
	}
	return err
}

func (e Entry) initial(usual fs.FileMode) fs.FileMode {
	if e.mode == 0 {
		return usual
	}
	return e.mode.FileMode().Perm()
}

func place(ctx context.Context, root *folder, entry Entry, open func() (io.Reader, error)) error {
	if err := root.MkdirAll(path.Dir(entry.Path), fs.ModePerm); err != nil {
		return err
	}
	temp := path.Join(path.Dir(entry.Path), ".brine-"+rand.Text())
	defer root.Remove(temp) //nolint:errcheck // it is gone unless a step failed
	if err := create(root, temp, entry, open); err != nil {
		return err
	}
	if !entry.hardLink {
		if err := entry.stamp(ctx, root, temp); err != nil {
			return err
		}
	}
	return root.Rename(temp, entry.Path)
}

func create(root *folder, name string, entry Entry, open func() (io.Reader, error)) error {
	content, err := open()
	switch {
	case err != nil:
		return err
	case entry.hardLink:
		return root.Link(entry.target, name)
	case entry.Type == fs.ModeSymlink:
		stored, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		if err != nil {
			return err
		}
		return root.Symlink(cmp.Or(entry.target, string(stored)), name)
	case !entry.Type.IsRegular():
		return fileops.Mknod(filepath.Join(root.Name(), name), entry.Type, entry.major, entry.minor, fileops.Perms{})
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.initial(0o666))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// stamp gives name the entry's mode and time and, for root, its owners.
func (e Entry) stamp(ctx context.Context, root *folder, name string) error {
	if e.owner != nil && os.Geteuid() == 0 {
		ids := root.idsOf(ctx, *e.owner)
		if err := root.Lchown(name, ids[0], ids[1]); err != nil {
			return err
		}
	}
	if e.Type == fs.ModeSymlink {
		return nil
	}
	if e.mode != 0 {
		if err := root.Chmod(name, e.mode.FileMode()); err != nil {
			return err
		}
	}
	return root.Chtimes(name, e.modified, e.modified) // a zero time changes nothing
}

// folder is the target of one extraction.
type folder struct {
	*os.Root
	ids map[owner][2]int
}

// idsOf returns the local ids of an owner's names, or else the archive's ids.
func (f *folder) idsOf(ctx context.Context, o owner) [2]int {
	ids, ok := f.ids[o]
	if !ok {
		ids = [2]int{o.uid, o.gid}
		for i, local := range []fileops.Owner{fileops.Users.Find(ctx, value.Str(o.user)), fileops.Groups.Find(ctx, value.Str(o.group))} {
			if local.Known() {
				ids[i] = local.ID
			}
		}
		f.ids[o] = ids
	}
	return ids
}
