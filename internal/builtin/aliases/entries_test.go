package aliases

import (
	"slices"
	"testing"
)

func TestAnAliasLeavesALineThatIsNotUnderstood(t *testing.T) {
	got := withTarget([]string{"root: ann,", "  bob", "staff carl,", "  dora"}, "root", "")
	if want := []string{"staff carl,", "  dora"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
