package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
)

// contentsOf maps each path beneath dir to its content, which is empty for a folder.
func contentsOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		contents[path] = mesh.ReadFile(filepath.Join(dir, path))
		return err
	})

	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func TestCheckWritesAndRunsNothing(t *testing.T) {
	t.Parallel()
	brine, dir := mesh.NewAgent(t, "web1"), t.TempDir()
	canary := filepath.Join(dir, "canary")
	write := fmt.Sprintf("{%% do salt['file.touch'](%q) %%}\n", canary)
	for name, text := range map[string]string{
		"minion": fmt.Sprintf("root_dir: %q\nlog_file: log\nfile_client: local\nfile_roots: {base: [%q]}\npillar_roots: {base: [%q]}\n",
			dir, filepath.Join(dir, "salt"), filepath.Join(dir, "pillar")),
		"salt/top.sls":   write + "base: {'*': [a]}\n",
		"salt/a.sls":     write + "a: zoo.fed\n",
		"salt/large":     strings.Repeat("x", 1<<20),
		"pillar/top.sls": write,
	} {
		mesh.WriteFile(t, filepath.Join(dir, name), text)
	}
	before := contentsOf(t, dir)
	brine.Run("check", "-c", dir).Expect(t, 1, "a.sls:2: error: the state function 'zoo.fed' is not available", "4 files: 1 error, 0 warnings")
	var report struct {
		Findings []struct{ Line int }
		Missing  []struct{ Name string }
	}
	out := brine.Run("check", "-c", dir, "--out=json").Stdout
	if err := json.Unmarshal([]byte(out), &report); err != nil || fmt.Sprint(report) != "{[{2}] [{zoo.fed}]}" {
		t.Errorf("%v in %s", err, out)
	}
	if !maps.Equal(before, contentsOf(t, dir)) {
		t.Error("the check changed the folder")
	}
	brine.Run("check", "-c", dir, "--file-root", canary).Expect(t, 64, "is not a folder")

	// A render does leave the trace that the check must not.
	brine.Run("call", "-c", dir, "--id", "web1", "state.show_top")
	if _, err := os.Stat(canary); err != nil {
		t.Error(err)
	}
}

func TestTheDemoAppliesTheExampleSite(t *testing.T) {
	t.Parallel()
	example := contentsOf(t, "../examples/site")
	delete(example, "README.md")
	if !maps.Equal(example, contentsOf(t, "../cmd/brine/internal/command/demosite")) {
		t.Error("cmd/brine/internal/command/demosite differs from examples/site")
	}
	shown := mesh.Result(sandbox.New(t, binary.Path(t)).Run("brine demo"))
	shown.Expect(t, 0, "8 files: 0 errors, 0 warnings", "web-reload: changed", "Succeeded: 4 (changed=4)\n", "Succeeded: 4\n")
}
