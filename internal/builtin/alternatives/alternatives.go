package alternatives

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "alternatives.display", Run: failIfInvalid(display), ReadOnly: true, Outputter: "txt",
		Doc: "Return the tool's description of a group of alternatives.",
	},
	{
		Name: "alternatives.show_link", Run: falseIfInvalid(showLink), ReadOnly: true,
		Doc: "Return the path of a group's link, or False.",
	},
	{
		Name: "alternatives.show_current", Run: falseIfInvalid(showCurrent), ReadOnly: true,
		Doc: "Return the alternative that is in use, or False.",
	},
	{
		Name: "alternatives.check_exists", Run: falseIfInvalid(checkExists), ReadOnly: true,
		Doc: "Report whether a path is one of a group's alternatives.",
	},
	{
		Name: "alternatives.check_installed", Run: falseIfInvalid(checkInstalled), ReadOnly: true,
		Doc: "Report whether a path is the alternative in use.",
	},
	{
		Name: "alternatives.install", Run: failIfInvalid(install), Outputter: "txt",
		Doc: "Add an alternative to a group, and return what the tool printed.",
	},
	{
		Name: "alternatives.remove", Run: failIfInvalid(remove), Outputter: "txt",
		Doc: "Take an alternative out of a group.",
	},
	{Name: "alternatives.set", Run: failIfInvalid(set), Doc: "Choose an alternative by hand."},
	{Name: "alternatives.auto", Run: failIfInvalid(auto), Doc: "Let the priorities choose the alternative again."},
}

// checker is a struct of arguments that can tell whether it is valid.
type checker interface{ check() error }

// failIfInvalid returns a handler that fails for invalid arguments.
func failIfInvalid[A checker](run func(context.Context, A) (value.Value, error)) function.Handler {
	return function.With(func(c *function.Call, args A) (value.Value, error) {
		if err := args.check(); err != nil {
			return nil, err
		}
		return run(c.Ctx, args)
	})
}

// falseIfInvalid returns a handler that answers False for invalid arguments, since templates ask with empty defaults.
func falseIfInvalid[A checker](run func(context.Context, A) (value.Value, error)) function.Handler {
	return function.With(func(c *function.Call, args A) (value.Value, error) {
		isValid := args.check() == nil
		if !isValid {
			return value.False, nil
		}
		return run(c.Ctx, args)
	})
}

type groupArgs struct {
	Group group `arg:"name" doc:"the group of alternatives, such as editor"`
}

func (a groupArgs) check() error {
	if strings.Contains(string(a.Group), "/") {
		return function.BadArgument("argument 'name' must not have a slash")
	}
	return function.CheckWords("argument 'name'", string(a.Group))
}

type pathArgs struct {
	groupArgs
	Path string `arg:"path" doc:"the absolute path of the alternative"`
}

func (a pathArgs) check() error { return cmp.Or(checkPath("path", a.Path), a.groupArgs.check()) }

type installArgs struct {
	groupArgs
	Link     string `arg:"link" doc:"the absolute path of the link that leads to the group's choice"`
	Path     string `arg:"path" doc:"the absolute path of the alternative"`
	Priority int    `arg:"priority" doc:"its rank; in auto mode the highest is chosen"`
}

func (a installArgs) check() error {
	return cmp.Or(checkPath("link", a.Link), checkPath("path", a.Path), a.groupArgs.check())
}

func checkPath(argument, path string) error {
	if !filepath.IsAbs(path) || strings.ContainsAny(path, "\r\n") {
		return function.BadArgument("argument '%s' must be an absolute path", argument)
	}
	return nil
}

func textOrFalse(text string) value.Value {
	if text == "" {
		return value.False
	}
	return value.Str(text)
}

func display(ctx context.Context, a groupArgs) (value.Value, error) {
	if !a.Group.exists() { // templates ask, and must not fail
		return value.Str("no alternatives for " + a.Group), nil
	}
	return runTool(ctx, "--display", string(a.Group))
}

func showLink(_ context.Context, a groupArgs) (value.Value, error) {
	_, link := a.Group.record()
	return textOrFalse(link), nil
}

func showCurrent(_ context.Context, a groupArgs) (value.Value, error) {
	return textOrFalse(a.Group.current()), nil
}

func checkExists(ctx context.Context, a pathArgs) (value.Value, error) {
	_, found, err := a.Group.priority(ctx, a.Path)
	return value.Bool(found), err
}

func checkInstalled(_ context.Context, a pathArgs) (value.Value, error) {
	return value.Bool(a.Group.current() == a.Path), nil
}

func install(ctx context.Context, a installArgs) (value.Value, error) {
	return runTool(ctx, "--install", a.Link, string(a.Group), a.Path, strconv.Itoa(a.Priority))
}

func remove(ctx context.Context, a pathArgs) (value.Value, error) {
	return runTool(ctx, "--remove", string(a.Group), a.Path)
}

func set(ctx context.Context, a pathArgs) (value.Value, error) {
	return runTool(ctx, "--set", string(a.Group), a.Path)
}

func auto(ctx context.Context, a groupArgs) (value.Value, error) {
	return runTool(ctx, "--auto", string(a.Group))
}
