package trees

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
)

// A tree is often a checkout. The folder that its tool keeps differs from one clone
// to the next and may hold most of the files, so no comparison of trees counts it.

func belongsToTool(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if part == ".git" || part == ".hg" || part == ".svn" {
			return true
		}
	}
	return false
}

func withoutToolFiles(env fileserver.Environment) fileserver.Environment {
	env.Files = slices.DeleteFunc(slices.Clone(env.Files), func(f fileserver.File) bool {
		return belongsToTool(f.Path)
	})
	env.Links = slices.DeleteFunc(slices.Clone(env.Links), func(l fileserver.Link) bool {
		return belongsToTool(l.Path)
	})
	env.Dirs = slices.DeleteFunc(slices.Clone(env.Dirs), belongsToTool)
	return env
}

// Digest is the same for two trees that have the same files, whatever settings go with them.
func Digest(manifest *fileserver.Manifest) string {
	bare := fileserver.Manifest{Annexes: manifest.Annexes}
	for _, env := range manifest.Envs {
		bare.Envs = append(bare.Envs, withoutToolFiles(env))
	}

	bare.Seal()
	return bare.Version
}
