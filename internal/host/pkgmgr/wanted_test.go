package pkgmgr

import (
	"strings"
	"testing"
)

func TestMatching(t *testing.T) {
	for _, test := range []struct {
		kind                   Kind
		versions, wanted, want string
		orNewer                bool
	}{
		{Apt, "1.0 1.0-1 2:1.0 1.00", "1.0", "1.0 2:1.0 1.00", false},
		{Apt, "1.0 2:1.0", "2:1.0", "2:1.0", false},
		{Apt, "1.0~rc1 1.0 1:0.1", ">=1.0", "1.0 1:0.1", false},
		{Apt, "1.1 1.10-2 2.1", "1.1*", "1.1 1.10-2", false},
		{Apt, "1.1 2.1", "!=1.*", "2.1", false},
		{Apt, "1 2 3 4", "> 1, <= 4, != 3", "2 4", false},
		{Apt, "1 2 3", "2", "2 3", true},
		{DNF, "1.0-1.el9 1:1.0-2 1.0.1-1", "1.0", "1.0-1.el9 1:1.0-2", false},
		{DNF, "1.0-1 1.0-2", "<1.0-2", "1.0-1", false},
		{Apk, "1.0_rc1-r0 1.0-r1 1.0-r10 1.0_p1-r0 1.0.1-r0", ">1.0-r9", "1.0-r10 1.0_p1-r0 1.0.1-r0", false},
	} {
		m := Matcher{Order: test.kind.Order()}
		got, err := m.Matching(strings.Fields(test.versions), test.wanted, test.orNewer)
		if err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}
