package work_test

import (
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/meshtest"
)

// The others look at the leases once a second, and for work twice.
func TestAControllerThatHasJustStartedKeepsItsWork(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := newCounter()
		c.start(m, "a")
		b := c.start(m, "b")
		meshtest.Check(t, b.Work.Start(t.Context(), kind, id))
		m.Pass(meshtest.Takeover)
		c.expect(t, "b counts 1")
	})
}

func TestAControllerThatHasJustRestartedKeepsItsWork(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		c := newCounter()
		c.start(m, "a")
		c.start(m, "b").Stop()
		m.Pass(2 * time.Second)

		b := c.start(m, "b")
		meshtest.Check(t, b.Work.Start(t.Context(), kind, id))
		m.Pass(meshtest.Takeover)
		c.expect(t, "b counts 1")
	})
}
