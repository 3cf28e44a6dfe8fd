package extension

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
)

// Sync implements function.Extensions. It leaves a kind whose code brine does not load, with a warning.
func (s *Set) Sync(c *function.Call, request function.SyncRequest) (function.Synced, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}

	select {
	case s.syncing <- struct{}{}:
		defer func() { <-s.syncing }()
	case <-c.Ctx.Done():
		return nil, context.Cause(c.Ctx)
	}

	synced := function.Synced{}
	defer func() {
		if len(synced) > 0 {
			s.Reload()
		}
		// Another process, such as `brine call`, may have done the copying.
		if now, then := s.scan(), s.collectedFrom.Load(); then != nil && then.ofGrains != now.ofGrains {
			synced.Note(string(kindGrains))
		}
	}()

	for _, name := range request.Kinds {
		if err := s.syncKind(c, tree, kind(name), request, synced); err != nil {
			return synced, err
		}
	}
	return synced, nil
}

// syncKind makes a kind's folder match the tree, and notes in synced what has changed.
func (s *Set) syncKind(
	c *function.Call, tree *fileserver.Snapshot, k kind, request function.SyncRequest, synced function.Synced,
) error {
	if err := checkWhole(tree, k, request); err != nil {
		return fmt.Errorf("sync salt://_%s: %w", k, err)
	}

	wanted := wantedFiles(tree, k, request)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		file := wanted[name]
		if !Loads(file.Path) {
			c.Env.Log.Warn().Str("file", "salt://"+file.Path).Msg("a file is not synced: brine does not load such code")
			delete(wanted, name)
			continue
		}

		changed, err := s.copy(c.Ctx, tree, k, name, file)
		if err != nil {
			return fmt.Errorf("sync salt://%s: %w", file.Path, err)
		}
		if changed {
			synced.Note(string(k), string(k)+"."+dotted(name))
		}
	}

	removed, err := s.clean(k, wanted)
	if err != nil {
		return fmt.Errorf("remove what _%s no longer has: %w", k, err)
	}
	if removed {
		synced.Note(string(k))
	}
	return nil
}

func dotted(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(name, path.Ext(name)), "/", ".")
}

// checkWhole fails if the tree cannot list all its files of a kind, whose copies would then be removed.
func checkWhole(tree *fileserver.Snapshot, k kind, request function.SyncRequest) error {
	for _, env := range request.Envs {
		for _, gap := range tree.Env(env).Gaps("_" + string(k)) {
			if gap.Folder && !strings.Contains(gap.Path, "/.") {
				return gap
			}
		}
	}
	return nil
}

// wantedFiles returns the tree's files of a kind, by their paths within its folder.
func wantedFiles(tree *fileserver.Snapshot, k kind, request function.SyncRequest) map[string]fileserver.File {
	folder, wanted := "_"+string(k), map[string]fileserver.File{}
	for _, env := range request.Envs {
		for _, file := range tree.Env(env).FilesUnder(folder) {
			name := strings.TrimPrefix(file.Path, folder+"/")
			isCode := k == kindExecutables || slices.Contains([]string{".py", ".pyx", ".so", ".zip"}, path.Ext(name))
			hidden := strings.Contains("/"+name, "/.")
			if isCode && !hidden && filepath.IsLocal(name) && request.Allows(string(k), dotted(name)) {
				wanted[name] = file
			}
		}
	}
	return wanted
}

func (s *Set) copy(
	ctx context.Context, tree *fileserver.Snapshot, k kind, name string, file fileserver.File,
) (changed bool, err error) {
	target, mode := filepath.Join(s.syncedDir(k), name), fs.FileMode(0o600)
	if k == kindExecutables && file.Mode&0o100 != 0 {
		mode = 0o700
	}
	if holds(target, file.Hash, mode) {
		return false, nil
	}

	content, err := tree.Open(ctx, file)
	if err != nil {
		return false, err
	}
	defer content.Close()

	if err := fileserver.Store(target, content); err != nil {
		return false, err
	}
	return true, os.Chmod(target, mode)
}

func holds(path, hash string, mode fs.FileMode) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	sum := sha256.New()
	_, readErr := io.Copy(sum, file)
	info, err := file.Stat()
	if readErr != nil || err != nil {
		return false
	}

	sameMode := info.Mode().Perm() == mode || runtime.GOOS == "windows"
	return sameMode && hex.EncodeToString(sum.Sum(nil)) == hash
}

func (s *Set) clean(k kind, wanted map[string]fileserver.File) (removed bool, err error) {
	if !s.Settings.CleanDynamicModules || !slices.Contains(kinds, k) {
		return false, nil
	}

	dir := s.syncedDir(k)
	walk(dir, func(name string, _ fs.FileInfo) {
		if _, keep := wanted[name]; keep {
			return
		}
		removed, err = true, errors.Join(err, os.Remove(filepath.Join(dir, name)))
		// Python would import an empty folder as a package.
		for parent := path.Dir(name); parent != "." && os.Remove(filepath.Join(dir, parent)) == nil; {
			parent = path.Dir(parent)
		}
	})
	return removed, err
}
