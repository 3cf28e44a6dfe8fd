//go:build unix

package cluster

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestSaltBesideOneControllerHoldsThemAll(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret(), "log_level: debug", "pidfile: salt.pid",
		"schedule: {mark: {function: test.arg, seconds: 1}}")
	c.start(t)

	// The first by name runs the schedule.
	slices.SortFunc(c, func(a, b member) int { return strings.Compare(nameOf(t, a.Node), nameOf(t, b.Node)) })
	first, last := c[0], c[2]

	// All three would find a process with Salt's command line, since they share this machine.
	salt := last.Spawn("sleep", "300")
	mesh.WriteFile(t, filepath.Join(last.Dir, "salt.pid"), fmt.Sprint(salt.PID()))

	first.AwaitLog("is skipped schedule=mark reason=beside_salt")
	first.Run("status").Expect(t, 0, "salt-master runs from the settings of controller "+nameOf(t, last.Node))
	if strings.Contains(first.Log(), "runs from the same settings") {
		t.Error("the controller without a Salt has found one")
	}
}
