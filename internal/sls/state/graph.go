package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Tag returns the key of a state's result.
func Tag(low *value.Dict) string {
	return strings.Join([]string{text(low, "state"), text(low, "__id__"), text(low, "name"), text(low, "fun")}, "_|-")
}

// node is one state of a run.
type node struct {
	low      *value.Dict
	tag      string
	position int
	// function is the dotted name, which for a listener is that of the state it came from.
	function string
	listener bool

	requisites []requisite
	// missing describes the requisites that match no state.
	missing []string

	// real runs the state, and preview only plans it, for a prereq.
	real, preview task
}

func newNode(low *value.Dict, position int) *node {
	n := &node{low: low, tag: Tag(low), position: position, function: text(low, "state") + "." + text(low, "fun")}
	n.real, n.preview = task{node: n}, task{node: n, isPreview: true}
	return n
}

// label names a state in comments.
func (n *node) label() string {
	return strings.TrimPrefix(text(n.low, "__sls__")+"."+text(n.low, "__id__"), ".")
}

// requisite is all of a state's requisites of one kind.
type requisite struct {
	kind    string
	targets []*node
}

// reference is one entry of a requisite: "file: /etc/motd", "sls: web" or a bare id.
type reference struct{ module, pattern string }

// anyModule is the module of a reference that names only an id.
const anyModule = "id"

func (r reference) String() string { return r.module + ": " + r.pattern }

// references reads the entries of a requisite. Of a dictionary, only the first key counts.
func references(v value.Value) []reference {
	var found []reference
	for _, entry := range value.Items(v) {
		pair, ok := entry.(*value.Dict)
		if !ok {
			found = append(found, reference{anyModule, value.Text(entry)})
			continue
		}

		for key, target := range pair.All() {
			if !value.IsNone(target) {
				module, _, _ := strings.Cut(value.Text(key), ".")
				found = append(found, reference{module, value.Text(target)})
			}
			break
		}
	}

	return found
}

// index finds states by a text, or by a glob over those texts.
type index struct {
	nodes  map[string][]*node
	sorted []string
}

func (x *index) add(key string, n *node) {
	if x.nodes == nil {
		x.nodes = map[string][]*node{}
	}
	x.nodes[key] = append(x.nodes[key], n)
}

// find returns the states under a text, and under each that fits it as a glob.
func (x *index) find(pattern string) []*node {
	found := slices.Clone(x.nodes[pattern])
	magic := strings.IndexAny(pattern, "*?[")
	if magic < 0 {
		return found
	}

	// Most runs have no glob, and never sort.
	if x.sorted == nil {
		for key := range x.nodes {
			x.sorted = append(x.sorted, key)
		}
		slices.Sort(x.sorted)
	}

	// Only the keys that begin with the glob's plain start can fit.
	prefix := pattern[:magic]
	first, _ := slices.BinarySearch(x.sorted, prefix)
	for _, key := range x.sorted[first:] {
		if !strings.HasPrefix(key, prefix) {
			break
		}
		if glob.Match(pattern, key) {
			found = append(found, x.nodes[key]...)
		}
	}
	return found
}

// graph is the states of a run, with their requisites resolved.
type graph struct {
	nodes         []*node
	byName, bySLS index
	resolved      map[reference][]*node
}

// linkedKinds are the requisites that make a state wait for others. Their targets run in this order.
var linkedKinds = []string{
	"require", "require_any", "watch", "watch_any", "prereq",
	"onfail", "onfail_any", "onfail_all", "onchanges", "onchanges_any",
}

// newGraph resolves every kind of requisite that is not disabled. Of states
// with the same tag, only the first counts.
func newGraph(lowstate []*value.Dict, disabled []value.Value) *graph {
	g := &graph{resolved: map[reference][]*node{}}
	seen := make(map[string]bool, len(lowstate))
	for _, low := range lowstate {
		n := newNode(low, len(g.nodes))
		if seen[n.tag] {
			continue
		}

		seen[n.tag] = true
		g.nodes = append(g.nodes, n)
		g.byName.add(text(low, "__id__"), n)
		g.byName.add(text(low, "name"), n)
		g.bySLS.add(text(low, "__sls__"), n)
	}

	for _, n := range g.nodes {
		for _, kind := range linkedKinds {
			if n.low.Has(kind) && !value.Contains(disabled, value.Str(kind)) {
				g.link(n, kind)
			}
		}
	}

	// The target of a prereq really runs only after the state that named it.
	for _, n := range g.nodes {
		for _, target := range n.targets("prereq") {
			target.requisites = append(target.requisites, requisite{"prerequired", []*node{n}})
		}
	}
	return g
}

// link resolves one kind of a state's requisites.
func (g *graph) link(n *node, kind string) {
	var targets []*node
	for _, ref := range references(n.low.At(kind)) {
		found := g.find(ref)
		if len(found) == 0 {
			n.missing = append(n.missing, fmt.Sprintf("%s: %s", kind, ref))
		}
		if targets == nil {
			targets = slices.Clip(found) // shared, since many states may require one large SLS
		} else {
			targets = append(targets, found...)
		}
	}

	if len(targets) > 0 {
		n.requisites = append(n.requisites, requisite{kind, targets})
	}
}

// targets returns the states that its requisites of some kinds name.
func (n *node) targets(kinds ...string) []*node {
	var targets []*node
	for _, r := range n.requisites {
		if slices.Contains(kinds, r.kind) {
			targets = append(targets, r.targets...)
		}
	}
	return targets
}

// find returns the states that a reference names, in the order of the run.
func (g *graph) find(ref reference) []*node {
	found, ok := g.resolved[ref]
	if ok {
		return found
	}

	if ref.module == "sls" {
		found = g.bySLS.find(ref.pattern)
	} else {
		found = slices.DeleteFunc(g.byName.find(ref.pattern), func(n *node) bool {
			return ref.module != anyModule && ref.module != text(n.low, "state")
		})
	}

	slices.SortFunc(found, func(a, b *node) int { return a.position - b.position })
	g.resolved[ref] = slices.Compact(found)
	return g.resolved[ref]
}
