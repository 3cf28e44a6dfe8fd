package binary

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/host/testenv"
)

// firstRelease is the commit of the oldest agents that today's controllers must serve.
const firstRelease = "ca49d89"

var builtFirstRelease = sync.OnceValues(buildFirstRelease)

// FirstRelease returns the path of a binary built from the first release's source, which it takes from git's history.
func FirstRelease(t testing.TB) string {
	t.Helper()
	testenv.Long(t)

	out, err := exec.Command("git", "cat-file", "-e", firstRelease+"^{commit}").CombinedOutput()
	if err != nil {
		const format = "this test needs git, and a clone with the commit %s: %v %s"
		testenv.Missing(t, fmt.Sprintf(format, firstRelease, err, out))
	}

	path, err := builtFirstRelease()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func buildFirstRelease() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	source, err := os.MkdirTemp("", "brine-release-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)

	archive := filepath.Join(source, "source.tar")
	for _, cmd := range []*exec.Cmd{
		exec.Command("git", "-C", root, "archive", "--output", archive, firstRelease),
		exec.Command("tar", "-C", source, "-xf", archive),
	} {
		out, err := cmd.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
	}

	// Without -trimpath, the temporary folder's name would defeat the build cache.
	return compile(source, "first-release", "-trimpath")
}
