package unpack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// merger moves a staged tree into a target. Its paths are relative to both.
type merger struct {
	Target
	stage    string
	toRemove map[string]bool

	moves  []string
	merged map[string]fs.FileInfo
}

// stageIn returns the folder for the stage: near the entries, so as to share their file system and inherited group.
func (m *merger) stageIn(entries []Entry) string {
	if m.toRemove["."] {
		return filepath.Dir(m.Dir)
	}

	if tops := Tops(entries); len(tops) == 1 && !m.toRemove[tops[0]] {
		top := filepath.Join(m.Dir, tops[0])
		if info, _ := fileops.Look(top); info != nil && info.IsDir() {
			return top
		}
	}
	return m.Dir
}

// plan lists what to move for a staged path, and fails for whatever would stop a move.
func (m *merger) plan(name string) error {
	from, to := filepath.Join(m.stage, name), filepath.Join(m.Dir, name)
	staged, stagedErr := fileops.Look(from)
	present, presentErr := fileops.Look(to)
	switch {
	case stagedErr != nil || presentErr != nil:
		return errors.Join(stagedErr, presentErr)
	case staged == nil:
		return fmt.Errorf("the files for %s have vanished", to)
	case present == nil, m.toRemove[name], !staged.IsDir() && !present.IsDir():
		m.moves = append(m.moves, name)
		return nil
	case !staged.IsDir():
		return fmt.Errorf("%s is a folder, but is not one in the archive", to)
	case present.IsDir():
		m.merged[name] = staged
	default:
		if err := m.checkLeadsToFolder(to); err != nil {
			return err
		}
	}

	children, err := fileops.ReadDir(from)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := m.plan(filepath.Join(name, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

// checkLeadsToFolder fails unless a path is a link to a folder within the target. An earlier archive can have made it.
func (m *merger) checkLeadsToFolder(link string) error {
	dir, dirErr := fileops.Resolve(m.Dir)
	end, endErr := fileops.Resolve(link)
	switch {
	case dirErr != nil || endErr != nil:
		return errors.Join(dirErr, endErr)
	case !fileops.IsDir(end):
		return fmt.Errorf("%s is not a folder, but is one in the archive", link)
	case !fileops.Within(dir, end):
		return fmt.Errorf("the link %s escapes from %s", link, m.Dir)
	}
	return nil
}

func (m *merger) move(ctx context.Context) error {
	moved := make([]string, len(m.moves))
	for i, name := range m.moves {
		from, to := filepath.Join(m.stage, name), filepath.Join(m.Dir, name)
		moved[i] = to
		if err := replace(ctx, from, to, m.toRemove[name]); err != nil {
			return err
		}
		delete(m.toRemove, name)
	}

	// Nothing takes the place of these: a program's options left them out.
	for name := range m.toRemove {
		if err := fileops.Remove(filepath.Join(m.Dir, name)); err != nil {
			return err
		}
	}
	return fileops.RelabelTrees(moved)
}

// replace moves from to to. With force, to may be a folder that is not empty.
func replace(ctx context.Context, from, to string, force bool) error {
	put := func() error { return fileops.Move(ctx, from, to) }
	if !force {
		return put()
	}
	return fileops.PutOver(to, put)
}
