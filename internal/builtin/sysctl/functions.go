package sysctl

import (
	"errors"
	"io/fs"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "sysctl.assign", Run: function.With(assign),
		Doc: "Set a parameter until the machine restarts.",
	},
	{
		Name: "sysctl.default_config", Run: function.Plain(defaultConfig), ReadOnly: true,
		Doc: "Return the file in which sysctl.persist keeps parameters.",
	},
	{
		Name: "sysctl.get", Run: function.With(get), ReadOnly: true,
		Doc: "Return a parameter's present value.",
	},
	{
		Name: "sysctl.persist", Run: function.With(persist),
		Doc: "Set a parameter now and in a file, and return Updated or Already set.",
	},
	{
		Name: "sysctl.show", Run: function.With(show), ReadOnly: true,
		Doc: "Return every parameter of the kernel.",
	},
}

func defaultConfig(*function.Call) (value.Value, error) { return value.Str(defaultFile()), nil }

type nameArgs struct {
	Name string `arg:"name" doc:"the parameter, such as vm.swappiness"`
}

func get(c *function.Call, args nameArgs) (value.Value, error) {
	path, err := pathOf(args.Name)
	if err != nil {
		return value.None, err
	}

	text, err := read(path)
	if errors.Is(err, fs.ErrNotExist) && !c.Direct {
		return value.Str(""), nil // templates probe for parameters
	}
	return value.Str(text), explain(args.Name, err)
}

type assignArgs struct {
	nameArgs
	Value string `arg:"value" doc:"its new value"`
}

func assign(_ *function.Call, args assignArgs) (value.Value, error) {
	if err := write(args.Name, args.Value); err != nil {
		return value.None, err
	}
	return value.NewDict().Set(args.Name, value.Str(args.Value)), nil
}

type persistArgs struct {
	assignArgs
	Config string `arg:"config=None" doc:"the file, in place of the one that sysctl.default_config returns"`
}

func persist(c *function.Call, args persistArgs) (value.Value, error) {
	needed, err := planChange(args.Name, args.Value, args.Config)
	if err != nil {
		return value.None, err
	}
	if needed.isEmpty() {
		return value.Str("Already set"), nil
	}

	_, err = needed.apply(c)
	return value.Str("Updated"), err
}

type showArgs struct {
	ConfigFile value.Value `arg:"config_file=False" doc:"a file whose parameters to return instead"`
}

func show(c *function.Call, args showArgs) (value.Value, error) {
	if value.Truth(args.ConfigFile) {
		return readFile(value.Text(args.ConfigFile))
	}
	return readAll(c.Ctx)
}
