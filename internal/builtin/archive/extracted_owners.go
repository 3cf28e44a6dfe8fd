package archive

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

// owned returns the trees, relative to the folder, on which the owners are enforced.
func (e *extraction) owned() []string {
	if e.args.EnforceOwnershipOn.Set {
		relative, _ := filepath.Rel(e.dir, e.args.EnforceOwnershipOn.Value) // checkArguments has seen to it
		return []string{relative}
	}

	var tops []string
	for _, name := range e.paths {
		top, _, _ := strings.Cut(name, "/")
		tops = append(tops, top)
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

// misowned returns the paths that lack the wanted owners, parents first. base is the folder, or the stage.
func (e *extraction) misowned(base string) ([]string, error) {
	if !e.owners.User.Given() && !e.owners.Group.Given() {
		return nil, nil
	}

	var paths []string
	review := func(path string, info fs.FileInfo, _ int) error {
		if e.owners.Changes(info).Len() > 0 {
			paths = append(paths, path)
		}
		return nil
	}

	for _, name := range e.owned() {
		top := filepath.Join(base, name)
		info, err := fileops.Look(top)
		switch {
		case info != nil:
			err = review(top, info, 0)
			if info.IsDir() {
				err = fileops.Walk(e.c.Ctx, top, review)
			}
		case err == nil && base == e.dir && e.args.EnforceOwnershipOn.Set:
			err = fmt.Errorf("%s does not exist", top)
		}
		if err != nil {
			return nil, fmt.Errorf("enforce ownership: %w", err)
		}
	}
	return paths, nil
}

// own gives paths their owners, children first, so that no user gets a folder while root is still at work in it.
func (e *extraction) own(paths []string, changes *value.Dict) error {
	for _, path := range slices.Backward(paths) {
		info, err := fileops.Look(path)
		if err != nil {
			return err
		}
		if info == nil || e.owners.Changes(info).Len() == 0 {
			continue // it was changed under another of its names
		}

		if err := e.owners.Apply(path); err != nil {
			return err
		}
		changes.Set("updated ownership", value.True)
	}
	return nil
}
