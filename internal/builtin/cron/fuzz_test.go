package cron

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/host/linefile"
)

func FuzzTab(f *testing.F) {
	f.Add("MAILTO=me\n" + managedMark + "\nA = b\n# note " + identifierMark + "id\n*/5 * * * * run\n" + disabledMark + "@daily other\n# end\n")
	f.Add("A=b\r\n" + managedMark + "\r\n* * * * * caf\xe9\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines := splitLines(text)
		want := slices.Clone(lines)
		if !slices.ContainsFunc(lines, isMark) {
			want = append(want, managedMark)
		}
		if got := parse(text).String(); got != linefile.JoinLines(want) {
			t.Fatalf("%q is written back as %q", text, got)
		}
	})
}
