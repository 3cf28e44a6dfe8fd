package ini

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func FuzzRead(f *testing.F) {
	f.Add("top = 1\n[one]\n# a = 0\na = 1\n  more\n; note\n[two]\nbare\n", "one", "a", "2")
	f.Fuzz(func(t *testing.T, text, section, key, setting string) {
		file := File{separator: "="}
		file.read(strings.Split(text, "\n"))
		var kept []string
		for _, it := range file.items {
			kept = append(kept, it.text)
		}

		if got := strings.Join(kept, "\n"); got != text {
			t.Fatalf("%q is written back as %q", text, got)
		}

		wanted := value.NewDict().Set(section, value.NewDict().Set(key, value.Str(setting)))
		if _, err := file.Update(wanted); err != nil {
			return
		}
		if changes, err := file.Update(wanted); err != nil || changes.Len() > 0 {
			t.Fatalf("the same edit changes the file again: %s, %v", value.Repr(changes), err)
		}
	})
}
