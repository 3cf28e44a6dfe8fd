// Package yaml reads and writes YAML as Salt does.
//
// # Reading
//
// [Load] follows YAML 1.1, except that a leading zero does not make a number octal, dates stay text, and a repeated
// key is an error. [LoadStandard] makes none of those exceptions. The library only parses text into nodes (parse.go):
// this package builds the values (load.go) and decides the type of each scalar (scalar.go).
//
// [Holes] checks that the values which a template printed did not change a document's structure.
//
// # Writing
//
// [Dump] follows PyYAML's safe_dump. It chooses how each value is spelt (dump.go), and then lays out collections
// (emit.go) and scalars (quote.go).
//
// # Traps
//
//   - In YAML 1.1, yes, no, on and off are truth values, even as keys; 22:22 is a number in base 60; 1e3 is text.
//   - An alias shares the value of its anchor, so a change to one shows in both.
//   - Documents hold secrets, so an error must never quote a value.
package yaml

import (
	"fmt"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/brinemesh/brine/internal/lang/value"
)

// maxNodes is how many nodes a document may have once its aliases are expanded.
const maxNodes = 5_000_000

// Error is a fault in a document. It may name a key, but never quotes a value.
type Error struct {
	// Line and Column count from 1.
	Line, Column int
	Problem      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func errorAt(node *yamlv3.Node, format string, args ...any) error {
	return &Error{node.Line, node.Column, fmt.Sprintf(format, args...)}
}

// Load reads one document. An empty one is None. Every error is an *Error.
func Load(text string) (value.Value, error) {
	// A single word needs no parser, which is slow to set up. Every start reads a hundred such defaults.
	if text != "" && strings.Trim(text, wordCharacters) == "" {
		return scalar(&yamlv3.Node{Kind: yamlv3.ScalarNode, Value: text, Line: 1, Column: 1})
	}

	v, _, err := load(text, builder{})
	return v, err
}

// LoadOrdered is Load as Salt's YAML renderer does it: each map is an ordered dict.
func LoadOrdered(text string) (value.Value, error) {
	v, _, err := load(text, builder{ordered: true})
	return v, err
}

// LoadStandard is Load for another program's YAML: a leading zero makes a number
// octal, a date is a value.Timestamp, and the last of a repeated key counts.
func LoadStandard(text string) (value.Value, error) {
	v, _, err := load(text, builder{standard: true})
	return v, err
}

// wordCharacters are those that have no meaning in YAML's syntax.
const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// LoadWithLines is Load, and also returns the line of each top-level key, by
// the key's text. A merged key has the line on which it was written.
func LoadWithLines(text string) (value.Value, map[string]int, error) {
	v, root, err := load(text, builder{})
	lines := map[string]int{}
	if err == nil && root != nil {
		noteLines(root, lines, map[*yamlv3.Node]bool{})
	}
	return v, lines, err
}

// noteLines adds the keys of a mapping to lines. A key that is there already keeps its line.
func noteLines(node *yamlv3.Node, lines map[string]int, seen map[*yamlv3.Node]bool) {
	node = followAlias(node)
	if node.Kind != yamlv3.MappingNode || seen[node] {
		return
	}
	seen[node] = true

	var merged []*yamlv3.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if isMergeKey(pair[0]) {
			merged = append(merged, mergeSources(pair[1])...)
			continue
		}

		key, err := scalar(followAlias(pair[0]))
		if err == nil && lines[value.Text(key)] == 0 {
			lines[value.Text(key)] = pair[0].Line
		}
	}

	// Merged keys come last, because the mapping's own override them.
	for _, source := range merged {
		noteLines(source, lines, seen)
	}
}

func load(text string, b builder) (value.Value, *yamlv3.Node, error) {
	root, err := parse(text)
	if err != nil || root == nil {
		return value.None, nil, err
	}

	b.anchors = map[string]*anchored{}
	v, err := b.build(root, 0)
	if err != nil {
		return value.None, nil, err
	}
	return v, root, nil
}

// builder turns nodes into values, in the order they were written.
type builder struct {
	// ordered and standard are set for LoadOrdered and LoadStandard.
	ordered, standard bool

	anchors map[string]*anchored
	nodes   int // how many so far, with aliases expanded
	deepest int // the greatest depth so far
}

// anchored is what an alias stands for, and what it counts towards the limits.
type anchored struct {
	value         value.Value // nil while it is being built
	line          int
	nodes, height int
}

// build returns the value of any node. An alias costs nothing to build, but counts as all that it stands for:
// whoever walks the value later pays for that.
func (b *builder) build(node *yamlv3.Node, depth int) (value.Value, error) {
	if node.Kind == yamlv3.AliasNode {
		anchor := b.anchors[node.Value]
		if anchor == nil || anchor.value == nil {
			return nil, errorAt(node, "an alias refers to the value that contains it")
		}
		return anchor.value, b.count(node, anchor.nodes, depth+anchor.height)
	}
	if node.Anchor == "" {
		return b.construct(node, depth)
	}

	if first := b.anchors[node.Anchor]; first != nil {
		return nil, errorAt(node, "found a duplicate anchor; the first is on line %d", first.line)
	}

	anchor := &anchored{line: node.Line}
	b.anchors[node.Anchor] = anchor

	// Measure the node on its own, for its aliases to count.
	nodesBefore, deepestBefore := b.nodes, b.deepest
	b.deepest = depth
	v, err := b.construct(node, depth)
	anchor.value = v
	anchor.nodes = b.nodes - nodesBefore
	anchor.height = b.deepest - depth
	b.deepest = max(b.deepest, deepestBefore)

	return v, err
}

