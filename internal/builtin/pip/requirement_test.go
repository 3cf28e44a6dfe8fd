package pip

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func TestVersionsFollowPEP440(t *testing.T) {
	ascending := strings.Fields("1.0.dev1 1.0a1.dev2 1.0a1 1.0b2 1.0rc1 1.0 1.0.post1.dev1 1.0.post1 1.0.1 1.10 1!0.1")
	for i, a := range ascending {
		for j, b := range ascending {
			if meets(a, "<", b) != (i < j) || meets(a, "==", b) != (i == j) {
				t.Errorf("%s and %s are in the wrong order", a, b)
			}
		}
	}
}

func TestComparisonsFollowPEP440(t *testing.T) {
	for text, want := range map[string]bool{
		"a": true, "a==1.4.0": true, "a[x,y] == 1.*": true, "a!=1.4.*": false, "a~=1.2": true,
		"a~=1.2.0": false, "a (>1, <1.4)": false, "a===1.4": false,
	} {
		if r, err := ParseRequirement(text); err != nil || r.Name != "a" || r.Allows("1.4+local") != want {
			t.Errorf("%s: got %+v, %v; want it to allow 1.4+local: %v", text, r, err, want)
		}
	}
}

func TestRequirementsSplitOnlyBetweenPackages(t *testing.T) {
	const text = "a >= 1,  < 2,b[x,y],git+file:///c#egg=c&subdirectory=d,/opt/e.whl,f @ file:///f"
	all, err := Requirements(value.Str(text))

	var names []string
	for _, r := range all {
		names = append(names, r.Name)
	}
	if err != nil || !slices.Equal(names, []string{"a", "b", "c", "", "f"}) {
		t.Errorf("got %+v, %v", all, err)
	}
}
