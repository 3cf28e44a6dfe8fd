// Package binary builds the brine command once for all the tests in a process.
package binary

import (
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/host/testenv"
)

// prebuiltVariable names a binary to test instead, such as a release or a build with the race detector.
const prebuiltVariable = "BRINE_E2E_BINARY"

var (
	built = sync.OnceValues(build)

	mu sync.Mutex
	// folders hold the binaries that have been built.
	folders []string

	// allLong is set, before any test starts, in a package that has only long tests.
	allLong bool
)

// Path returns the absolute path of a brine binary that every user may run.
// Under -short it skips the test.
func Path(t testing.TB) string {
	t.Helper()
	testenv.Slow(t)
	if allLong {
		testenv.Long(t)
	}

	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// NeedsPlainBuild marks a long test of sizes, which are out of reach under the race detector: that takes
// ten times the memory and time. .ci/run must list the test in plain_scenarios, or it fails there.
func NeedsPlainBuild(t testing.TB) {
	t.Helper()
	testenv.Long(t)
	if HasRaceDetector(t) {
		testenv.Missing(t, "this test needs a binary without the race detector")
	}
}

// HasRaceDetector reports whether the binary under test was built with -race.
func HasRaceDetector(t testing.TB) bool {
	t.Helper()
	info, err := buildinfo.ReadFile(Path(t))
	if err != nil {
		t.Fatal(err)
	}
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Main runs a package's tests, and then removes the binary.
func Main(m *testing.M) {
	defer Remove()
	// These tests mostly wait for processes. The command line is parsed later, and so overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	m.Run()
}

// LongMain is Main for a package in which each test that uses the binary is a long one.
func LongMain(m *testing.M) {
	allLong = true
	Main(m)
}

// Remove deletes the binaries that were built. Call it when all tests have ended.
func Remove() {
	mu.Lock()
	defer mu.Unlock()
	for _, folder := range folders {
		os.RemoveAll(folder)
	}
}

func build() (string, error) {
	if prebuilt := os.Getenv(prebuiltVariable); prebuilt != "" {
		if !filepath.IsAbs(prebuilt) {
			return "", fmt.Errorf("%s must be an absolute path", prebuiltVariable)
		}
		return exec.LookPath(prebuilt)
	}

	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	return compile(root, "current")
}

func moduleRoot() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

// compile builds the source under root into a new folder that has the label in its name.
func compile(root, label string, flags ...string) (string, error) {
	folder, err := os.MkdirTemp("", "brine-e2e-"+label+"-")
	if err != nil {
		return "", err
	}
	mu.Lock()
	folders = append(folders, folder)
	mu.Unlock()

	path := filepath.Join(folder, "brine")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"./cmd/brine"})
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	if testenv.LongWanted() {
		// The long tests need a static binary. The others do without, since most packages would be compiled twice.
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build brine: %w\n%s", err, out)
	}

	if err := os.Chmod(path, 0o755); err != nil {
		return "", err
	}
	return path, os.Chmod(folder, 0o755)
}

// dependOnSources lists each source folder. "go test" sees only what the test
// process itself opens, and would otherwise reuse a result after the code changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
