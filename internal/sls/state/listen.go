package state

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// notifyListeners runs OnWatch, once, for each state that listens to one that changed.
func (r *run) notifyListeners() {
	var listeners []*node
	var missing []reference
	find := func(ref reference) []*node {
		found := r.find(ref)
		if len(found) == 0 && !slices.Contains(missing, ref) {
			missing = append(missing, ref)
		}
		return found
	}

	changed := func(n *node) bool { return n.real.phase == started && n.real.changed() }
	notified := map[*node]bool{}
	notify := func(n *node) {
		if !notified[n] {
			notified[n] = true
			listeners = append(listeners, n.asListener())
		}
	}

	for _, n := range r.nodes {
		for _, ref := range references(n.low.At("listen")) {
			if slices.ContainsFunc(find(ref), changed) {
				notify(n)
			}
		}

		for _, ref := range references(n.low.At("listen_in")) {
			if changed(n) {
				for _, target := range find(ref) {
					notify(target)
				}
			}
		}
	}

	r.adoptKnown(listeners)
	for _, n := range listeners {
		r.runWithRequisites(&n.real)
	}

	for _, ref := range missing {
		r.reportMissing(ref)
	}
}

// reportMissing adds a failed result, in Salt's form, for a listen requisite that names no state.
func (r *run) reportMissing(ref reference) {
	low := value.NewDict().
		Set("state", value.Str("Listen_Error")).
		Set("fun", value.Str("Listen_Error")).
		Set("__id__", value.Str("listen_"+ref.pattern)).
		Set("name", value.Str("listen_"+ref.module))
	n := newNode(low, 0)

	r.adoptKnown([]*node{n})
	if n.real.phase != notStarted {
		return
	}

	name := value.Str(fmt.Sprintf("listen_%s:%s", ref.module, ref.pattern))
	comment := fmt.Sprintf("Referenced state %s does not exist", ref)
	r.finish(&n.real, bareResult(name, comment, r.markStarted(&n.real)))
}

// asListener returns the state that runs this one's OnWatch at the end of the run.
func (n *node) asListener() *node {
	low := n.low.Copy().Set("fun", value.Str("mod_watch")).Set("__id__", value.Str("listener_"+text(n.low, "__id__")))
	listener := newNode(low, n.position)
	listener.function, listener.listener = n.function, true
	return listener
}
