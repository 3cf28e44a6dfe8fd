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
