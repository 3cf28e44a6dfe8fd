package argtest

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/function/argtest/testdata/sample"
)

func TestAuditFindsWhatIsIgnored(t *testing.T) {
	source, err := Load(".", "./testdata/sample")
	if err != nil {
		t.Fatal(err)
	}

	want := map[string]string{
		"faulty.sibling":   "'owner' is never read",
		"faulty.mentioned": "'mode' is never read",
		"faulty.rest":      "*args is never read",
		"faulty.swallowed": "**kwargs has a note on its use, and is never used",
		"faulty.unnoted":   "**kwargs is used, and has no note on how",
		"faulty.peeked":    "'hidden' is read from **kwargs, and not declared",
	}
	for _, f := range sample.Functions {
		if got := strings.Join(source.Audit("/sample", f), "; "); got != want[f.Name] {
			t.Errorf("%s: found %q; want %q", f.Name, got, want[f.Name])
		}
	}
}
