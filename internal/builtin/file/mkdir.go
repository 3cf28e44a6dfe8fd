package file

import (
	"fmt"
	"path/filepath"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
)

var mkdirFunctions = []function.Function{
	{Name: "file.mkdir", Run: function.With(mkdir), Doc: "Make a folder and its missing parents."},
	{Name: "file.makedirs", Run: function.With(makedirs), Doc: "Make the folder that would hold a path."},
	{
		Name: "file.makedirs_perms", Run: function.With(makedirsPerms, function.Default("mode", value.Str("0755"))),
		Doc: "Make a new folder and its missing parents, each with the given owners and mode.",
	},
}

type newFolderArgs struct {
	Owners
	Mode value.Value `arg:"mode=None" doc:"the mode of each folder that is made, in octal"`
}

func (a newFolderArgs) create(c *function.Call, path string) error {
	perms, err := a.Perms(c.Ctx, a.Mode)
	if err != nil {
		return err
	}
	return fileops.MakeDirs(path, perms)
}

type mkdirArgs struct {
	Path string `arg:"dir_path" doc:"the folder"`
	newFolderArgs
}

func mkdir(c *function.Call, a mkdirArgs) (value.Value, error) {
	return succeeded(a.create(c, expand(c, a.Path)))
}

type makedirsArgs struct {
	Path string `arg:"path" doc:"a path in the folder, or the folder with a slash at its end"`
	newFolderArgs
}

func makedirs(c *function.Call, a makedirsArgs) (value.Value, error) {
	dir := filepath.Dir(expand(c, a.Path))
	if fileops.IsDir(dir) {
		return value.Str(fmt.Sprintf("Directory '%s' already exists", dir)), nil
	}
	return value.None, a.create(c, dir)
}

type makedirsPermsArgs struct {
	Name string `arg:"name" doc:"the folder"`
	newFolderArgs
}

func makedirsPerms(c *function.Call, a makedirsPermsArgs) (value.Value, error) {
	return value.None, a.create(c, expand(c, a.Name))
}
