package diff

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestAgreesWithDifflib(t *testing.T) {
	recorded, err := os.ReadFile("testdata/difflib.jsonl")
	if err != nil || len(recorded) == 0 {
		t.Fatalf("no recorded diffs: %v", err)
	}

	spread := func(letters string) string { return strings.ReplaceAll(letters, "", "\n")[1:] }
	for line := range strings.Lines(string(recorded)) {
		var test struct{ A, B, Diff string }
		if err := json.Unmarshal([]byte(line), &test); err != nil {
			t.Fatal(err)
		}
		if got := Text(spread(test.A), spread(test.B)); got != test.Diff {
			t.Errorf("%q to %q gave\n%swant\n%s", test.A, test.B, got, test.Diff)
		}
	}
}

func TestMissingNewlineIsMarked(t *testing.T) {
	want := "--- x\n+++ y\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"
	if got := Files("x", "a", "y", "a\n"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
