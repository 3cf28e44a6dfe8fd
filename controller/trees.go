package controller

import (
	"context"
	"sync"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/node"
	"github.com/brinemesh/brine/controller/internal/versions"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// followSyncsEvery is how soon a controller follows another's sync of custom code.
const followSyncsEvery = 5 * time.Second

func (c *controller) newVersions(own *gitfs.Trees) *versions.Versions {
	options := versions.Options{
		Name: c.node.Name, Lone: c.node.Mode == node.Lone, Secrets: c.node.Secrets, Settings: c.settings,
		Control: c.control, Leases: c.leases, Ledger: c.ledger, Fleet: c.fleet, Log: c.log,
		Own:   trees.Tree{States: own.States, Pillar: own.Pillar},
		Fetch: func(ctx context.Context) { c.fetchEverywhere(ctx, gitfs.Selection{}) },
	}
	if c.node.Mode == node.Clustered {
		options.Expected = c.node.Size
	}

	return versions.New(options)
}

func (c *controller) tidyTrees(ctx context.Context) error {
	c.content.DropStale()
	return c.content.Versions.Tidy(ctx)
}

// recordTrees answers trees.OpRecord.
func (c *controller) recordTrees(ctx context.Context, p *access.Principal, change trees.Change) error {
	data := value.NewDict().Set("user", value.Str(p.RecordedName(change.User))).
		Set("version", value.Str(change.Version)).Set("forced", value.Bool(change.Forced))
	if change.Withdrawn {
		return announce.Store(ctx, c.ledger, "brine/files/withdraw", data)
	}

	data.Set("replaced", value.Str(change.Replaced)).Set("files", value.Int(change.Files))
	return announce.Store(ctx, c.ledger, "brine/files/push", data)
}

// readMine answers trees.OpMineGet, unless the answer would depend on the controller that gives it.
func (c *controller) readMine(ctx context.Context, agent string, query trees.MineQuery) (jobs.Value, error) {
	if err := c.content.Versions.CheckSetting(ctx, "mine_get"); err != nil {
		return nil, err
	}
	return c.content.Mine.Get(ctx, agent, query)
}

// addTreesTo adds the published version, and whatever the controllers disagree on.
func (c *controller) addTreesTo(ctx context.Context, status *admin.Status) {
	// A first fetch may take minutes, and a frozen controller never answers.
	ctx, cancel := context.WithTimeout(ctx, bus.StoreTimeout)
	defer cancel()

	var ofSettings []string
	var comparing sync.WaitGroup
	comparing.Go(func() { ofSettings = c.content.Versions.SettingProblems(ctx) })

	published, err := c.content.Versions.Published(ctx)
	switch {
	case err != nil:
		status.Problems = append(status.Problems, "the trees cannot be read: "+err.Error())
	case published != "":
		status.Published = published
	default:
		status.Problems = append(status.Problems, c.content.Versions.TreeProblems(ctx)...)
	}

	comparing.Wait()
	status.Problems = append(status.Problems, ofSettings...)
}

// syncsEvery is the interval for following syncs. A lone controller only has a wiped cache to fill.
func (c *controller) syncsEvery() time.Duration {
	if c.node.Mode == node.Lone {
		return time.Hour
	}
	return followSyncsEvery
}
