package version

import (
	"strings"
	"testing"
)

func TestReportNamesTheStampedVersion(t *testing.T) {
	stamp = "1.2.3"
	t.Cleanup(func() { stamp = "" })
	want := "Salt Version:\n    Salt: 3006.0\n\nBrine Version:\n    Brine: 1.2.3\n       Go: go"
	if got := Report(); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want it to start with %q", got, want)
	}
}
