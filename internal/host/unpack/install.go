package unpack

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
)

// Target is where and how to extract.
type Target struct {
	// Dir must exist.
	Dir string
	// Skip holds the names, with a slash after a folder's, to leave out.
	Skip []string
	// DefaultModes ignores the archive's modes.
	DefaultModes bool
	// Remove holds paths within Dir, or "." for Dir itself, that go once what replaces them is whole.
	Remove []string
	// Ready, if not nil, is called with the path of the stage once that is whole, and before Dir changes.
	Ready func(stage string) error
}

// ExtractWith has a program extract the entries, which must have passed Check, into the folder that run is given.
// If that fails, the target is as it was.
func ExtractWith(ctx context.Context, entries []Entry, target Target, run func(dir string) error) error {
	merged, err := target.install(ctx, entries, func(root *os.Root, stage string) error {
		held, err := root.Open(".")
		if err != nil {
			return err
		}
		defer held.Close()

		// Unlike its path, the descriptor cannot be made to lead elsewhere.
		if byNumber := fmt.Sprintf("/proc/self/fd/%d", held.Fd()); runtime.GOOS == "linux" && fileops.IsDir(byNumber) {
			stage = byNumber
		}
		return run(stage)
	})
	if err != nil {
		return err
	}

	// The folders that were there already get what the program gave their twins.
	for _, entry := range slices.Backward(entries) {
		twin, ok := merged[filepath.Clean(entry.Path)]
		if !ok || !entry.Type.IsDir() {
			continue
		}

		perms := fileops.PermsOf(twin)
		if perms.User.ID == os.Geteuid() {
			perms = fileops.Perms{Mode: perms.Mode}
		}
		if err := perms.Apply(filepath.Join(target.Dir, entry.Path)); err != nil {
			return err
		}
	}
	return nil
}

// install has fill build the whole tree on a stage, and only then moves it into the target.
// It returns the staged folders whose content went into a folder that was there, by their paths.
func (t Target) install(
	ctx context.Context, entries []Entry, fill func(root *os.Root, stage string) error,
) (map[string]fs.FileInfo, error) {
	m := &merger{Target: t, toRemove: map[string]bool{}, merged: map[string]fs.FileInfo{}}
	for _, name := range t.Remove {
		m.toRemove[filepath.Clean(name)] = true
		if err := refuseMounts(ctx, filepath.Join(t.Dir, name)); err != nil {
			return nil, err
		}
	}

	err := fileops.Stage(m.stageIn(entries), func(root *os.Root, stage string) error {
		m.stage = stage
		if err := fill(root, stage); err != nil {
			return err
		}
		if err := m.plan("."); err != nil {
			return err
		}
		if t.Ready != nil {
			if err := t.Ready(stage); err != nil {
				return err
			}
		}

		_ = root.Close() // Windows moves no folder that is open
		return m.move(ctx)
	})
	return m.merged, err
}

// refuseMounts fails if something is mounted at or below a path that is to go. Removing would empty it, and then fail.
func refuseMounts(ctx context.Context, tree string) error {
	check := func(path string, _ fs.FileInfo, _ int) error {
		if isMountPoint(path) {
			return fmt.Errorf("%s cannot be removed: %s is a mount point", tree, path)
		}
		return nil
	}

	info, err := fileops.Look(tree)
	if info == nil {
		return err
	}
	if err := check(tree, info, 0); err != nil || !info.IsDir() {
		return err
	}
	return fileops.Walk(ctx, tree, check)
}

// mirrorFolders puts a twin on the stage for each folder that stays in the target and gets entries,
// so that these inherit the group and the access list that they would if they were made in place.
func (t Target) mirrorFolders(stage *os.Root, entries []Entry) error {
	parents := map[string]bool{}
	for _, entry := range entries {
		for dir := path.Dir(path.Clean(entry.Path)); !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	delete(parents, ".") // the stage itself stands for that

	stays := map[string]bool{".": !slices.Contains(t.Remove, ".")}
	for _, name := range slices.Sorted(maps.Keys(parents)) {
		if !stays[path.Dir(name)] || slices.Contains(t.Remove, name) {
			continue
		}

		dir := filepath.Join(t.Dir, name)
		info, _ := fileops.Look(dir) // plan reports what is in the way
		if info == nil || !info.IsDir() {
			continue
		}

		stays[name] = true
		if err := makeTwin(stage, name, dir, info); err != nil {
			return fmt.Errorf("prepare the files for %s: %w", dir, withoutPath(err))
		}
	}
	return nil
}

func makeTwin(stage *os.Root, name, dir string, info fs.FileInfo) error {
	if err := stage.Mkdir(name, 0o700); err != nil {
		return err
	}
	twin, err := stage.Open(name)
	if err != nil {
		return err
	}
	defer twin.Close()

	return imitate(twin, dir, info)
}

// Tops returns the first parts of the entries' paths, in order. The folder itself is not among them.
func Tops(entries []Entry) []string {
	var tops []string
	for _, entry := range entries {
		if top, _, _ := strings.Cut(path.Clean(entry.Path), "/"); top != "." {
			tops = append(tops, top)
		}
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}
