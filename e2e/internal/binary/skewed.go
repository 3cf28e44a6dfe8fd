package binary

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/host/testenv"
)

var builtSkewed = sync.OnceValues(buildSkewed)

// Skewed returns the path of a brine whose wall clock a test can set, as package skew does.
// It skips the test on a system for which testdata has no such clock.
func Skewed(t testing.TB) string {
	t.Helper()
	testenv.Long(t)
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("a process's clock can be skewed only on linux/amd64")
	}

	path, err := builtSkewed()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// buildSkewed lays two more files over package main, so that no other package is compiled anew.
func buildSkewed() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}

	added := map[string]string{}
	for _, name := range []string{"skew.go", "skew_amd64.s"} {
		added[filepath.Join(root, "cmd/brine", name)] = filepath.Join(root, "e2e/internal/binary/testdata", name)
	}
	overlay, err := os.CreateTemp("", "brine-e2e-overlay-")
	if err != nil {
		return "", err
	}
	defer os.Remove(overlay.Name())
	defer overlay.Close()
	if err := json.NewEncoder(overlay).Encode(map[string]any{"Replace": added}); err != nil {
		return "", err
	}

	return compile(root, "skewed", "-overlay", overlay.Name())
}
