package cp

import (
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/render"
)

type envArgs struct {
	Saltenv string `arg:"saltenv=None" doc:"the file server's environment; by default the one in use"`
}

type listArgs struct {
	envArgs
	Prefix string `arg:"prefix=" doc:"list only the paths that start with this"`
}

func envs(c *function.Call) (value.Value, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	return value.StrList(tree.EnvNames()), nil
}

// open returns the environment and the prefix, unless a listing of them would be incomplete.
func (a listArgs) open(c *function.Call) (env *fileserver.Environment, prefix string, err error) {
	tree, err := c.Files()
	if err != nil {
		return nil, "", err
	}

	env, prefix = tree.Env(c.Saltenv(a.Saltenv)), strings.Trim(a.Prefix, "/")
	return env, prefix, env.CheckListing(prefix)
}

func listFiles(c *function.Call, args listArgs) (value.Value, error) {
	env, prefix, err := args.open(c)
	if err != nil {
		return nil, err
	}

	paths := value.NewList()
	for _, file := range env.Files {
		if strings.HasPrefix(file.Path, prefix) {
			paths.Append(value.Str(file.Path))
		}
	}
	return paths, nil
}

func listDirs(c *function.Call, args listArgs) (value.Value, error) {
	env, prefix, err := args.open(c)
	if err != nil {
		return nil, err
	}

	paths := value.NewList()
	for _, dir := range env.Dirs {
		if strings.HasPrefix(dir, prefix) {
			paths.Append(value.Str(dir))
		}
	}
	return paths, nil
}

func listLinks(c *function.Call, args listArgs) (value.Value, error) {
	env, prefix, err := args.open(c)
	if err != nil {
		return nil, err
	}

	targets := value.NewDict()
	for _, link := range env.Links {
		if strings.HasPrefix(link.Path, prefix) {
			targets.Set(link.Path, value.Str(link.Target))
		}
	}
	return targets, nil
}

func listStates(c *function.Call, args envArgs) (value.Value, error) {
	env, _, err := listArgs{envArgs: args}.open(c)
	if err != nil {
		return nil, err
	}
	return value.StrList(render.ListSLS(env)), nil
}
