package kmod

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/host/systool"
)

func firstWord(line string) string { return cmp.Or(strings.Fields(line)...) }

// nameOf returns the name with which a line starts, spelt as the kernel spells it.
func nameOf(line string) string { return strings.ReplaceAll(firstWord(line), "-", "_") }

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// lsmod returns a row for each loaded module: its name, its size, the number of its users and, if any, their names.
func lsmod(ctx context.Context) ([][]string, error) {
	output, err := systool.Run(ctx, "lsmod")
	if err != nil {
		return nil, err
	}

	var rows [][]string
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] != "Module" {
			rows = append(rows, fields)
		}
	}
	return rows, nil
}

func loadedNames(ctx context.Context) ([]string, error) {
	rows, err := lsmod(ctx)
	if err != nil {
		return nil, err
	}

	var names []string
	for _, row := range rows {
		names = append(names, row[0])
	}
	return sortedSet(names), nil
}

func builtInNames() ([]string, error) { return indexedNames("modules.builtin") }

func availableNames() ([]string, error) { return indexedNames("modules.builtin", "modules.dep") }

// indexedNames returns the modules that some of depmod's indexes list for the running kernel.
func indexedNames(indexes ...string) ([]string, error) {
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		return nil, err
	}
	folder := filepath.Join("/lib/modules", strings.TrimSpace(string(release)))

	var names []string
	for _, index := range indexes {
		lines, err := linefile.Lines(filepath.Join(folder, index))
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if path, _, ok := strings.Cut(line, ".ko"); ok {
				names = append(names, nameOf(filepath.Base(path)))
			}
		}
	}
	return sortedSet(names), nil
}

// runAndCompare runs modprobe or rmmod, and returns the modules that came or went.
func runAndCompare(ctx context.Context, command []string) ([]string, error) {
	before, err := loadedNames(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := systool.Run(ctx, command...); err != nil {
		return nil, err
	}
	after, err := loadedNames(ctx)
	if err != nil {
		return nil, err
	}

	return slices.DeleteFunc(slices.Concat(before, after), func(name string) bool {
		return slices.Contains(before, name) && slices.Contains(after, name)
	}), nil
}
