package sysctl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

const root = "/proc/sys/"

// swapSeparators turns a name into a path and back. A slash in a name stands for a dot, as in eth0/100.
func swapSeparators(text string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(text) }

// relativePath returns a parameter's path under root. A name whose first separator is a slash is that path already.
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

func write(name, text string) error {
	path, err := pathOf(name)
	if err != nil {
		return err
	}
	return explain(name, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

// explain words the error for a parameter that does not exist.
func explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the kernel has no parameter %s", name)
	}
	return err
}

// readAll returns every parameter that can be read.
func readAll(ctx context.Context) (*value.Dict, error) {
	all := value.NewDict()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		// Reading stat_refresh makes the kernel do work.
		if err != nil || entry.IsDir() || entry.Name() == "stat_refresh" {
			return ctx.Err()
		}

		// Some parameters can only be written.
		if text, err := read(path); err == nil {
			all.Set(swapSeparators(strings.TrimPrefix(path, root)), value.Str(text))
		}
		return ctx.Err()
	})
	return all, err
}
