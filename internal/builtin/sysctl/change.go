package sysctl

import (
	"cmp"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/linefile"
)

// change is what it takes to give a parameter a value, in the kernel and in a file.
type change struct {
	name, text, file           string
	kernelDiffers, fileDiffers bool
}

// planChange compares the kernel and a file with the wanted value. An empty file means the default one.
func planChange(name, text, file string) (change, error) {
	path, err := pathOf(name)
	if err != nil {
		return change{}, err
	}
	if err := function.CheckLine("value", text); err != nil {
		return change{}, err
	}
	needed := change{name: name, text: text, file: cmp.Or(file, defaultFile())}

	// Some parameters can only be written, and others appear once an earlier state has loaded their module.
	current, err := read(path)
	needed.kernelDiffers = err != nil || !sameWords(current, text)

	needed.fileDiffers, err = linefile.WouldChange(needed.file, needed.edit)
	return needed, err
}

func (ch change) isEmpty() bool { return !ch.kernelDiffers && !ch.fileDiffers }

func (ch change) edit(lines []string) []string { return withSetting(lines, ch.name, ch.text) }

// apply makes the change, and reports whether any of it was made.
// The kernel comes first, so that a value which it refuses is never kept.
func (ch change) apply(c *function.Call) (changed bool, err error) {
	if ch.kernelDiffers {
		if err := write(ch.name, ch.text); err != nil {
			return false, err
		}
	}

	edited, err := linefile.Change(c.Ctx, c.LockDir(), ch.file, ch.edit)
	return ch.kernelDiffers || edited, err
}