func tooDeep() string {
	return fmt.Sprintf("the document nests more than %d levels deep", value.MaxDepth)
}

// count adds to the document's size, and fails once that passes a limit.
func (b *builder) count(node *yamlv3.Node, nodes, depth int) error {
	b.nodes += nodes
	b.deepest = max(b.deepest, depth)

	switch {
	case depth > value.MaxDepth:
		return errorAt(node, "%s", tooDeep())
	case b.nodes > maxNodes:
		return errorAt(node, "the document has more than %d nodes once aliases are expanded", maxNodes)
	}
	return nil
}

// construct builds a node that is not an alias.
func (b *builder) construct(node *yamlv3.Node, depth int) (value.Value, error) {
	if err := b.count(node, 1, depth); err != nil {
		return nil, err
	}

	switch node.Kind {
	case yamlv3.SequenceNode:
		return b.sequence(node, depth)
	case yamlv3.MappingNode:
		return b.mapping(node, depth)
	}

	if b.standard {
		return standardScalar(node)
	}
	return scalar(node)
}

func (b *builder) sequence(node *yamlv3.Node, depth int) (value.Value, error) {
	ofPairs := node.Tag == "!!omap" || node.Tag == "!!pairs"
	if node.Tag != "!!seq" && !ofPairs {
		return nil, badTag(node)
	}

	items := make([]value.Value, len(node.Content))
	for i, child := range node.Content {
		item, err := b.build(child, depth+1)
		if err != nil {
			return nil, err
		}

		// PyYAML reads these two tags as a list of (key, value) tuples.
		if ofPairs {
			pair, _ := item.(*value.Dict)
			if pair.Len() != 1 {
				return nil, errorAt(child, "each item of %s must be a mapping with one key", node.Tag)
			}
			for k, v := range pair.All() {
				item = value.Tuple{k, v}
			}
		}
		items[i] = item
	}

	return value.NewList(items...), nil
}

func (b *builder) mapping(node *yamlv3.Node, depth int) (value.Value, error) {
	if node.Tag != "!!map" && node.Tag != "!!omap" && node.Tag != "!!set" {
		return nil, badTag(node)
	}

	own, inherited := b.newDict(), b.newDict()
	for pair := range slices.Chunk(node.Content, 2) {
		var err error
		if isMergeKey(pair[0]) {
			err = b.inherit(inherited, pair[1], depth)
		} else {
			err = b.entry(own, pair[0], pair[1], depth)
		}
		if err != nil {
			return nil, err
		}
	}

	if inherited.Len() > 0 {
		for key := range own.All() {
			if !b.standard { // Salt moves a key that is overridden to where that happens
				inherited.Delete(key)
			}
		}
		own = inherited.Update(own)
	}

	if node.Tag != "!!set" {
		return own, nil
	}

	set := &value.Set{}
	for key := range own.All() {
		_ = set.Add(key) // a dict's keys are hashable
	}
	return set, nil
}

func (b *builder) newDict() *value.Dict {
	if b.ordered {
		return value.NewOrderedDict()
	}
	return value.NewDict()
}

// entry adds one key and its value to dict.
func (b *builder) entry(dict *value.Dict, keyNode, valueNode *yamlv3.Node, depth int) error {
	key, err := b.build(keyNode, depth+1)
	if err != nil {
		return err
	}
	if _, repeated := dict.Lookup(key); repeated && !b.standard {
		return errorAt(keyNode, "found conflicting ID %s: the key is already in this mapping", value.Repr(key))
	}

	item, err := b.build(valueNode, depth+1)
	if err != nil {
		return err
	}
	if dict.Put(key, item) != nil {
		return errorAt(keyNode, "a %s cannot be a key; quote text that starts with { or [", key.TypeName())
	}
	return nil
}

// inherit adds what a merge key names. In a list, earlier mappings win.
func (b *builder) inherit(inherited *value.Dict, node *yamlv3.Node, depth int) error {
	merged, err := b.build(node, depth+1)
	if err != nil {
		return err
	}

	sources, isList := value.Sequence(merged)
	if !isList {
		sources = []value.Value{merged}
	}

	for _, source := range slices.Backward(sources) {
		dict, ok := source.(*value.Dict)
		if !ok {
			return errorAt(node, "<< merges a mapping or a list of mappings, but found %s", source.TypeName())
		}
		inherited.Update(dict)
	}
	return nil
}

func isMergeKey(node *yamlv3.Node) bool { return followAlias(node).Tag == "!!merge" }

// mergeSources returns the mappings that the value of a merge key names.
func mergeSources(node *yamlv3.Node) []*yamlv3.Node {
	node = followAlias(node)
	if node.Kind == yamlv3.SequenceNode {
		return node.Content
	}
	return []*yamlv3.Node{node}
}

// followAlias returns the node that an alias stands for, and any other node itself.
func followAlias(node *yamlv3.Node) *yamlv3.Node {
	if node.Kind == yamlv3.AliasNode {
		return node.Alias
	}
	return node
}

// badTag leaves the tag unnamed: it is often a password that starts with "!".
func badTag(node *yamlv3.Node) error {
	return errorAt(node, "found a tag that is unknown or does not fit its value; quote text that starts with !")
}
