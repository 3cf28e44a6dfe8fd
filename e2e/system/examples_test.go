package system

import (
	"strings"
	"testing"
)

// The examples name servers and packages that the sandbox lacks, so they are only planned.
func TestThePagesExamplesCanBePlanned(t *testing.T) {
	m := newAptMachine(t, "debconf-get-selections", "iptables", "update-alternatives")

	for _, page := range []string{"packages", "python-packages", "mounts", "firewall"} {
		for _, example := range blocksOf(t, "docs/"+page+".md") {
			grains := "grains: {}\n"
			if strings.Contains(example.text, "baseurl") {
				grains = "grains: {os_family: RedHat}\n"
			}
			m.write("/etc/brine/minion.d/grains.conf", grains)

			outcomes := m.apply(example.text, "test=True")
			if len(outcomes) == 0 {
				t.Errorf("%s has no states", example.text)
			}
			for _, got := range outcomes {
				if got.Result != "null" {
					t.Errorf("%s\ngot %+v, want a pending change", example.text, got)
				}
			}
		}
	}
}
