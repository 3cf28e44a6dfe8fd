//go:build !windows

package fileops

import "os"

func removeAll(path string) error { return os.RemoveAll(path) }

func renameOver(draft, path string) error { return os.Rename(draft, path) }
