package mount

import (
	"testing"
)

func FuzzEntry(f *testing.F) {
	f.Add(`UUID=1 /mnt/a\040b/ ext4 ro,x-note=\134 0 2`)
	f.Add(`\043a b \`)
	f.Fuzz(func(t *testing.T, line string) {
		e, ok := parseEntry(line)
		if again, _ := parseEntry(e.String()); ok && again != e {
			t.Fatalf("%q is %#v, and once written %#v", line, e, again)
		}
	})
}
