// Package inprocess runs daemons inside the test's own process, where a profile or a fuzzer's coverage sees them.
package inprocess

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/brinemesh/brine/controller"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// Controller is one that accepts every agent's key.
type Controller struct {
	// Dir holds the trees that it serves, as salt and pillar.
	Dir     string
	Address string
	// Credentials is the admin's file.
	Credentials string
}

// Start returns once a controller takes jobs. more holds further settings, each key followed by its value.
func Start(t testing.TB, more ...string) Controller {
	t.Helper()
	testenv.Slow(t)

	dir, ready := t.TempDir(), make(chan string, 1)
	settings := map[string]string{
		"root_dir":     dir,
		"data_dir":     filepath.Join(dir, "data"),
		"interface":    "127.0.0.1",
		"ret_port":     "0",
		"auto_accept":  "true",
		"file_roots":   fmt.Sprintf("{base: [%s/salt]}", dir),
		"pillar_roots": fmt.Sprintf("{base: [%s/pillar]}", dir),
	}
	for pair := range slices.Chunk(more, 2) {
		settings[pair[0]] = pair[1]
	}
	Go(t, func(ctx context.Context) error {
		defer close(ready)
		return controller.Run(ctx, controller.Config{
			Dir: dir, Log: io.Discard, Ready: func(address string) { ready <- address }, Settings: settings,
		})
	})
	address, started := <-ready
	if !started {
		t.FailNow()
	}
	return Controller{dir, address, filepath.Join(dir, "data", bus.CredentialsFile)}
}

// Go runs a daemon until the test ends, and fails the test if it does.
func Go(t testing.TB, run func(context.Context) error) {
	ended := make(chan error, 1)
	go func() { ended <- run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}
