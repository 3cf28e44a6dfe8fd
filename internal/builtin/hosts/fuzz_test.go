package hosts

import (
	"testing"
)

func FuzzEntry(f *testing.F) {
	f.Add("127.0.0.1\tlocalhost  self # a # note")
	f.Fuzz(func(t *testing.T, line string) {
		if e := parse(line); e.ip != "" && parse(e.String()).String() != e.String() {
			t.Fatalf("%q is written as %q, which reads as %q", line, e, parse(e.String()))
		}
	})
}
