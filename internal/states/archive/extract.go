package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/fetch"
	"github.com/brinemesh/brine/internal/fileops"
	"github.com/brinemesh/brine/internal/modules/archive"
	"github.com/brinemesh/brine/internal/modules/file"
	"github.com/brinemesh/brine/internal/state"
	"github.com/brinemesh/brine/internal/unpack"
	"github.com/brinemesh/brine/internal/value"
)

func (e *extraction) extract() (state.Report, error) {
	changes := value.NewDict()
	report := state.Done(fmt.Sprintf("%s extracted to %s", fetch.Redact(e.source.URL), e.dir), changes)
	if err := e.makeWay(changes); err != nil {
		return report, err
	}
	isNew := !fileops.IsDir(e.dir)
	if err := fileops.MakeDirs(e.dir, fileops.Perms{User: e.owners.User}); err != nil {
		return report, err
	}
	names, err := e.unpack()
	if err != nil {
		if isNew {
			_ = os.Remove(e.dir) // only if nothing got into it
		}
		return report, err
	}
	if isNew {
		changes.Set("directories_created", value.StrList([]string{e.dir + string(filepath.Separator)}))
	}
	changes.Set("extracted_files", value.StrList(archive.Trim(&e.c.Call, names, e.archive.Format == unpack.Zip)))
	misowned, err := e.misowned()
	if err == nil {
		err = e.own(misowned, changes)
	}
	if err == nil {
		err = e.record()
	}
	return report, err
}

// tops returns the first parts of the entries' paths, after prepare has seen them.
func (e *extraction) tops(prepare func(string) string) []string {
	found := map[string]bool{}
	for _, entry := range e.entries {
		top, _, _ := strings.Cut(prepare(entry.Path), "/")
		found[filepath.Join(e.dir, top)] = true
	}
	return slices.Sorted(maps.Keys(found))
}

func (e *extraction) makeWay(changes *value.Dict) error {
	if e.c.Bool("clean_parent") && fileops.Exists(e.dir) {
		if fileops.Within(e.dir, e.archive.Path) {
			return fmt.Errorf("clean_parent would remove the archive itself, which is in %s", e.dir)
		}
		changes.Set("removed", value.Str(fmt.Sprintf("Directory %s%c was removed prior to the extraction", e.dir, filepath.Separator)))
		return fileops.Remove(e.dir)
	}
	doomed := e.obstacles
	if e.c.Bool("clean") {
		doomed = e.tops(path.Clean)
	}
	removed := value.NewList()
	for _, path := range doomed {
		info, _ := fileops.Look(path)
		if info == nil || path == e.dir {
			continue
		}
		if err := fileops.Remove(path); err != nil {
			return err
		}
		if info.IsDir() {
			path += "/"
		}
		removed.Append(value.Str(path))
		changes.Set("removed", removed)
	}
	return nil
}

// unpack extracts the archive, and returns the names to report.
func (e *extraction) unpack() ([]string, error) {
	c, options := &e.c.Call, e.c.Str("options")
	isZip := e.archive.Format == unpack.Zip
	if _, simple := readTarOptions(options); !isZip && !simple {
		words, err := file.Words(value.Str(options))
		if err != nil {
			return nil, err
		}
		mode := "xv"
		if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
			mode, words = mode+strings.NewReplacer("x", "", "v", "", "f", "").Replace(words[0]), words[1:]
		}
		return archive.Run(c, slices.Concat([]string{"tar", mode}, words, []string{"-f", e.archive.Path}), value.NewDict().Set("cwd", value.Str(e.dir)))
	}
	if isZip && (options != "" || c.Bool("use_cmd_unzip")) {
		words, err := archive.UnzipCommand(c, e.archive.Path, e.dir)
		if err != nil {
			return nil, err
		}
		return archive.Run(c, slices.Insert(words, 1, "-o"), nil) // nobody is there to answer its questions
	}
	names := make([]string, len(e.entries))
	for i, entry := range e.entries {
		if names[i] = entry.Name; isZip || options != "" {
			names[i] = entry.Slashed(entry.Name)
		}
	}
	return names, e.archive.Extract(c.Ctx, unpack.Target{Dir: e.dir, DefaultModes: isZip && !c.Bool("extract_perms")})
}

// readTarOptions returns the count of --strip-components, and whether the
// other options say no more than what brine does by itself.
func readTarOptions(options string) (strip int, simple bool) {
	words := strings.Fields(strings.NewReplacer("=", " ", `"`, "", "'", "").Replace(options))
	simple = true
	for i := 0; i < len(words); i++ {
		if word := words[i]; (word == "--strip" || word == "--strip-components") && i+1 < len(words) {
			count, err := strconv.ParseUint(words[i+1], 10, 8)
			strip, simple, i = int(count), simple && err == nil, i+1
		} else if strings.Trim(strings.TrimPrefix(word, "-"), "xvfzjJ") != "" {
			simple = false
		}
	}
	return strip, simple
}

// misowned returns the extracted paths that lack the wanted owners.
func (e *extraction) misowned() ([]string, error) {
	if !e.owners.User.Given() && !e.owners.Group.Given() {
		return nil, nil
	}
	tops := e.tops(strings.Clone)
	if e.c.Has("enforce_ownership_on") {
		tops = []string{e.c.Str("enforce_ownership_on")}
	}
	var paths []string
	review := func(path string, info fs.FileInfo, _ int) error {
		if e.owners.Changes(info).Len() > 0 {
			paths = append(paths, path)
		}
		return nil
	}
	for _, top := range tops {
		info, err := os.Lstat(top)
		if errors.Is(err, fs.ErrNotExist) && !e.c.Has("enforce_ownership_on") {
			continue // options left it out
		}
		if err == nil {
			if err = review(top, info, 0); info.IsDir() {
				err = fileops.Walk(e.c.Ctx, top, review)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("enforce ownership: %w", err)
		}
	}
	return paths, nil
}

func (e *extraction) own(paths []string, changes *value.Dict) error {
	for _, path := range paths {
		if err := e.owners.Apply(path); err != nil {
			return err
		}
		changes.Set("updated ownership", value.True)
	}
	return nil
}
