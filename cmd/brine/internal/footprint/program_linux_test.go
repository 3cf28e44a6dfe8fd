package footprint

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileCanRestoreAreLetGo(t *testing.T) {
	mapping := func(start int, permissions, file string, anonymous, swap int) string {
		return fmt.Sprintf("%x-%x %s 00000000 fe:00 7    %s\nRss: 8 kB\nAnonymous: %d kB\nSwap: %d kB\n", start, start+0x1000, permissions, file, anonymous, swap)
	}
	const self = "/opt/my tools/brine"
	smaps := mapping(0x1000, "r-xp", self, 0, 0) + mapping(0x2000, "r--p", self, 4, 0) + mapping(0x3000, "r--p", self, 0, 4) +
		mapping(0x4000, "rw-p", self, 0, 0) + mapping(0x5000, "r--p", "/lib/other", 0, 0) + mapping(0x6000, "r--p", "", 0, 0) + mapping(0x7000, "r--p", self, 0, 0)
	if got, want := unchangedRanges(smaps, self), []addressRange{{0x1000, 0x2000}, {0x7000, 0x8000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
