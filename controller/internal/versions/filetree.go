package versions

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The external pillar file_tree reads a controller's own disk, published or not, so its folders are compared.

// scannerOfFileTrees returns nil unless ext_pillar has a file_tree.
func scannerOfFileTrees(settings *config.Controller) *fileserver.Server {
	var folders []string
	sources, _ := value.Sequence(settings.ExtPillar)
	for _, source := range sources {
		entry, _ := source.(*value.Dict)
		options, _ := entry.At("file_tree").(*value.Dict)
		if dir, given := options.At("root_dir").(value.Str); given {
			folders = append(folders, foldersOf(string(dir), settings.PillarRoots)...)
		}
	}
	if len(folders) == 0 {
		return nil
	}

	// Each gets an environment of its own, so that none hides a file of another.
	roots := value.NewDict()
	for i, folder := range folders {
		roots.Set(value.Repr(value.Int(i)), value.StrList([]string{folder}))
	}

	// Only an ignore pattern can be wrong, and there is none.
	scanner, _ := fileserver.NewServer(fileserver.Options{Roots: roots, FollowOutside: true})
	return scanner
}

// foldersOf returns all that a root_dir may stand for. A relative one lies in the pillar roots.
func foldersOf(dir string, pillarRoots *value.Dict) (folders []string) {
	if filepath.IsAbs(dir) {
		return []string{dir}
	}

	for _, root := range trees.Folders(pillarRoots) {
		folders = append(folders, filepath.Join(root, dir))
	}
	return folders
}

// fileTreeHasGroup reports whether there is a folder for any of some nodegroups.
func (v *Versions) fileTreeHasGroup(ctx context.Context, groups []string) bool {
	if v.fileTrees == nil {
		return false
	}

	manifest, err := v.fileTrees.Manifest(ctx, "")
	return err != nil || slices.ContainsFunc(manifest.Envs, func(env fileserver.Environment) bool {
		return slices.ContainsFunc(groups, func(group string) bool {
			return slices.Contains(env.Dirs, "nodegroups/"+group)
		})
	})
}

func (v *Versions) digestOfFileTrees(ctx context.Context) string {
	if v.fileTrees == nil {
		return ""
	}

	manifest, err := v.fileTrees.Manifest(ctx, "")
	if err != nil {
		return "unreadable"
	}
	return trees.Digest(manifest)
}
