package fileserver

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/host/atomicfile"
)

// keepUnused is how long after it was fetched content may stay in a Client's
// folder once no file has it. Jobs on an older version may still want it.
const keepUnused = 24 * time.Hour

// Store writes a private file in a cache, whole or not at all, and makes its
// folders. It does not wait for the disk, so readers must check what they find.
func Store(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteUnsynced(path, content, 0o600)
}

// prune removes old content that a manifest does not name. What it cannot
// remove costs only space, and is tried again with the next version.
func (c *Client) prune(current *Manifest) {
	if c.dir == "" {
		return
	}

	used := map[string]bool{}
	for _, env := range current.Envs {
		for _, file := range env.Files {
			used[file.Hash] = true
		}
	}

	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if used[entry.Name()] {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}
