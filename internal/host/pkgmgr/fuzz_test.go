package pkgmgr

import (
	"testing"
)

func FuzzOrder(f *testing.F) {
	f.Add("1:2.0~rc1-3+deb12u1", "2.0^git1_p2-r0")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, order := range []Order{DebianOrder, RPMOrder, alpineOrder} {
			if order(a, a) != 0 || order(a, b) != -order(b, a) {
				t.Fatalf("%q and %q compare as %d one way and %d the other", a, b, order(a, b), order(b, a))
			}
		}
	})
}
