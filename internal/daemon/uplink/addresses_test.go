package uplink

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
)

func TestOrderOfControllers(t *testing.T) {
	all := []string{"a:1", "b:2", "[::1]:1"}
	for name, test := range map[string]struct {
		settings config.Agent
		sameID   bool
		firsts   int
	}{
		"in order":             {config.Agent{MasterType: "failover"}, false, 1},
		"random":               {config.Agent{RandomMaster: true}, true, 3},
		"random with failback": {config.Agent{RandomMaster: true, MasterFailback: true}, false, 1},
		"distributed, one id":  {config.Agent{MasterType: "distributed", RandomMaster: true}, true, 1},
		"distributed, many":    {config.Agent{MasterType: "distributed"}, false, 3},
	} {
		settings, firsts := test.settings, map[string]bool{}
		settings.Masters, settings.MasterPort = []string{"a", "b:2", "::1"}, 1
		for i := range 200 {
			if !test.sameID {
				settings.ID = "web" + strconv.Itoa(i)
			}
			got, err := configuredAddresses(&settings)
			if err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(all))) {
				t.Fatalf("%s: got %v, %v", name, got, err)
			}
			firsts[got[0]] = true
		}

		if len(firsts) != test.firsts || settings.MasterType != "distributed" && !firsts[all[0]] {
			t.Errorf("%s: the first was one of %v", name, slices.Collect(maps.Keys(firsts)))
		}
	}
}
