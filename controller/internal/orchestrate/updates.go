package orchestrate

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// An orchestration keeps one version of the trees, until a step of its own asks for a newer one.
// This file tells which steps do.

// refreshesPillar is true of a job that is meant to see the pillar as it is now.
func refreshesPillar(order function.Order) bool {
	return order.Place == function.OnAgents &&
		(order.Function == "saltutil.refresh_pillar" || order.Function == "saltutil.pillar_refresh")
}

// fetchesTrees is true of a runner after which the trees are meant to be up to date.
func fetchesTrees(order function.Order) bool {
	fetchers := []string{
		"fileserver.update", "fileserver.clear_cache", "fileserver.clear_file_list_cache", "git_pillar.update",
	}
	return order.Place == function.AsRunner && slices.Contains(fetchers, order.Function)
}

// followPillar is called before a step's jobs. A script may have written pillar that only a refresh tells of.
func (o *Orchestrator) followPillar(ctx context.Context, orders []function.Order) error {
	if !slices.ContainsFunc(orders, refreshesPillar) {
		return nil
	}
	return throughElection(ctx, o.Content.Versions.FollowPillar)
}

// followFetch is called after a step's jobs.
func (o *Orchestrator) followFetch(ctx context.Context, orders []function.Order) error {
	if !slices.ContainsFunc(orders, fetchesTrees) {
		return nil
	}
	return o.outdate(ctx)
}

func (o *Orchestrator) outdate(ctx context.Context) error {
	return throughElection(ctx, o.Content.Versions.Outdate)
}

func throughElection(ctx context.Context, attempt func(context.Context) error) error {
	for {
		err := attempt(ctx)
		if code := bus.CodeOf(err); code == "" || code == bus.Refused || !retry.Pause(ctx, retryEvery) {
			return err
		}
	}
}

// publishes finds the commands that change what is published.
var publishes = regexp.MustCompile(`\bbrine\b.*\bfiles\s+(push|withdraw)\b`)

// noteTrees is called before a step. If that names a place in the trees, followStep will want to know what they were.
func (r *run) noteTrees(ctx context.Context, tag string, low *value.Dict) {
	r.mu.Lock()
	resumed := r.open[stepKey(tag)] != nil // it may have written by now
	r.mu.Unlock()
	if r.test || resumed || !r.orchestrator.namesTrees(textsOf(low)) {
		return
	}

	if id, err := r.orchestrator.Content.Versions.OnDisk(ctx); err == nil {
		r.treesBefore.Store(tag, id)
	}
}

// followStep is called after a step, which may have pushed the trees or written to them.
// Where it ran does not count: a Salt user reaches the controller's disk through the agent beside it.
func (r *run) followStep(ctx context.Context, tag string, low, result *value.Dict) error {
	noted, _ := r.treesBefore.LoadAndDelete(tag)
	before, _ := noted.(string)
	changes, _ := result.At("changes").(*value.Dict)
	if r.test || changes.Len() == 0 {
		return nil
	}

	texts := textsOf(low)
	if value.Text(low.At("state")) == "salt" && value.Text(low.At("fun")) == "state" {
		texts = append(texts, changedStates(changes)...)
	}

	switch {
	case slices.ContainsFunc(texts, publishes.MatchString):
		return r.orchestrator.outdate(ctx)
	case r.orchestrator.namesTrees(texts):
		return throughElection(ctx, func(ctx context.Context) error {
			return r.orchestrator.Content.Versions.FollowEdit(ctx, before)
		})
	}
	return nil
}

// textsOf returns the arguments of a step that may hold a path or a command.
func textsOf(low *value.Dict) (texts []string) {
	for _, key := range []string{"name", "target", "cwd", "arg", "args", "kwarg"} {
		texts = appendTexts(texts, low.At(key))
	}
	return texts
}

func appendTexts(texts []string, v value.Value) []string {
	switch v := v.(type) {
	case value.Str:
		return append(texts, string(v))
	case *value.Dict:
		for _, item := range v.All() {
			texts = appendTexts(texts, item)
		}
	default:
		items, _ := value.Sequence(v)
		for _, item := range items {
			texts = appendTexts(texts, item)
		}
	}

	return texts
}

// changedStates returns the tags, with the id and the name, of the states that a salt.state step has changed on agents.
func changedStates(changes *value.Dict) (tags []string) {
	byAgent, _ := changes.At("ret").(*value.Dict)
	for _, returned := range byAgent.All() {
		results, _ := returned.(*value.Dict)
		for tag, result := range results.All() {
			if result, _ := result.(*value.Dict); value.Truth(result.At("changes")) {
				tags = append(tags, strings.Split(value.Text(tag), "_|-")...)
			}
		}
	}
	return tags
}

// namesTrees reports whether any text names a place in file_roots or pillar_roots.
func (o *Orchestrator) namesTrees(texts []string) bool {
	folders := slices.Concat(trees.Folders(o.Settings.FileRoots), trees.Folders(o.Settings.PillarRoots))

	return slices.ContainsFunc(folders, func(folder string) bool {
		root, _, _ := strings.Cut(folder, fileserver.AnyEnv)
		return slices.ContainsFunc(texts, func(text string) bool { return namesPlaceIn(text, filepath.Clean(root)) })
	})
}

// namesPlaceIn reports whether a word of a text is the root, a path in it, or the folder that holds it.
func namesPlaceIn(text, root string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n'\"=<>;&|()", r) })
	parent := filepath.Dir(root)

	return slices.ContainsFunc(append(words, text), func(word string) bool {
		within, err := filepath.Rel(root, word)
		return err == nil && filepath.IsLocal(within) ||
			filepath.Clean(word) == parent && parent != filepath.Dir(parent)
	})
}
