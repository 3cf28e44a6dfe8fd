package trees

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestAPushKeepsTheVersionsThatMayBeInUse(t *testing.T) {
	t.Parallel()
	now := time.Now()
	var earlier []Version
	for i := range 100 {
		earlier = append(earlier, Version{ID: strconv.Itoa(i), Superseded: now})
	}
	isPinned := func(v Version) bool { return v.ID == "99" }

	for pushed, want := range map[time.Time]int{now: 1 + maxUnpinned + 1, now.Add(48 * time.Hour): keptVersions + 1} {
		kept := keep(Version{ID: "new", Pushed: pushed}, earlier, map[string]bool{"99": true})
		if len(kept) != want || kept[0].ID != "new" || !slices.ContainsFunc(kept, isPinned) {
			t.Errorf("after %v, these are kept: %v; want %d, with the pinned one", pushed.Sub(now), kept, want)
		}
	}
}
