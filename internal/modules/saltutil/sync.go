package saltutil

import (
	"fmt"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// codeKinds are the kinds of custom code that a Salt minion copies from the tree's folder _KIND.
const codeKinds = "beacons clouds engines executors grains log_handlers matchers modules output pillar " +
	"proxymodules renderers returners sdb serializers states thorium utils"

// SyncFunctions returns saltutil.sync_all and its kin, which deployment scripts call whether or not a tree has custom code.
func SyncFunctions() []module.Function {
	const params = "saltenv:list=None, refresh:bool=True, !extmod_whitelist=None, !extmod_blacklist=None"
	functions := []module.Function{{
		Name: "saltutil.sync_all", Params: params, Run: syncAll,
		Doc: "Refresh the grains and the pillar.\n\nIt fails if the tree has custom Python code, which brine does not load.",
	}}
	for kind := range strings.FieldsSeq(codeKinds) {
		functions = append(functions, module.Function{
			Name: "saltutil.sync_" + kind, Params: params, Doc: "Do as saltutil.sync_all does, for one kind of custom code.",
			Run: func(c *module.Call) (value.Value, error) { return value.NewList(), syncKinds(c, kind) },
		})
	}
	return functions
}

func syncAll(c *module.Call) (value.Value, error) {
	kinds, copied := strings.Fields(codeKinds), value.NewDict()
	for _, kind := range kinds {
		copied.Set(kind, value.NewList())
	}
	return copied, syncKinds(c, kinds...)
}

func syncKinds(c *module.Call, kinds ...string) error {
	tree, err := c.Files()
	if err != nil {
		return err
	}
	envs := tree.EnvNames()
	if c.Has("saltenv") {
		envs = strings.Split(strings.Join(c.Strings("saltenv"), ","), ",")
	}
	for _, env := range envs {
		for _, kind := range kinds {
			for _, file := range tree.Env(env).FilesUnder("_" + strings.Replace(kind, "proxymodules", "proxy", 1)) {
				switch path.Ext(file.Path) {
				case ".py", ".pyx", ".so", ".zip":
					return fmt.Errorf("brine does not load custom code, such as salt://%s in saltenv '%s'", file.Path, env)
				}
			}
		}
	}
	if c.Bool("refresh") {
		_, err = refreshGrains(c)
	}
	return err
}
