package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/internal/admin"
)

// treesEvery is how soon `brine status` notices that controllers serve different trees.
const treesEvery = 5 * time.Second

// noteTrees reads the trees only where there is another controller to differ from.
func (c *controller) noteTrees(ctx context.Context) error {
	c.content.DropStale()
	if len(c.leases.Members()) < 2 {
		return nil
	}
	id, _, err := c.content.Serving(ctx)
	if err == nil {
		c.servedTrees.Store(&id)
	}
	return err
}

func (c *controller) trees() string {
	if id := c.servedTrees.Load(); id != nil {
		return *id
	}
	return ""
}

func (c *controller) addTreesTo(ctx context.Context, status *admin.Status) {
	if len(c.settings.Gitfs)+len(c.settings.GitPillars) > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, bus.StoreTimeout) // a first fetch may take minutes
		defer cancel()
	}
	id, published, err := c.content.Serving(ctx)
	if err != nil {
		status.Problems = append(status.Problems, "the trees cannot be read: "+err.Error())
	}
	if published {
		status.Published = id
		return
	}
	var served []string
	distinct := map[string]bool{}
	for _, member := range status.Controllers {
		if member.Alive && member.Trees != "" {
			served, distinct[member.Trees] = append(served, member.Name+" has "+member.Trees), true
		}
	}
	if len(distinct) > 1 {
		status.Problems = append(status.Problems, fmt.Sprintf("the controllers serve different trees (%s): run `brine files push`", strings.Join(served, ", ")))
	}
}

// syncsEvery is how soon a controller follows another's sync. A lone one only has a wiped cache to fill.
func (c *controller) syncsEvery() time.Duration {
	if c.node.Mode == node.Lone {
		return time.Hour
	}
	return treesEvery
}
