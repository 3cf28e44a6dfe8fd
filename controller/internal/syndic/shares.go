package syndic

import (
	"maps"
	"slices"
	"sync"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// shares knows the jobs that are being fetched from above. The zero value is ready, and safe for concurrent use.
type shares struct {
	mu     sync.Mutex
	coming map[jobs.ID]*awaitedShare
}

type awaitedShare struct {
	// first are the orders that are relayed with it, and later holds the last for each agent since.
	first []site.Relayed
	later map[string]site.Relayed
}

// await says that the job of a relay is being fetched.
func (s *shares) await(relay site.Relay) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.coming == nil {
		s.coming = map[jobs.ID]*awaitedShare{}
	}
	s.coming[relay.JID] = &awaitedShare{first: relay.Orders, later: map[string]site.Relayed{}}
}

// hold keeps the orders of a relay if its job is being fetched, and reports whether it is.
func (s *shares) hold(relay site.Relay) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	share := s.coming[relay.JID]
	if share == nil {
		return false
	}
	for _, order := range relay.Orders {
		share.later[order.Agent] = order
	}
	return true
}

// current returns the orders with which a job was awaited, or for each agent a cancellation that has come since.
func (s *shares) current(jid jobs.ID) []site.Relayed {
	s.mu.Lock()
	defer s.mu.Unlock()

	share := s.coming[jid]
	orders := slices.Clone(share.first)
	for i, order := range orders {
		if later := share.later[order.Agent]; later.Action == bus.Cancel {
			orders[i] = later
		}
	}
	return orders
}

// end returns the orders that were held for a job.
func (s *shares) end(jid jobs.ID) []site.Relayed {
	s.mu.Lock()
	defer s.mu.Unlock()

	held := slices.Collect(maps.Values(s.coming[jid].later))
	delete(s.coming, jid)
	return held
}

// awaited returns, by agent, the jobs that are being fetched for it.
func (s *shares) awaited() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()

	jids := map[string][]string{}
	for jid, share := range s.coming {
		for _, order := range slices.AppendSeq(slices.Clone(share.first), maps.Values(share.later)) {
			if !slices.Contains(jids[order.Agent], string(jid)) {
				jids[order.Agent] = append(jids[order.Agent], string(jid))
			}
		}
	}
	return jids
}
