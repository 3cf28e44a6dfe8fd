package controller

import (
	"fmt"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/daemon/metrics"
)

// agentTolerance is wide, since a heartbeat may wait on a slow line, and only schedules go by an agent's clock.
const agentTolerance = time.Minute

func (c *controller) newClockWatch() *clock.Watch {
	return &clock.Watch{System: c.system, Servers: c.node.Size, External: c.node.Mode == node.External}
}

// clockNotices names the agent whose clock is furthest off. Nothing else reveals that a lone controller's clock is
// wrong.
func (c *controller) clockNotices() []string {
	skewed := c.fleet.Skewed(clock.Now(), agentTolerance)
	if len(skewed) == 0 {
		return nil
	}

	worst := skewed[0]
	notice := fmt.Sprintf("the clock of agent %s is %s the controllers'", worst.Agent, clock.Describe(worst.Ahead))
	if len(skewed) > 1 {
		notice += fmt.Sprintf(", and those of %d more differ too", len(skewed)-1)
	}
	return []string{notice}
}

func (c *controller) readClocks(s metrics.Scrape) {
	s.Gauge("brine_clock_skew_seconds", "The largest difference between this controller's clock and a server's.",
		c.clocks.Skew().Seconds())
	s.Gauge("brine_agents_clock_skewed", "Agents whose clock is over a minute off.",
		float64(len(c.fleet.Skewed(clock.Now(), agentTolerance))))
}
