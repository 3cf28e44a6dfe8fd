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
	r.recall(listeners)
	for _, n := range listeners {
		r.reach(&n.real)
	}
	for _, ref := range missing {
		n := newNode(value.NewDict().Set("state", value.Str("Listen_Error")).Set("fun", value.Str("Listen_Error")).
			Set("__id__", value.Str("listen_"+ref.pattern)).Set("name", value.Str("listen_"+ref.module)), 0)
		if r.recall([]*node{n}); n.real.phase == untouched {
			name := value.Str(fmt.Sprintf("listen_%s:%s", ref.module, ref.pattern))
			r.finish(&n.real, bareResult(name, fmt.Sprintf("Referenced state %s does not exist", ref), r.enter(&n.real)))
		}
	}
}

func (n *node) asListener() *node {
	low := n.low.Copy().Set("fun", value.Str("mod_watch")).Set("__id__", value.Str("listener_"+text(n.low, "__id__")))
	listener := newNode(low, n.position)
	listener.function, listener.listener = n.function, true
	return listener
}
