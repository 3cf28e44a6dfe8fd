package chaos

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/skew"
)

const (
	// pace is the length of a run, for each fault in it.
	pace = 1500 * time.Millisecond
	// leastRounds of faults of servers make even the shortest run deal every kind.
	leastRounds = 5
)

// planner draws the faults of a run. The same seed gives the same faults.
type planner struct {
	*rand.Rand
	mesh   *mesh
	length time.Duration
	faults []fault
}

func planFaults(m *mesh, random *rand.Rand, atLeast int) []fault {
	p := &planner{Rand: random, mesh: m, length: time.Duration(atLeast) * pace}
	p.planServers()
	if m.mode == external {
		p.planControllers()
	}
	p.planClocks()
	p.planAgents(atLeast)

	slices.SortStableFunc(p.faults, func(a, b fault) int { return cmp.Compare(a.from, b.from) })
	return p.faults
}

// planServers deals the kinds from a deck. In every fifth round a second server fails too.
func (p *planner) planServers() {
	// The decks take these in turn, and so do the modes, since a short run has only one deck.
	damages := []faultKind{flip, truncate}
	if p.mesh.mode == external {
		slices.Reverse(damages)
	}

	var deck []faultKind
	for at, round := p.between(1, 3), 0; at < p.length || round < leastRounds; round++ {
		if len(deck) == 0 {
			deck = []faultKind{kill, freeze, p.oneOf(isolate, split), fill, damages[0], p.oneOf(split, sever, throttle)}
			slices.Reverse(damages)
			p.Shuffle(4, func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		kind, hold := deck[0], p.between(0.5, 11)
		victim := p.victim(kind, p.mesh.servers)

		// Damage is mended from the other servers, so it comes alone.
		double := round%5 == 1 && !kind.damages()
		if double {
			hold = p.between(4, 16)
		}
		if round < leastRounds {
			p.length = max(p.length, at+hold)
		}

		if double {
			second, later := pick(p.Rand, without(p.mesh.servers, victim)), p.between(0, 2)
			if p.add(p.oneOf(kill, freeze, split), second, at+later, hold-later) {
				p.faults[len(p.faults)-1].breaksQuorum = kind != sever && kind != throttle
			}
		}
		p.add(kind, victim, at, hold)

		// The next fault may come before the cluster has recovered, but mostly it gets some work done.
		deck, at = deck[1:], at+hold+p.between(2, 11)
	}
}

// planControllers is for controllers that hold no store.
func (p *planner) planControllers() {
	for at := p.between(0, 3); at < p.length; at += p.between(2, 12) {
		kind := p.oneOf(kill, freeze, isolate, sever, fill)
		p.add(kind, p.victim(kind, p.mesh.controllers), at, p.between(1, 14))
	}
}

// planClocks sets a controller's clock wrong for about half of the time.
func (p *planner) planClocks() {
	if !clocksCanBeSet {
		return
	}
	for at := p.between(1, 10); at < p.length; at += p.between(30, 40) {
		p.add(jump, p.victim(jump, p.mesh.controllers), at, p.between(8, 25))
	}
}

// planAgents deals each kind once, and then draws more until the run has enough faults.
func (p *planner) planAgents(atLeast int) {
	kinds := []faultKind{kill, freeze, isolate, fill, throttle, clone}
	if clocksCanBeSet {
		kinds = append(kinds, jump)
	}

	for dealt := 0; dealt < len(kinds) || len(p.faults) < atLeast; {
		kind := p.oneOf(kill, freeze, isolate, pick(p.Rand, kinds[3:]))
		if dealt < len(kinds) {
			kind = kinds[dealt]
		}

		hold := p.between(0.2, 12)
		switch {
		case kind == clone || kind == throttle:
			hold += 8 * time.Second // long enough for the copy to take the id, or a large return to be under way
		case p.IntN(10) == 0:
			hold += lostAfter
		}

		if p.add(kind, p.victim(kind, p.mesh.agents), p.between(0, p.length.Seconds()), hold) {
			dealt++
		}
	}
}

// victim picks a process that has what the fault needs.
func (p *planner) victim(kind faultKind, group []*process) *process {
	return pick(p.Rand, slices.DeleteFunc(slices.Clone(group), func(candidate *process) bool {
		return kind == fill && candidate.disk == nil || kind == jump && candidate.clock == nil ||
			kind == clone && candidate.twin == nil
	}))
}

// add plans a fault, unless its victim has one at that time. A wrong clock goes with any other fault.
func (p *planner) add(kind faultKind, victim *process, from, hold time.Duration) bool {
	f := fault{
		kind: kind, victim: victim, peer: pick(p.Rand, without(p.mesh.servers, victim)),
		from: from, end: min(from+hold, p.length+pace), draw: p.Uint64(),
	}
	overlaps := func(other fault) bool { return other.lane() == f.lane() && other.from <= f.end && f.from <= other.end }
	if slices.ContainsFunc(p.faults, overlaps) {
		return false
	}

	p.faults = append(p.faults, f)
	return true
}

func (p *planner) between(from, to float64) time.Duration {
	return time.Duration((from + p.Float64()*(to-from)) * float64(time.Second))
}

func (p *planner) oneOf(kinds ...faultKind) faultKind { return pick(p.Rand, kinds) }

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func without(group []*process, one *process) []*process {
	return slices.DeleteFunc(slices.Clone(group), func(p *process) bool { return p == one })
}

func TestTheShortestRunHasEveryKindOfFault(t *testing.T) {
	group := func() []*process {
		return []*process{{disk: &disk{}}, {clock: &skew.Clock{}}, {twin: &process{}}}
	}
	wanted := [][]faultKind{{kill}, {freeze}, {isolate, split}, {truncate}, {fill}, {throttle}, {clone}}
	if clocksCanBeSet {
		wanted = append(wanted, []faultKind{jump})
	}

	for seed := range uint64(200) {
		m := &mesh{mode: external, servers: group(), controllers: group(), agents: slices.Concat(group(), group(), group())}
		faults := planFaults(m, rand.New(rand.NewPCG(seed, 0)), 1)
		for _, kinds := range wanted {
			if !slices.ContainsFunc(faults, func(f fault) bool { return slices.Contains(kinds, f.kind) }) {
				t.Errorf("seed %d has no fault of the kinds %v", seed, kinds)
			}
		}
	}
}
