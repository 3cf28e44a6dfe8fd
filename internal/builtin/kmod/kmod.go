// Package kmod lists, loads and unloads the Linux kernel's modules.
package kmod

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{Name: "kmod.available", Platforms: function.Linux, ReadOnly: true, OldRun: listAvailable, Doc: "List the modules that the running kernel has, built in or as files."},
	{Name: "kmod.check_available", Params: "mod:str", Platforms: function.Linux, ReadOnly: true, OldRun: checkAvailable, Doc: "Report whether the running kernel has a module."},
	{Name: "kmod.is_loaded", Params: "mod:str", Platforms: function.Linux, ReadOnly: true, OldRun: isLoaded, Doc: "Report whether a module is loaded."},
	{Name: "kmod.load", Params: "mod:str, persist:bool=False", Platforms: function.Linux, OldRun: load, Doc: "Load a module, with persist at each start too, and list those that are new.\n\nParameters may follow the name."},
	{Name: "kmod.lsmod", Platforms: function.Linux, ReadOnly: true, OldRun: lsmod, Doc: "Describe each loaded module."},
	{Name: "kmod.mod_list", Params: "only_persist:bool=False", Platforms: function.Linux, ReadOnly: true, OldRun: modList, Doc: "List the loaded modules, or those that are loaded at each start."},
	{Name: "kmod.remove", Params: "mod:str, persist:bool=False, comment:bool=True", Platforms: function.Linux, OldRun: remove,
		Doc: "Unload a module, and list those that are gone.\n\npersist also takes it from those loaded at each start, by commenting it out unless comment is False."},
}

// canonical returns the name with which a line starts, spelt as the kernel does.
func canonical(line string) string {
	return strings.ReplaceAll(cmp.Or(strings.Fields(line)...), "-", "_")
}

func startupFile(c *function.Call) string {
	if systool.SystemdRuns() || c.Grains().Has("systemd") {
		return "/etc/modules-load.d/salt_managed.conf"
	}
	return "/etc/modules"
}

func table(c *function.Call) (rows [][]string, err error) {
	output, err := systool.Run(c.Ctx, "lsmod")
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] != "Module" {
			rows = append(rows, fields)
		}
	}
	return rows, err
}

func loaded(c *function.Call) (names []string, err error) {
	rows, err := table(c)
	for _, row := range rows {
		names = append(names, row[0])
	}
	slices.Sort(names)
	return names, err
}

func lsmod(c *function.Call) (value.Value, error) {
	rows, err := table(c)
	list := value.NewList()
	for _, row := range rows {
		users := strings.FieldsFunc(cmp.Or(row[3:]...), func(r rune) bool { return r == ',' })
		list.Append(record.Of("module size depcount", record.Text, row...).Set("deps", value.StrList(users)))
	}
	return list, err
}

func isLoaded(c *function.Call) (value.Value, error) {
	names, err := loaded(c)
	return value.Bool(slices.Contains(names, canonical(c.Str("mod")))), err
}

func modList(c *function.Call) (value.Value, error) {
	if !c.Bool("only_persist") {
		names, err := loaded(c)
		return value.StrList(names), err
	}
	lines, err := linefile.Lines(startupFile(c))
	var names []string
	for _, line := range lines {
		if name := cmp.Or(strings.Fields(line)...); name != "" && name[0] != '#' && name[0] != ';' {
			names = append(names, name)
		}
	}
	return value.StrList(distinct(names)), err
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// indexed returns the modules that depmod's indexes list.
func indexed(indexes ...string) (names []string, err error) {
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	for _, index := range indexes {
		lines, failure := linefile.Lines(filepath.Join("/lib/modules", strings.TrimSpace(string(release)), index))
		err = cmp.Or(err, failure)
		for _, line := range lines {
			if path, _, ok := strings.Cut(line, ".ko"); ok {
				names = append(names, canonical(filepath.Base(path)))
			}
		}
	}
	return distinct(names), err
}

func listAvailable(*function.Call) (value.Value, error) {
	names, err := indexed("modules.builtin", "modules.dep")
	return value.StrList(names), err
}

func checkAvailable(c *function.Call) (value.Value, error) {
	names, err := indexed("modules.builtin", "modules.dep")
	return value.Bool(slices.Contains(names, canonical(c.Str("mod")))), err
}

// runTool runs modprobe or rmmod, and returns the modules that came or went.
func runTool(c *function.Call, before []string, args ...string) (changed []string, err error) {
	if _, err := systool.Run(c.Ctx, args...); err != nil {
		return nil, err
	}
	after, err := loaded(c)
	return slices.DeleteFunc(slices.Concat(before, after), func(name string) bool {
		return slices.Contains(before, name) && slices.Contains(after, name)
	}), err
}

// Load loads a module unless it is built in, and returns those that changed.
func Load(c *function.Call, mod string, persist, dry bool) (changed []string, err error) {
	words, name := strings.Fields(mod), canonical(mod)
	if err := function.CheckLine("a module with its parameters", strings.TrimSpace(mod)); err != nil {
		return nil, err
	}
	if err := function.CheckWords("a module's name and each parameter", append([]string{name}, words...)...); err != nil {
		return nil, err
	}
	before, err := loaded(c)
	builtIn, failure := indexed("modules.builtin")
	switch err = cmp.Or(err, failure); {
	case err != nil || slices.Contains(before, name) || slices.Contains(builtIn, name):
	case dry:
		changed = []string{name}
	default:
		changed, err = runTool(c, before, append([]string{"modprobe"}, words...)...)
	}
	if err != nil || !persist {
		return changed, err
	}
	edited, err := linefile.Edit(startupFile(c), dry, func(lines []string) []string {
		if slices.ContainsFunc(lines, func(line string) bool { return canonical(line) == name }) {
			return lines
		}
		wanted := strings.Join(words, " ")
		if at := slices.IndexFunc(lines, func(line string) bool { return strings.Trim(line, "# \t") == wanted }); at >= 0 {
			return slices.Replace(lines, at, at+1, wanted)
		}
		return append(lines, wanted)
	})
	if edited {
		changed = append(changed, name)
	}
	return distinct(changed), err
}

// Remove unloads a module, and returns those that changed.
func Remove(c *function.Call, mod string, persist, comment, dry bool) (changed []string, err error) {
	name := canonical(mod)
	if err := function.CheckWords("a module's name", cmp.Or(strings.Fields(mod)...)); err != nil {
		return nil, err
	}
	before, err := loaded(c)
	switch {
	case err != nil || !slices.Contains(before, name):
	case dry:
		changed = []string{name}
	default:
		changed, err = runTool(c, before, "rmmod", name)
	}
	if err != nil || !persist {
		return changed, err
	}
	edited, err := linefile.Edit(startupFile(c), dry, func(lines []string) (kept []string) {
		for _, line := range lines {
			if canonical(line) != name {
				kept = append(kept, line)
			} else if comment {
				kept = append(kept, "#"+line)
			}
		}
		return kept
	})
	if edited {
		changed = append(changed, name)
	}
	return distinct(changed), err
}

func load(c *function.Call) (value.Value, error) {
	changed, err := Load(c, c.Str("mod"), c.Bool("persist"), false)
	return value.StrList(changed), err
}

func remove(c *function.Call) (value.Value, error) {
	changed, err := Remove(c, c.Str("mod"), c.Bool("persist"), c.Bool("comment"), false)
	return value.StrList(changed), err
}
