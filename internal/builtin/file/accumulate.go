package file

import (
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var accumulateStates = []state.Function{{
	Name: "file.accumulated", Plan: state.With(accumulated),
	Doc: "Gather text for a later file.managed template or file.blockreplace, which require_in or watch_in names.",
}}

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

type accumulatedArgs struct {
	Name     string                      `arg:"name" doc:"the accumulator's name, which is its key in a template's variable accumulator"`
	Filename string                      `arg:"filename" doc:"the file that the text is for"`
	Text     function.Opt[[]value.Value] `arg:"text" doc:"the text, or a list of texts"`
	_        function.IgnoredKeywords
}

func accumulated(c *state.Call, a accumulatedArgs) (state.Plan, error) {
	if !a.Text.Set {
		return refuse("no text was given to accumulate")
	}

	var readers []string
	for _, requisite := range []string{"require_in", "watch_in"} {
		items, _ := value.Sequence(c.Low.At(requisite))
		readers = append(readers, fileReferences(items)...)
	}
	if len(readers) == 0 {
		return refuse("the accumulator %s is orphaned: name the file's state in require_in or watch_in", a.Name)
	}

	state.Shared[accumulators](c).add(expand(&c.Call, a.Filename), a.Name, a.Text.Value, readers)
	return unchanged("Accumulator %s for file %s was charged by text", a.Name, a.Filename)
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
		i = len(a.all)
		a.all = append(a.all, &accumulator{path: path, name: name})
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
		if gathered.path != path {
			continue
		}

		texts := value.Texts(value.NewList(gathered.items...))
		all = append(all, texts...)
		if slices.Contains(gathered.readers, id) {
			own = append(own, texts...)
		}
	}

	if own != nil {
		return own
	}
	return all
}
