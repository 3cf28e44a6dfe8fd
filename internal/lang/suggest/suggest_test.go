package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"test.ping", "test.echo", "cmd.run", "cmd.run_all"}
	for name, want := range map[string]string{
		"test.pnig": " Did you mean test.ping?", "CMD.run": " Did you mean cmd.run?", "pkg.install": "",
	} {
		if got := Hint(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestSlip(t *testing.T) {
	known := []string{"onlyif", "require", "require_in", "watch", "test", "makedirs", "uid"}
	for name, want := range map[string]string{
		"onlyfi": "onlyif", "only_if": "onlyif", "requires": "require", "require-in": "require_in", "Test": "test",
		"tset": "test", "etst": "test", "makedir": "makedirs", "wotch": "watch", "UID": "uid",
		"match": "", "rest": "", "latest": "", "gid": "", "uis": "", "requisites": "", "": "",
	} {
		if got := Slip(name, known); got != want {
			t.Errorf("%q is taken for %q; want %q", name, got, want)
		}
	}
}
