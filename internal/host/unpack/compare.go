package unpack

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// HeldBy reports whether a folder holds the archive's files and links, with the same content.
func (a Archive) HeldBy(ctx context.Context, dir string) (bool, error) {
	differing := map[string]bool{}
	err := a.each(ctx, func(entry Entry, open opener) error {
		if entry.hardLink || !entry.Type.IsRegular() && entry.Type != fs.ModeSymlink {
			return nil
		}

		same, err := entry.heldAt(filepath.Join(dir, entry.Path), open)
		if same {
			delete(differing, path.Clean(entry.Path)) // of two entries with one name, the later counts
		} else {
			differing[path.Clean(entry.Path)] = true
		}
		return err
	})
	return len(differing) == 0, err
}

func (e Entry) heldAt(file string, open opener) (bool, error) {
	info, err := fileops.Look(file)
	if info == nil || info.Mode().Type() != e.Type {
		return false, err
	}

	content, err := open()
	if err != nil {
		return false, err
	}

	if e.Type == fs.ModeSymlink {
		stored, storedErr := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		target, err := fileops.Readlink(file)
		return target == cmp.Or(e.target, string(stored)), cmp.Or(storedErr, err)
	}

	held, err := fileops.Open(file)
	if err != nil {
		return false, err
	}
	defer held.Close()

	want, have := sha256.New(), sha256.New()
	_, wantErr := io.Copy(want, content)
	_, haveErr := io.Copy(have, held)
	return bytes.Equal(want.Sum(nil), have.Sum(nil)), cmp.Or(wantErr, haveErr)
}
