package pip

import (
	"strings"
	"testing"
)

func FuzzRequirement(f *testing.F) {
	f.Add("Django[extra] >=1!4.2rc1, !=4.2.*, ~=4.2", "4.2.post1.dev2+local")
	f.Add("git+https://example.invalid/a.git#egg=a&b", "1")
	f.Fuzz(func(t *testing.T, text, installed string) {
		r, err := ParseRequirement(text)
		if err != nil {
			return
		}
		if strings.HasPrefix(r.Text, "-") {
			t.Fatalf("pip would take %q for an option", r.Text)
		}
		if !r.Allows(installed) && len(r.clauses) == 0 || !meets(installed, "==", installed) {
			t.Fatalf("%q is refused by %q, or by itself", installed, text)
		}
	})
}
