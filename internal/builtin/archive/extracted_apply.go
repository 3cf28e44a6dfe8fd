package archive

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/unpack"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func (e *extraction) extract() (state.Report, error) {
	changes := value.NewDict()
	report := state.Done(fmt.Sprintf("%s extracted to %s", fetch.Redact(e.source.URL), e.dir), changes)
	inTheWay, removed, err := e.removals()
	if err != nil {
		return report, err
	}

	isNew := !fileops.IsDir(e.dir)
	folderPerms := fileops.Perms{User: e.owners.User}
	if err := fileops.MakeDirs(e.dir, folderPerms); err != nil {
		return report, err
	}

	ownership := value.NewDict()
	target := unpack.Target{Dir: e.dir, Remove: inTheWay}
	target.Ready = func(stage string) error { return e.prepare(stage, inTheWay, ownership) }
	names, err := e.unpack(target)
	if err != nil {
		if isNew {
			_ = fileops.RemoveEmpty(e.dir) // only if nothing got into it
		}
		return report, err
	}

	if value.Truth(removed) {
		changes.Set("removed", removed)
	}
	if isNew || slices.Contains(inTheWay, ".") {
		changes.Set("directories_created", value.StrList([]string{e.dir + string(filepath.Separator)}))
	}
	changes.Set("extracted_files", value.StrList(e.args.trim(names, e.archive.Format == unpack.Zip)))
	changes.Update(ownership)

	if slices.Contains(inTheWay, ".") {
		if err := folderPerms.Apply(e.dir); err != nil {
			return report, err
		}
	}
	if err := e.record(true); err != nil {
		return report, err
	}
	misowned, err := e.misowned(e.dir)
	if err != nil {
		return report, err
	}
	return report, e.own(misowned, changes)
}

// removals returns the paths, relative to the folder, that are to make way, and how to report them.
func (e *extraction) removals() (names []string, report value.Value, err error) {
	candidates := e.obstacles
	if e.args.Clean {
		candidates = unpack.Tops(e.entries)
	} else if e.args.CleanParent {
		candidates = []string{"."}
	}

	removed := value.NewList()
	for _, name := range candidates {
		path := filepath.Join(e.dir, name)
		info, err := fileops.Look(path)
		if err != nil {
			return nil, nil, err
		}
		if info == nil {
			continue
		}
		if err := fileops.CheckSurvives(e.archive.Path, path); err != nil {
			return nil, nil, fmt.Errorf("the archive itself is in the way: %w", err)
		}

		if info.IsDir() {
			path += "/"
		}
		names = append(names, name)
		removed.Append(value.Str(path))
	}

	if slices.Contains(names, ".") {
		note := fmt.Sprintf("Directory %s%c was removed prior to the extraction", e.dir, filepath.Separator)
		return names, value.Str(note), nil
	}
	return names, removed, nil
}

// prepare runs once the whole archive is on the stage, and before the folder changes.
func (e *extraction) prepare(stage string, inTheWay []string, changes *value.Dict) error {
	if e.usesProgram() {
		e.paths = slices.DeleteFunc(e.paths, func(name string) bool { return name != "./" }) // the walk leaves that out
		err := fileops.Walk(e.c.Ctx, stage, func(path string, info fs.FileInfo, _ int) error {
			entry := unpack.Entry{Type: info.Mode().Type()}
			e.paths = append(e.paths, entry.Slashed(filepath.ToSlash(path[len(stage)+1:])))
			return nil
		})
		if err != nil {
			return err
		}
	}

	// In a user's folder, files with several names could no longer be given to that user.
	misowned, err := e.misowned(stage)
	if err != nil {
		return err
	}
	if err := e.own(misowned, changes); err != nil {
		return err
	}
	return e.forgetOverwritten(inTheWay)
}

// unpack extracts the archive, and returns the names to report.
func (e *extraction) unpack(target unpack.Target) ([]string, error) {
	if e.usesProgram() {
		return e.unpackWithProgram(target)
	}

	isZip := e.archive.Format == unpack.Zip
	names := make([]string, len(e.entries))
	for i, entry := range e.entries {
		names[i] = entry.Name
		if isZip || e.args.Options != "" {
			names[i] = entry.Slashed(entry.Name)
		}
	}
	target.DefaultModes = isZip && !e.args.ExtractPerms
	return names, e.archive.Extract(e.c.Ctx, e.entries, target)
}
