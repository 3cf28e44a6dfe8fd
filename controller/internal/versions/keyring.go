package versions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/process"
)

const gpgTimeout = 10 * time.Second

// keyring lists the GPG secret keys, and runs gpg again only once their files have changed.
type keyring struct {
	mu    sync.Mutex
	stamp string
	ids   []string
}

// secretKeys returns the ids of the keys with which this controller can decrypt, sorted.
func (k *keyring) secretKeys(ctx context.Context, settings *config.Controller, log zerolog.Logger) []string {
	dir := settings.GPGKeydir
	if dir == "" {
		dir = filepath.Join(settings.Dir, "gpgkeys")
	}
	stamp := stampOfKeys(dir)

	k.mu.Lock()
	defer k.mu.Unlock()
	if stamp == k.stamp {
		return k.ids
	}

	program, installed := process.Which("gpg")
	if stamp == "" || !installed {
		return nil
	}
	result, err := process.Run(ctx, process.Command{
		Args:    []string{program, "--homedir", dir, "--batch", "--no-tty", "--with-colons", "--list-secret-keys"},
		Timeout: gpgTimeout,
	})
	if err != nil || result.ExitCode != 0 {
		log.Debug().Err(err).Str("dir", dir).Msg("gpg cannot list the secret keys")
		return nil
	}

	k.stamp, k.ids = stamp, decryptionKeys(string(result.Stdout))
	return k.ids
}

// stampOfKeys returns nothing if the folder has no secret key.
func stampOfKeys(dir string) string {
	var paths []string
	entries, _ := os.ReadDir(filepath.Join(dir, "private-keys-v1.d"))
	for _, entry := range entries {
		paths = append(paths, filepath.Join("private-keys-v1.d", entry.Name()))
	}
	if _, err := os.Stat(filepath.Join(dir, "secring.gpg")); err == nil {
		paths = append(paths, "secring.gpg")
	}
	if len(paths) == 0 {
		return ""
	}

	var stamp []byte
	for _, path := range append(paths, "pubring.kbx", "pubring.gpg") {
		if info, err := os.Stat(filepath.Join(dir, path)); err == nil {
			stamp = fmt.Appendln(stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(stamp)
}

// decryptionKeys reads gpg's listing with colons.
func decryptionKeys(listing string) []string {
	// The fields of a key's line, counted from 0. A serial number of "#" marks a key whose secret part is missing.
	const kind, id, uses, serial = 0, 4, 11, 14

	var ids []string
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, ":")
		if len(fields) <= serial || fields[kind] != "sec" && fields[kind] != "ssb" {
			continue
		}
		if strings.Contains(fields[uses], "e") && fields[serial] != "#" {
			ids = append(ids, fields[id])
		}
	}
	slices.Sort(ids)
	return ids
}
