package file

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// accumulators holds what a run's file.accumulated states have gathered.
type accumulators struct {
	mu  sync.Mutex
	all []*accumulator
}

type accumulator struct {
	path, name string
	items      []value.Value
	// readers holds the ids or names of the states that it was gathered for.
	readers []string
}

func accumulated(c *state.Call) (state.Plan, error) {
	if !c.Has("text") {
		return refuse("no text was given to accumulate")
	}
	var readers []string
	for _, requisite := range []string{"require_in", "watch_in"} {
		items, _ := value.Sequence(c.Low.At(requisite))
		readers = append(readers, fileReferences(items)...)
	}
	if len(readers) == 0 {
		return refuse("the accumulator %s is orphaned: name the file's state in require_in or watch_in", c.Str("name"))
	}
	state.Shared[accumulators](c).add(Path(&c.Call, "filename"), c.Str("name"), c.List("text"), readers)
	return unchanged("Accumulator %s for file %s was charged by text", c.Str("name"), c.Str("filename"))
}

// fileReferences returns the ids and names in a requisite that may stand for file states.
func fileReferences(requisite []value.Value) []string {
	var references []string
	for _, item := range requisite {
		pair, isPair := item.(*value.Dict)
		if !isPair {
			references = append(references, value.Text(item))
		}
		for _, key := range []string{"file", "id"} {
			if reference, ok := pair.Get(key); ok {
				references = append(references, value.Text(reference))
			}
		}
	}
	return references
}

func (a *accumulators) add(path, name string, items []value.Value, readers []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.all, func(other *accumulator) bool { return other.path == path && other.name == name })
	if i < 0 {
		i, a.all = len(a.all), append(a.all, &accumulator{path: path, name: name})
	}
	found := a.all[i]
	found.readers = append(found.readers, readers...)
	for _, item := range items {
		if !value.Contains(found.items, item) {
			found.items = append(found.items, item)
		}
	}
}

// forTemplate returns a file's items by the name of their accumulator.
func (a *accumulators) forTemplate(path string) *value.Dict {
	a.mu.Lock()
	defer a.mu.Unlock()
	byName := value.NewDict()
	for _, gathered := range a.all {
		if gathered.path == path {
			byName.Set(gathered.name, value.Clone(value.NewList(gathered.items...)))
		}
	}
	return byName
}

// forBlock returns the texts gathered for the state with an id, or if there are none all of the file's.
func (a *accumulators) forBlock(path, id string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var own, all []string
	for _, gathered := range a.all {
		for _, item := range gathered.items {
			if gathered.path != path {
				break
			}
			if all = append(all, value.Text(item)); slices.Contains(gathered.readers, id) {
				own = append(own, value.Text(item))
			}
		}
	}
	if own != nil {
		return own
	}
	return all
}
