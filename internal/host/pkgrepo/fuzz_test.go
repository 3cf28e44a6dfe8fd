package pkgrepo

import (
	"strings"
	"testing"
)

func FuzzSources(f *testing.F) {
	f.Add("# deb [arch=amd64 signed-by=/k.gpg] https://example.invalid/d stable main contrib #note")
	f.Add("Types: deb deb-src\nURIs: https://example.invalid/d\nSuites: a\n b\nComponents: main\n" +
		"Enabled: no\n\n# note\n")
	f.Add("deb [] [a:b] stable")
	f.Add("deb a:b \f #")

	f.Fuzz(func(t *testing.T, text string) {
		if s, ok := parseSource(text); ok {
			if again, ok := parseSource(s.String()); !ok || again.uri != s.uri || again.disabled != s.disabled {
				t.Fatalf("%q is written as %q, which is another source", text, s)
			}
		}

		lines := strings.Split(text, "\n")
		if before := stanzaSources(lines); len(before) > 0 {
			if after := stanzaSources(before[0].replaceIn(lines, nil)); len(after) >= len(before) {
				t.Fatalf("%d sources are left of the %d in %q, after one was removed", len(after), len(before), text)
			}
		}
	})
}
