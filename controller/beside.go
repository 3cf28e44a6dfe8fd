package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/daemon/beside"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// maxNamedAgents keeps the status short while a whole fleet is being moved.
const maxNamedAgents = 5

// besideSalt reports whether Salt's master runs beside any controller. One is enough, since the others would otherwise
// take over its work.
func (c *controller) besideSalt() bool {
	return c.salt.Active() || slices.ContainsFunc(c.leases.Members(), func(m bus.Member) bool {
		return m.Alive && m.BesideSalt && m.Name != c.node.Name
	})
}

func (c *controller) runEngines(ctx context.Context) {
	beside.WhileFree(ctx, c.besideSalt, func(ctx context.Context) { c.custom.RunEngines(ctx, c.log, c.orchestrator.Env) })
}

// saltNotices names the controllers and agents that hold back their own work because Salt runs beside them.
func (c *controller) saltNotices(agents []string) (notices []string) {
	for _, m := range c.leases.Members() {
		if m.Alive && m.BesideSalt {
			notices = append(notices, "salt-master runs from the settings of controller "+m.Name+": "+
				"the controllers' schedules, reactor and engines are held until Salt stops")
		}
	}

	held := slices.DeleteFunc(slices.Clone(agents), func(id string) bool { return !c.fleet.Presence(id).BesideSalt() })
	if len(held) == 0 {
		return notices
	}

	slices.Sort(held)
	names := strings.Join(held[:min(len(held), maxNamedAgents)], ", ")
	if more := len(held) - maxNamedAgents; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return append(notices, "salt-minion runs from the settings of "+names+": "+beside.Consequence)
}
