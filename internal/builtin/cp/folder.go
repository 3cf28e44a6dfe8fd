package cp

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fetch"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
)

// folder is a folder of the file server.
type folder struct {
	*fileserver.Environment
	path, saltenv string
}

// findFolder sets the retcode for a folder that the file server lacks, which reads as an empty one.
func findFolder(c *function.Call, source, saltenv string) (folder, error) {
	dir, env, ok := fileserver.ParseURL(source, c.Saltenv(saltenv))
	if !ok {
		return folder{}, function.BadArgument("argument 'path' must start with salt://")
	}
	tree, err := c.Files()
	if err != nil {
		return folder{}, err
	}

	found := folder{tree.Env(env), dir, env}
	if len(found.FilesUnder(dir)) == 0 && !found.HasDir(strings.TrimRight(dir, "/")) {
		c.Retcode = function.RetcodeSoftFailure
	}
	return found, nil
}

func (f folder) fetch(c *function.Call, file fileserver.File) (*fetch.File, error) {
	return fetch.FromTree(c, f.saltenv, file.Path)
}

func (f folder) emptyDirs() []string {
	return slices.DeleteFunc(slices.Clone(f.DirsUnder(f.path)), func(dir string) bool {
		return len(f.FilesUnder(dir))+len(f.DirsUnder(dir)) > 0
	})
}
