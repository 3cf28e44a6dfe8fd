package kmod

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// change is what it takes to load or to remove one module. Working it out changes nothing.
type change struct {
	name string
	// command runs modprobe or rmmod. It is nil if the kernel is as wanted.
	command []string
	// edit rewrites the startup file. It is nil if that is as wanted.
	edit func(lines []string) []string
}

func (ch change) isEmpty() bool { return ch.command == nil && ch.edit == nil }

// planLoad works out how to load a module. mod is its name, which parameters may follow.
func planLoad(c *function.Call, mod string, persist bool) (change, error) {
	name, words := nameOf(mod), strings.Fields(mod)
	if err := function.CheckLine("a module with its parameters", strings.TrimSpace(mod)); err != nil {
		return change{}, err
	}
	if err := function.CheckWords("a module's name and each parameter", append(words, name)...); err != nil {
		return change{}, err
	}

	loaded, err := loadedNames(c.Ctx)
	if err != nil {
		return change{}, err
	}
	builtIn, err := builtInNames()
	if err != nil {
		return change{}, err
	}

	needed := change{name: name}
	if !slices.Contains(loaded, name) && !slices.Contains(builtIn, name) {
		needed.command = append([]string{"modprobe"}, words...)
	}
	if !persist {
		return needed, nil
	}
	return needed.withEdit(c, func(lines []string) []string { return withModule(lines, strings.Join(words, " ")) })
}

// planRemove works out how to unload a module.
func planRemove(c *function.Call, mod string, persist, comment bool) (change, error) {
	name := nameOf(mod)
	if err := function.CheckWords("a module's name", firstWord(mod)); err != nil {
		return change{}, err
	}

	loaded, err := loadedNames(c.Ctx)
	if err != nil {
		return change{}, err
	}

	needed := change{name: name}
	if slices.Contains(loaded, name) {
		needed.command = []string{"rmmod", name}
	}
	if !persist {
		return needed, nil
	}
	return needed.withEdit(c, func(lines []string) []string { return withoutModule(lines, name, comment) })
}

// withEdit adds an edit of the startup file, unless it would leave the file as it is.
func (ch change) withEdit(c *function.Call, edit func([]string) []string) (change, error) {
	differs, err := linefile.WouldChange(startupFile(c), edit)
	if differs {
		ch.edit = edit
	}
	return ch, err
}

// apply makes the change, and returns the modules that it affected, even beside an error.
// The kernel comes first, so that a module which cannot be loaded never enters the startup file.
func (ch change) apply(c *function.Call) (changed []string, err error) {
	if ch.command != nil {
		changed, err = runAndCompare(c.Ctx, ch.command)
		if err != nil {
			return nil, err
		}
	}
	if ch.edit == nil {
		return changed, nil
	}

	if _, err := linefile.Change(c.Ctx, c.LockDir(), startupFile(c), ch.edit); err != nil {
		return changed, err
	}
	return sortedSet(append(changed, ch.name)), nil
}
