package trees_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestOnlyAFileMakesATree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, folder := range []string{"prod/pillar/empty", "prod/salt/empty", "prod/salt/web"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "prod/salt/web/init.sls"), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	for root, want := range map[string]bool{
		"prod/salt": true, "__env__/salt": true, "prod/pillar": false, "__env__/pillar": false, "absent": false,
	} {
		roots := value.NewDict().Set("__env__", value.StrList([]string{filepath.Join(dir, root)}))
		if got := trees.AnyFileIn(roots); got != want {
			t.Errorf("%s: got %v, want %v", root, got, want)
		}
	}
}
