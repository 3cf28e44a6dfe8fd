package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/sls/state"
)

const keptTarget = `The target file "%s" exists and will not be overwritten`

func copyPathState(c *state.Call, path string) (state.Plan, error) {
	source := Path(&c.Call, "source")
	original, err := fileops.Stat(source)
	if err != nil {
		return refuse("the source: %w", err)
	}
	asked, err := copyPerms(c, original)
	if err != nil {
		return state.Plan{}, err
	}
	dirMode, err := fileops.ParseMode(c.Value("dir_mode"))
	if err != nil {
		return state.Plan{}, err
	}

	if c.Bool("subdir") && fileops.IsDir(path) {
		path = filepath.Join(path, filepath.Base(source))
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !c.Bool("force") {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	if err := checkDestination(source, path, original); err != nil {
		return state.Plan{}, err
	}

	permsFor := func(info fs.FileInfo) fileops.Perms {
		switch {
		case c.Bool("preserve"):
			return fileops.Attainable(info)
		case asked.Mode != 0 && os.SameFile(info, original):
			return asked
		}
		return asked.ForCopyOf(info)
	}
	perms := permsFor(original)

	changes := change(path, source)
	if !c.Bool("preserve") {
		changes.Update(perms.ChangesFromOurs(fileops.ModeOf(original.Mode())))
	}
	return step{
		will: fmt.Sprintf(`File "%s" is set to be copied to "%s"`, source, path),
		did:  fmt.Sprintf(`Copied "%s" to "%s"`, source, path),
		made: changes,
	}.by(func() error {
		path = filepath.Clean(path)
		if err := ensureParent(c, path, perms.WithMode(cmp.Or(dirMode, perms.Mode.ForFolder()))); err != nil {
			return err
		}
		return fileops.Supplant(path, func(temp string) error {
			if original.IsDir() {
				return fileops.CopyTree(c.Ctx, source, temp, permsFor)
			}
			return fileops.CopyFileAs(source, temp, perms)
		})
	})
}

// copyPerms returns the owners of a copy, and its mode if the state gives one.
func copyPerms(c *state.Call, original fs.FileInfo) (fileops.Perms, error) {
	perms, err := Perms(&c.Call, "mode")
	if err != nil || c.Bool("preserve") {
		return fileops.Attainable(original), err
	}
	if err := requireOwners(c, perms); err != nil {
		return fileops.Perms{}, err
	}
	return perms.WithDefaultOwners(c.Ctx)
}

// checkDestination fails if a copy or a move to path would remove its own source, or end up inside it.
func checkDestination(source, path string, original fs.FileInfo) error {
	if err := fileops.Spare(source, path); err != nil {
		return err
	}
	if original.IsDir() && fileops.Within(fileops.RealPath(source), fileops.RealPath(filepath.Dir(filepath.Clean(path)))) {
		return fmt.Errorf("cannot put %s into itself", source)
	}
	return nil
}

func renameState(c *state.Call) (state.Plan, error) {
	path := fileops.ExpandVars(Path(&c.Call, "name"))
	source := fileops.ExpandVars(Path(&c.Call, "source"))
	if !filepath.IsAbs(path) {
		return refuse("the name '%s' is not an absolute path", path)
	}

	original, err := fileops.Look(source)
	if original == nil {
		return state.Unchanged(fmt.Sprintf(`Source file "%s" has already been moved out of place`, source)), err
	}
	if taken, err := fileops.Look(path); err != nil || taken != nil && !c.Bool("force") {
		return state.Unchanged(fmt.Sprintf(keptTarget, path)), err
	}
	if err := checkDestination(source, path, original); err != nil {
		return state.Plan{}, err
	}

	return step{
		will: fmt.Sprintf(`File "%s" is set to be moved to "%s"`, source, path),
		did:  fmt.Sprintf(`Moved "%s" to "%s"`, source, path),
		made: change(path, source),
	}.by(func() error {
		path = filepath.Clean(path)
		if err := ensureParent(c, path, fileops.Perms{}); err != nil {
			return err
		}
		return setAside(c, source, path)
	})
}
