// Package sysctl reads and sets the Linux kernel's parameters, through /proc/sys.
package sysctl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/value"
)

const root = "/proc/sys/"

var functions = []function.Function{
	{Name: "sysctl.assign", Params: "name:str, value:str", Platforms: function.Linux, OldRun: assign, Doc: "Set a parameter until the machine restarts."},
	{Name: "sysctl.default_config", Platforms: function.Linux, ReadOnly: true, OldRun: defaultConfig, Doc: "Return the file in which sysctl.persist keeps parameters."},
	{Name: "sysctl.get", Params: "name:str", Platforms: function.Linux, ReadOnly: true, OldRun: get, Doc: "Return a parameter's present value."},
	{Name: "sysctl.persist", Params: "name:str, value:str, config:str=None", Platforms: function.Linux, OldRun: persist, Doc: "Set a parameter now and in a file, and return Updated or Already set."},
	{Name: "sysctl.show", Params: "config_file=False", Platforms: function.Linux, ReadOnly: true, OldRun: show, Doc: "Return every parameter of the kernel, or those in a file."},
}

func configFile() string {
	if systool.SystemdRuns() {
		return "/etc/sysctl.d/99-salt.conf"
	}
	return "/etc/sysctl.conf"
}

func defaultConfig(*function.Call) (value.Value, error) { return value.Str(configFile()), nil }

// swapSeparators turns a name into a path and back. A slash in a name stands for a dot, as in eth0/100.
func swapSeparators(text string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(text) }

func relativePath(name string) string {
	if first := strings.IndexAny(name, "./"); first >= 0 && name[first] == '/' {
		return name
	}
	return swapSeparators(name)
}

func pathOf(name string) (string, error) {
	path := relativePath(name)
	if !fs.ValidPath(path) || strings.Contains(name, "=") || function.CheckWords("name", name) != nil {
		return "", fmt.Errorf("%q is not the name of a kernel parameter", name)
	}
	return root + path, nil
}

func read(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimRight(string(text), "\n"), err
}

func explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the kernel has no parameter %s", name)
	}
	return err
}

func write(name, text string) error {
	path, err := pathOf(name)
	if err != nil {
		return err
	}
	return explain(name, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

func get(c *function.Call) (value.Value, error) {
	path, err := pathOf(c.Str("name"))
	if err != nil {
		return value.None, err
	}
	text, err := read(path)
	if errors.Is(err, fs.ErrNotExist) && !c.Direct {
		return value.Str(""), nil // templates probe for parameters
	}
	return value.Str(text), explain(c.Str("name"), err)
}

func assign(c *function.Call) (value.Value, error) {
	return value.NewDict().Set(c.Str("name"), c.Value("value")), write(c.Str("name"), c.Str("value"))
}

func setting(line string) (name, text string, ok bool) {
	name, text, ok = strings.Cut(strings.TrimSpace(line), "=")
	return strings.TrimSpace(name), strings.TrimSpace(text), ok && strings.IndexAny(name, "#;") != 0
}

func show(c *function.Call) (value.Value, error) {
	all := value.NewDict()
	if file := c.Value("config_file"); value.Truth(file) {
		lines, err := linefile.Lines(value.Text(file))
		for _, line := range lines {
			if name, text, ok := setting(line); ok {
				all.Set(name, value.Str(text))
			}
		}
		return all, err
	}
	return all, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		// Reading stat_refresh makes the kernel do work. Some others can only be written.
		if err == nil && !entry.IsDir() && entry.Name() != "stat_refresh" {
			if text, err := read(path); err == nil {
				all.Set(swapSeparators(strings.TrimPrefix(path, root)), value.Str(text))
			}
		}
		return c.Ctx.Err()
	})
}

func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }

// Persist sets a parameter in the kernel and then in a file, so that a value
// which the kernel refuses is never kept. It reports whether either had another.
func Persist(name, text, config string, dry bool) (changed bool, err error) {
	path, err := pathOf(name)
	if err = cmp.Or(err, function.CheckLine("value", text)); err != nil {
		return false, err
	}
	current, unreadable := read(path)
	if changed = unreadable != nil || !sameWords(current, text); changed && !dry {
		if err := write(name, text); err != nil {
			return false, err
		}
	}
	edited, err := linefile.Edit(cmp.Or(config, configFile()), dry, func(lines []string) []string {
		found := false
		for i, line := range lines {
			if other, has, ok := setting(line); ok && relativePath(other) == relativePath(name) {
				if found = true; !sameWords(has, text) {
					lines[i] = name + " = " + text
				}
			}
		}
		if !found {
			lines = append(lines, name+" = "+text)
		}
		return lines
	})
	return changed || edited, err
}

func persist(c *function.Call) (value.Value, error) {
	changed, err := Persist(c.Str("name"), c.Str("value"), c.Str("config"), false)
	if changed {
		return value.Str("Updated"), err
	}
	return value.Str("Already set"), err
}
