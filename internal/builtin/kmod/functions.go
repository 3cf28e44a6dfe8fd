package kmod

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "kmod.available", Run: function.Plain(listAvailable), ReadOnly: true,
		Doc: "List the modules that the running kernel has, built in or as files.",
	},
	{
		Name: "kmod.check_available", Run: function.With(checkAvailable), ReadOnly: true,
		Doc: "Report whether the running kernel has a module.",
	},
	{
		Name: "kmod.is_loaded", Run: function.With(isLoaded), ReadOnly: true,
		Doc: "Report whether a module is loaded.",
	},
	{
		Name: "kmod.load", Run: function.With(load),
		Doc: "Load a module, and list those that are new.",
	},
	{
		Name: "kmod.lsmod", Run: function.Plain(describeLoaded), ReadOnly: true,
		Doc: "Describe each loaded module.",
	},
	{
		Name: "kmod.mod_list", Run: function.With(list), ReadOnly: true,
		Doc: "List the loaded modules.",
	},
	{
		Name: "kmod.remove", Run: function.With(remove),
		Doc: "Unload a module, and list those that are gone.",
	},
}

func listAvailable(*function.Call) (value.Value, error) {
	names, err := availableNames()
	return value.StrList(names), err
}

type modArgs struct {
	Mod string `arg:"mod" doc:"the module's name"`
}

func checkAvailable(_ *function.Call, args modArgs) (value.Value, error) {
	names, err := availableNames()
	return value.Bool(slices.Contains(names, nameOf(args.Mod))), err
}

func isLoaded(c *function.Call, args modArgs) (value.Value, error) {
	names, err := loadedNames(c.Ctx)
	return value.Bool(slices.Contains(names, nameOf(args.Mod))), err
}

func describeLoaded(c *function.Call) (value.Value, error) {
	rows, err := lsmod(c.Ctx)
	if err != nil {
		return value.None, err
	}

	modules := value.NewList()
	for _, row := range rows {
		users := strings.FieldsFunc(cmp.Or(row[3:]...), func(r rune) bool { return r == ',' })
		modules.Append(record.Of("module size depcount", record.Text, row...).Set("deps", value.StrList(users)))
	}
	return modules, nil
}

type listArgs struct {
	OnlyPersist bool `arg:"only_persist=False" doc:"list those that are loaded at each start instead"`
}

func list(c *function.Call, args listArgs) (value.Value, error) {
	if args.OnlyPersist {
		names, err := startupNames(startupFile(c))
		return value.StrList(names), err
	}

	names, err := loadedNames(c.Ctx)
	return value.StrList(names), err
}

type loadArgs struct {
	Mod     string `arg:"mod" doc:"the module's name, which its parameters may follow"`
	Persist bool   `arg:"persist=False" doc:"load it at each start too"`
}

func load(c *function.Call, args loadArgs) (value.Value, error) {
	needed, err := planLoad(c, args.Mod, args.Persist)
	if err != nil {
		return value.None, err
	}

	changed, err := needed.apply(c)
	return value.StrList(changed), err
}

type removeArgs struct {
	modArgs
	Persist bool `arg:"persist=False" doc:"take it from those that are loaded at each start too"`
	Comment bool `arg:"comment=True" doc:"with persist, comment its line out instead of deleting it"`
}

func remove(c *function.Call, args removeArgs) (value.Value, error) {
	needed, err := planRemove(c, args.Mod, args.Persist, args.Comment)
	if err != nil {
		return value.None, err
	}

	changed, err := needed.apply(c)
	return value.StrList(changed), err
}
