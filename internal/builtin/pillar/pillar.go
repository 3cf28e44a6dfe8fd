// Package pillar reads the agent's pillar.
package pillar

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/builtin/grains"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "pillar.get", Run: function.With(get), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the value at a path, or the default.\n\n" +
			"It reads the pillar in memory, unless an environment is named.",
	},
	{
		Name: "pillar.fetch", Run: function.With(get), ReadOnly: true, Where: function.InAgent,
		Doc: "Do the same as pillar.get.",
	},
	{
		Name: "pillar.item", Run: function.With(item), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the values at several paths.",
	},
	{
		Name: "pillar.raw", Run: function.With(raw), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the pillar in memory, or one top-level key of it.",
	},
	{
		Name: "pillar.keys", Run: function.With(keys), ReadOnly: true, Where: function.InAgent,
		Doc: "List the keys of the dictionary at a path.",
	},
	{
		Name: "pillar.filter_by", Run: function.With(filterBy), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the entry of a table whose key, a glob, fits a pillar value.",
	},

	{
		Name: "pillar.items", Run: function.With(items), ReadOnly: true,
		Doc: "Compile the pillar and return it, leaving the one in memory as it is.",
	},
	{Name: "pillar.data", Run: function.With(items), ReadOnly: true, Doc: "Do the same as pillar.items."},
	{
		Name: "pillar.obfuscate", Run: function.With(obfuscate), ReadOnly: true,
		Doc: "Return what pillar.items would, with each value replaced by its type.",
	},
	{
		Name: "pillar.ls", Run: function.With(ls), ReadOnly: true,
		Doc: "List the top-level keys of a freshly compiled pillar.",
	},
	{
		Name: "pillar.file_exists", Run: function.With(fileExists), ReadOnly: true,
		Doc: "Report whether this machine's pillar_roots hold a file.",
	},
}

type environmentArgs struct {
	Pillarenv function.Opt[string] `arg:"pillarenv=None" doc:"compile the pillar of this pillar environment alone"`
	Saltenv   function.Opt[string] `arg:"saltenv=None" doc:"compile the pillar for this state environment"`
}

// compile returns a fresh pillar. A user who asks gets a broken one too, with its _errors, to look at.
func (a environmentArgs) compile(c *function.Call, override *value.Dict) (*value.Dict, error) {
	options := function.PillarOptions{Saltenv: a.Saltenv.Value, Pillarenv: a.Pillarenv.Value, Override: override}
	pillar, err := c.CompilePillar(options)
	if broken, ok := errors.AsType[*function.PillarError](err); ok && c.Direct {
		c.Retcode = function.RetcodeSoftFailure
		return broken.Data(), nil
	}
	return pillar, err
}

// chosen returns the pillar in memory, or a fresh one if an environment is named.
func (a environmentArgs) chosen(c *function.Call) (*value.Dict, error) {
	if a.Pillarenv.Set || a.Saltenv.Set {
		return a.compile(c, nil)
	}
	return inMemory(c)
}

// inMemory returns the pillar that the agent holds. If that is broken, the call fails softly, since what is read from
// it may be missing or wrong.
func inMemory(c *function.Call) (*value.Dict, error) {
	pillar, err := c.Pillar()
	if err == nil && function.CheckPillar(pillar) != nil {
		c.Retcode = function.RetcodeSoftFailure
	}
	return pillar, err
}

type delimiterArg struct {
	Delimiter string `arg:"delimiter=:" doc:"what stands between the steps of a path"`
}

func (a delimiterArg) lookup(pillar *value.Dict, path string) (value.Value, bool) {
	return value.Traverse(pillar, path, cmp.Or(a.Delimiter, ":"))
}

type getArgs struct {
	Key        string                    `arg:"key" doc:"the path, such as app:port"`
	Default    function.Opt[value.Value] `arg:"default=" doc:"what to return if there is no such key"`
	Merge      bool                      `arg:"merge=False" doc:"lay the value over a default that is a dictionary or a list"`
	MergeLists function.Opt[bool]        `arg:"merge_nested_lists=None" doc:"with merge, join the lists within too; None follows pillar_merge_lists"`
	delimiterArg
	environmentArgs
}

