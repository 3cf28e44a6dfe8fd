// Package alternatives chooses among programs that do the same job, through update-alternatives.
package alternatives

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "alternatives.display", Params: "name:str", Platforms: function.Linux, ReadOnly: true, Outputter: "txt", OldRun: named(display), Doc: "Return the tool's description of a group of alternatives."},
	{Name: "alternatives.show_link", Params: "name:str", Platforms: function.Linux, ReadOnly: true, OldRun: lenient(showLink), Doc: "Return the path of a group's link, or False."},
	{Name: "alternatives.show_current", Params: "name:str", Platforms: function.Linux, ReadOnly: true, OldRun: lenient(showCurrent), Doc: "Return the alternative that is in use, or False."},
	{Name: "alternatives.check_exists", Params: "name:str, path:str", Platforms: function.Linux, ReadOnly: true, OldRun: lenient(checkExists), Doc: "Report whether a path is one of a group's alternatives."},
	{Name: "alternatives.check_installed", Params: "name:str, path:str", Platforms: function.Linux, ReadOnly: true, OldRun: lenient(checkInstalled), Doc: "Report whether a path is the alternative in use."},
	{Name: "alternatives.install", Params: "name:str, link:str, path:str, priority:int", Platforms: function.Linux, Outputter: "txt", OldRun: named(install), Doc: "Add an alternative to a group, and return what the tool printed."},
	{Name: "alternatives.remove", Params: "name:str, path:str", Platforms: function.Linux, Outputter: "txt", OldRun: named(withPath("--remove")), Doc: "Take an alternative out of a group."},
	{Name: "alternatives.set", Params: "name:str, path:str", Platforms: function.Linux, OldRun: named(withPath("--set")), Doc: "Choose an alternative by hand."},
	{Name: "alternatives.auto", Params: "name:str", Platforms: function.Linux, OldRun: named(auto), Doc: "Let the priorities choose the alternative again."},
}

// Group is the name of a group of alternatives.
type Group string

// GroupOf checks the arguments name, and link and path where the call has them.
func GroupOf(c *function.Call) (Group, error) {
	for _, name := range []string{"link", "path"} {
		if c.Declares(name) && (!filepath.IsAbs(c.Str(name)) || strings.ContainsAny(c.Str(name), "\r\n")) {
			return "", function.BadArgument("argument '%s' must be an absolute path", name)
		}
	}
	if strings.Contains(c.Str("name"), "/") {
		return "", function.BadArgument("argument 'name' must not have a slash")
	}
	return Group(c.Str("name")), function.CheckWords("argument 'name'", c.Str("name"))
}

// Current returns the alternative in use, or "".
func (g Group) Current() string {
	path, _ := os.Readlink("/etc/alternatives/" + string(g)) // no link, no choice
	return path
}

// Record returns the group's mode, auto or manual, and its link. Both are empty if it does not exist.
func (g Group) Record() (mode, link string) {
	for _, folder := range []string{"/var/lib/dpkg/alternatives/", "/var/lib/alternatives/", "/var/lib/rpm/alternatives/"} {
		if lines, _ := linefile.Lines(folder + string(g)); len(lines) > 1 { // each system has one of the folders
			return lines[0], lines[1]
		}
	}
	return "", ""
}

// Priority returns the priority of a path, if that is one of the alternatives.
func (g Group) Priority(ctx context.Context, path string) (priority int, found bool, err error) {
	if mode, _ := g.Record(); mode == "" {
		return 0, false, nil
	}
	output, err := run(ctx, "--display", string(g))
	if err != nil {
		return 0, false, err
	}

	// The line is "PATH - priority 10". Red Hat's tool may name a family before the priority.
	for _, line := range linefile.SplitLines(value.Text(output)) {
		if strings.HasPrefix(line, path+" - ") {
			priority, err = strconv.Atoi(line[strings.LastIndexByte(line, ' ')+1:])
			return priority, true, err
		}
	}
	return 0, false, nil
}

func run(ctx context.Context, args ...string) (value.Value, error) {
	tool := "update-alternatives"
	if _, found := process.Which("alternatives"); found {
		tool = "alternatives"
	}
	output, err := systool.Run(ctx, append([]string{tool}, args...)...)
	return value.Str(output), err
}

type handler func(*function.Call, Group) (value.Value, error)

func named(f handler) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		group, err := GroupOf(c)
		if err != nil {
			return nil, err
		}
		return f(c, group)
	}
}

// lenient answers False for what cannot be an alternative, since templates ask with empty defaults.
func lenient(f handler) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if group, invalid := GroupOf(c); invalid == nil {
			return f(c, group)
		}
		return value.False, nil
	}
}

func orFalse(text string) value.Value {
	if text == "" {
		return value.False
	}
	return value.Str(text)
}

func display(c *function.Call, g Group) (value.Value, error) {
	if mode, _ := g.Record(); mode == "" { // templates ask, and must not fail
		return value.Str("no alternatives for " + g), nil
	}
	return run(c.Ctx, "--display", string(g))
}

func showLink(_ *function.Call, g Group) (value.Value, error) {
	_, link := g.Record()
	return orFalse(link), nil
}

func showCurrent(_ *function.Call, g Group) (value.Value, error) { return orFalse(g.Current()), nil }

func checkExists(c *function.Call, g Group) (value.Value, error) {
	_, has, err := g.Priority(c.Ctx, c.Str("path"))
	return value.Bool(has), err
}

func checkInstalled(c *function.Call, g Group) (value.Value, error) {
	return value.Bool(g.Current() == c.Str("path")), nil
}

func install(c *function.Call, g Group) (value.Value, error) {
	return run(c.Ctx, "--install", c.Str("link"), string(g), c.Str("path"), strconv.Itoa(c.Int("priority")))
}

func withPath(action string) handler {
	return func(c *function.Call, g Group) (value.Value, error) {
		return run(c.Ctx, action, string(g), c.Str("path"))
	}
}

func auto(c *function.Call, g Group) (value.Value, error) { return run(c.Ctx, "--auto", string(g)) }
