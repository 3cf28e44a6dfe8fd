package orchestrate

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

// An orchestration keeps one version of the trees, until a step of its own asks for a newer one.
// This file tells which steps do.

// refreshesPillar is true of a job that is meant to see the pillar as it is now.
func refreshesPillar(order module.Order) bool {
	return order.Place == module.OnAgents &&
		(order.Function == "saltutil.refresh_pillar" || order.Function == "saltutil.pillar_refresh")
}

// fetchesTrees is true of a runner after which the trees are meant to be up to date.
func fetchesTrees(order module.Order) bool {
	fetchers := []string{"fileserver.update", "fileserver.clear_cache", "fileserver.clear_file_list_cache", "git_pillar.update"}
	return order.Place == module.AsRunner && slices.Contains(fetchers, order.Function)
}

func (m *Mesh) followUpdate(ctx context.Context, orders []module.Order, updates func(module.Order) bool) error {
	if !slices.ContainsFunc(orders, updates) {
		return nil
	}
	return m.outdate(ctx)
}

// outdate outlasts an election.
func (m *Mesh) outdate(ctx context.Context) error {
	for {
		err := m.Content.Versions.Outdate(ctx)
		if code := bus.CodeOf(err); code == "" || code == bus.Refused || !bus.Pause(ctx, retryEvery) {
			return err
		}
	}
}

// wroteTrees reports whether a state has changed something under file_roots or pillar_roots on the controller itself.
func (m *Mesh) wroteTrees(low, result *value.Dict) bool {
	if !value.Truth(result.At("changes")) {
		return false
	}

	var path string
	switch value.Text(low.At("state")) {
	case "git":
		path = value.Text(low.At("target"))
	case "file", "archive", "ini":
		path = value.Text(low.At("name"))
	default:
		return false
	}

	for _, roots := range []*value.Dict{m.Settings.FileRoots, m.Settings.PillarRoots} {
		for _, listed := range roots.All() {
			folders, _ := value.Sequence(listed)
			for _, folder := range folders {
				root, _, _ := strings.Cut(value.Text(folder), fileserver.AnyEnv)
				if contains(root, path) || contains(path, root) {
					return true
				}
			}
		}
	}
	return false
}

func contains(folder, path string) bool {
	within, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(within)
}
