package argtest

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestAuditFindsWhatIsIgnored(t *testing.T) {
	source, err := Load(".", "./testdata/sample")
	if err != nil {
		t.Fatal(err)
	}

	var found []string
	for _, line := range source.Audit(nil).Unread {
		found = append(found, filepath.Base(line))
	}

	want := []string{
		"sample.go:30:32: 'owner' is never read",
		"sample.go:31:32: 'owner' is never read",
		"sample.go:32:34: '**kwargs' is never read",
	}
	if !slices.Equal(found, want) {
		t.Errorf("found %q", found)
	}
}
