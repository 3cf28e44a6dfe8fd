package slsutil

import (
	"errors"
	"fmt"
	"path"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

type saltenvArg struct {
	Saltenv string `arg:"saltenv=base" doc:"the environment to look in"`
}

func (a saltenvArg) environment(c *function.Call) (*fileserver.Environment, error) {
	tree, err := c.Files()
	if err != nil {
		return nil, err
	}
	return tree.Env(c.Saltenv(a.Saltenv)), nil
}

func hasFile(env *fileserver.Environment, name string) bool {
	_, found := env.Lookup(name)
	return found
}

func hasPath(env *fileserver.Environment, name string) bool {
	return hasFile(env, name) || env.HasDir(name)
}

// checkServed fails for a path of which the file server cannot tell whether it exists.
func checkServed(env *fileserver.Environment, name string) error {
	if fault := env.Obstacle(name); fault != "" {
		return &fileserver.Gap{Path: name, Fault: fault}
	}
	return nil
}

type existsArgs struct {
	Path string `arg:"path" doc:"the path from the top of the state tree, without salt://"`
	saltenvArg
}

func exists(has func(*fileserver.Environment, string) bool) function.Handler {
	return function.With(func(c *function.Call, a existsArgs) (value.Value, error) {
		env, err := a.environment(c)
		if err != nil {
			return nil, err
		}

		if err := checkServed(env, a.Path); err != nil {
			return nil, err
		}
		return value.Bool(has(env, a.Path)), nil
	})
}

type findupArgs struct {
	Start string   `arg:"startpath" doc:"the folder to look in first, such as tpldir"`
	Names []string `arg:"filenames" doc:"a name, or several to try in order in each folder"`
	saltenvArg
}

func findup(c *function.Call, a findupArgs) (value.Value, error) {
	env, err := a.environment(c)
	if err != nil {
		return nil, err
	}
	dir := path.Clean(a.Start)
	if !hasPath(env, dir) {
		return nil, fmt.Errorf("the state tree has no '%s' to start from", dir)
	}

	for {
		for _, name := range a.Names {
			candidate := path.Join(dir, name)
			if err := checkServed(env, candidate); err != nil {
				return nil, err
			}
			if hasPath(env, candidate) {
				return value.Str(candidate), nil
			}
		}

		parent := path.Dir(dir)
		if parent == dir {
			return nil, errors.New("none of the names is in that folder or above it")
		}
		dir = parent
	}
}
