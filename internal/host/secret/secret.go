// Package secret knows which texts gpg or a secret store gave this process, and
// masks them in what leaves it: state results, live output and logs.
//
// There is one list for the whole process, because a secret outlives the job that
// fetched it: it is in the held pillar, in files that later jobs compare, and in
// what any goroutine logs. Everything here except a Writer is safe for concurrent use.
package secret

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/internal/lang/value"
)

// Mask stands where a secret was.
const Mask = "<redacted>"

// commonplace are the values that a store holds beside its secrets, and that results are full of.
// To mask them would garble those, and hide nothing: /<redacted>/.ssh says what it stands for.
var commonplace = strings.Fields("true false yes no on off none null 0 1 root localhost 127.0.0.1 0.0.0.0")

// Note makes texts known as secrets, to the process and to the context's Collection.
func Note(ctx context.Context, texts ...string) {
	collection, _ := ctx.Value(collectionKey{}).(*Collection)
	for _, text := range texts {
		text = strings.TrimSpace(text)
		isText := func(word string) bool { return strings.EqualFold(word, text) }
		if text == "" || text == Mask || slices.ContainsFunc(commonplace, isText) {
			continue
		}

		known.add(text)
		collection.add(text)
	}
}

// NoteValue notes each text and number in v. Keys are not secret.
func NoteValue(ctx context.Context, v value.Value) {
	Note(ctx, Leaves(v)...)
}

// Leaves returns each text and number in v, without the keys.
func Leaves(v value.Value) []string {
	var texts []string
	walk(v, 0, func(text string) { texts = append(texts, text) })
	return texts
}

func walk(v value.Value, depth int, visit func(string)) {
	if depth > value.MaxDepth {
		return
	}

	switch v := v.(type) {
	case value.Str:
		visit(string(v))
	case value.Bytes:
		visit(string(v))
	case value.Int, *value.BigInt, value.Float:
		visit(value.Text(v))
	case *value.Dict:
		for _, item := range v.All() {
			walk(item, depth+1, visit)
		}
	default:
		items, _ := value.Sequence(v)
		for _, item := range items {
			walk(item, depth+1, visit)
		}
	}
}

type collectionKey struct{}

// A Collection holds the secrets that were noted under one context, such as that of a pillar's compilation.
type Collection struct {
	outer *Collection

	mu    sync.Mutex
	texts map[string]bool
}

// Collect returns a context under which Note also adds to the returned Collection.
func Collect(ctx context.Context) (context.Context, *Collection) {
	collection := &Collection{texts: map[string]bool{}}
	collection.outer, _ = ctx.Value(collectionKey{}).(*Collection)
	return context.WithValue(ctx, collectionKey{}, collection), collection
}

func (c *Collection) add(text string) {
	for ; c != nil; c = c.outer {
		c.mu.Lock()
		c.texts[text] = true
		c.mu.Unlock()
	}
}

// In returns the parts of v that are collected secrets, for whoever gets v to Note.
// It tells nothing that v does not: a template may decrypt more than it passes on.
func (c *Collection) In(v value.Value) []string {
	collected := newIndex()
	c.mu.Lock()
	for text := range c.texts {
		collected.add(text)
	}
	c.mu.Unlock()

	return partsOf(v, collected)
}

// In returns the parts of v that this process knows as secrets.
func In(v value.Value) []string {
	known.mu.RLock()
	defer known.mu.RUnlock()
	return partsOf(v, known.indexesLocked()...)
}

func partsOf(v value.Value, indexes ...*index) []string {
	if len(indexes) == 0 || indexes[0].size == 0 {
		return nil
	}

	parts := map[string]bool{}
	walk(v, 0, func(text string) {
		done := 0
		for _, found := range find(text, indexes) {
			if found.end > done { // else it is a line of the last one
				parts[text[found.start:found.end]] = true
				done = found.end
			}
		}
	})
	return slices.Sorted(maps.Keys(parts))
}