func get(c *function.Call, a getArgs) (value.Value, error) {
	pillar, err := a.chosen(c)
	if err != nil {
		return nil, err
	}

	found, ok := a.lookup(pillar, a.Key)
	switch {
	case ok && a.Merge:
		return a.overDefault(c, found), nil
	case ok:
		return found, nil
	case !a.Default.Given && c.Env.Settings.PillarRaiseOnMissing:
		return nil, fmt.Errorf("the pillar has no key '%s'", a.Key)
	case a.Merge:
		return value.Clone(a.Default.Value), nil
	}
	return a.Default.Value, nil
}

// overDefault lays what was found over a copy of the default. If their types differ, it warns and returns the former.
func (a getArgs) overDefault(c *function.Call, found value.Value) value.Value {
	switch fallback := value.Clone(a.Default.Value).(type) {
	case *value.Dict:
		if over, ok := found.(*value.Dict); ok {
			return value.Merge(fallback, over, a.MergeLists.Or(c.Env.Settings.PillarMergeLists))
		}
	case *value.List:
		if more, ok := found.(*value.List); ok {
			known := fallback.Items
			for _, item := range more.Items {
				if !value.Contains(known, item) {
					fallback.Append(item)
				}
			}
			return fallback
		}
	}

	c.Env.Log.Warn().Str("value_type", found.TypeName()).Str("default_type", a.Default.Value.TypeName()).
		Msg("pillar.get cannot merge the value over the default")
	return found
}

type itemArgs struct {
	Paths   []string    `arg:"*args" doc:"the paths, such as app:port"`
	Default value.Value `arg:"default=" doc:"the value for a path that leads nowhere"`
	delimiterArg
	environmentArgs
	_ function.IgnoredKeywords
}

func item(c *function.Call, a itemArgs) (value.Value, error) { return a.pick(c) }

func (a itemArgs) pick(c *function.Call) (*value.Dict, error) {
	pillar, err := a.chosen(c)
	if err != nil {
		return nil, err
	}

	picked := value.NewDict()
	for _, path := range a.Paths {
		found, ok := a.lookup(pillar, path)
		if !ok {
			found = a.Default
		}
		picked.Set(path, found)
	}
	return picked, nil
}

type rawArgs struct {
	Key value.Value `arg:"key=None" doc:"return only this top-level key, or {} if there is none"`
}

func raw(c *function.Call, a rawArgs) (value.Value, error) {
	pillar, err := inMemory(c)
	if err != nil {
		return nil, err
	}

	if !value.Truth(a.Key) {
		return pillar.Copy(), nil
	}
	if found, ok := pillar.Lookup(a.Key); ok {
		return found, nil
	}
	return value.NewDict(), nil
}

type keysArgs struct {
	Key string `arg:"key" doc:"the path of the dictionary, such as app:users"`
	delimiterArg
}

func keys(c *function.Call, a keysArgs) (value.Value, error) {
	pillar, err := inMemory(c)
	if err != nil {
		return nil, err
	}

	found, _ := a.lookup(pillar, a.Key)
	dict, ok := found.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the pillar has no dictionary at '%s'", a.Key)
	}
	return value.NewList(dict.Keys()...), nil
}

type filterByArgs struct {
	Table *value.Dict `arg:"lookup_dict" doc:"the table, whose keys are globs"`
	Path  string      `arg:"pillar" doc:"the path of the pillar value; of a list, each item is tried in turn"`
	grains.Filter
}

func filterBy(c *function.Call, a filterByArgs) (value.Value, error) {
	pillar, err := inMemory(c)
	if err != nil {
		return nil, err
	}

	subject, ok := value.Traverse(pillar, a.Path, ":")
	if !ok {
		subject = value.NewList()
	}
	return a.Pick(a.Table, subject)
}

type fileExistsArgs struct {
	Path    string               `arg:"path" doc:"the file, relative to a pillar root"`
	Saltenv function.Opt[string] `arg:"saltenv=None" doc:"look only in the roots of this environment"`
}

func fileExists(c *function.Call, a fileExistsArgs) (value.Value, error) {
	if !filepath.IsLocal(a.Path) {
		return value.False, nil
	}

	roots := c.Env.Settings.PillarRoots
	for env, folders := range roots.All() {
		if a.Saltenv.Set && value.Text(env) != a.Saltenv.Value {
			continue
		}
		for _, folder := range value.Texts(folders) {
			if info, err := os.Stat(filepath.Join(folder, a.Path)); err == nil && info.Mode().IsRegular() {
				return value.True, nil
			}
		}
	}
	return value.False, nil
}
