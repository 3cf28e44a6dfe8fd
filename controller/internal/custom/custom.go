// Package custom keeps a site's own code in service on every controller.
//
// A sync is a runner, so it runs on one controller. That one stores what was
// asked, and the others do the same from the same version of the trees: within
// seconds, and before they look up a custom runner.
package custom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/controller/internal/orchestrate"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	syncsKey = "synced"
	kinds    = `clouds modules states grains renderers returners output proxy runners wheel engines thorium queues
pillar utils sdb cache fileserver tops tokens serializers executors roster extensions`
)

// syncs holds the last sync of each kind.
type syncs struct {
	ByKind map[string]lastSync `json:"by_kind"`
}

type lastSync struct {
	JID     string               `json:"jid"`
	Request function.SyncRequest `json:"request"`
	// Trees is the version that it read.
	Trees string `json:"trees,omitempty"`
}

// Code is a controller's extensions. It is safe for concurrent use.
type Code struct {
	*extension.Set
	orchestrator *orchestrate.Orchestrator
	stored       *bus.Bucket[syncs]
	// following is held while this controller catches up.
	following sync.Mutex
}

// New reads and starts nothing.
func New(orchestrator *orchestrate.Orchestrator) *Code {
	set := extension.New(extension.Options{
		Settings: &orchestrator.Settings.Common, Env: orchestrator.LoadingEnv,
		Controller: orchestrator.ForExtensions(),
	})

	return &Code{Set: set, orchestrator: orchestrator, stored: bus.OpenBucket[syncs](orchestrator.Store, bus.Files)}
}

// SyncRunners returns the saltutil runner's sync_all and the other sync functions.
func (c *Code) SyncRunners() []function.Function {
	return saltutil.SyncFunctions(strings.Fields(kinds), c.syncEverywhere,
		function.Default("saltenv", value.Str("base")), function.Without("refresh"))
}

func (c *Code) syncEverywhere(call *function.Call, request function.SyncRequest, _ bool) (function.Synced, error) {
	if len(request.Envs) == 0 {
		request.Envs = []string{"base"}
	}
	version, err := c.orchestrator.Content.VersionID(call.Ctx)
	if err != nil {
		return nil, err
	}

	c.following.Lock()
	defer c.following.Unlock()
	synced, err := c.syncHere(call.Ctx, lastSync{call.Job.ID, request, version})
	if err != nil {
		return nil, err
	}
	c.Reload()

	// The record is what the other controllers follow.
	_, err = c.stored.Change(call.Ctx, syncsKey, func(all *syncs) bool {
		if all.ByKind == nil {
			all.ByKind = map[string]lastSync{}
		}

		for _, kind := range request.Kinds {
			one := request
			one.Kinds = []string{kind}
			all.ByKind[kind] = lastSync{call.Job.ID, one, version}
		}
		return true
	})
	if err != nil {
		err = fmt.Errorf("this controller has synced, but cannot tell the others: %w", err)
	}
	return synced, err
}

// donePath lies beside the code, so that a cache which was wiped is filled again.
func (c *Code) donePath() string { return filepath.Join(c.Settings.CacheDir, "extmods", "synced.json") }

// done returns, by kind, the job of the last sync that this controller has carried out.
func (c *Code) done() map[string]string {
	done := map[string]string{}
	data, err := os.ReadFile(c.donePath())
	if err != nil || json.Unmarshal(data, &done) != nil || done == nil {
		return map[string]string{} // syncing again does no harm
	}
	return done
}

func (c *Code) syncHere(ctx context.Context, asked lastSync) (function.Synced, error) {
	ctx, err := c.orchestrator.Content.PreferVersion(ctx, asked.Trees)
	if err != nil {
		return nil, err
	}

	env, err := c.orchestrator.Env(ctx)
	if err != nil {
		return nil, err
	}

	synced, err := c.Sync(&function.Call{Ctx: ctx, Env: env}, asked.Request)
	if err != nil {
		return nil, err
	}

	done := c.done()
	for _, kind := range asked.Request.Kinds {
		done[kind] = asked.JID
	}

	data, err := json.Marshal(done)
	dirErr := os.MkdirAll(filepath.Dir(c.donePath()), 0o700)
	return synced, errors.Join(err, dirErr, atomicfile.Write(c.donePath(), data, 0o600))
}

// Follow carries out the syncs that ran on other controllers.
func (c *Code) Follow(ctx context.Context) error {
	c.following.Lock()
	defer c.following.Unlock()

	record, err := c.stored.Get(ctx, syncsKey)
	if err != nil || len(record.Value.ByKind) == 0 {
		return err
	}

	done := c.done()
	for _, kind := range slices.Sorted(maps.Keys(record.Value.ByKind)) {
		if last := record.Value.ByKind[kind]; done[kind] != last.JID {
			if _, err := c.syncHere(ctx, last); err != nil {
				return err
			}
		}
	}
	return nil
}

// Runners returns the site's runners.
func (c *Code) Runners() function.Custom { return runners{c.Set.Runners(), c} }

type runners struct {
	function.Custom
	code *Code
}

func (r runners) catchUp(builtIn bool) error {
	if builtIn {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.code.Settings.ExtensionTimeout)
	defer cancel()
	return r.code.Follow(ctx)
}

func (r runners) Claims(name string, builtIn bool) bool {
	// After a failure the name is claimed, so that Find reports why.
	return r.catchUp(builtIn) != nil || r.Custom.Claims(name, builtIn)
}

func (r runners) Find(name string, builtIn bool) (*function.Function, error) {
	if err := r.catchUp(builtIn); err != nil {
		return nil, fmt.Errorf("the last sync cannot be followed: %w", err)
	}
	return r.Custom.Find(name, builtIn)
}
