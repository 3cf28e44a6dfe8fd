package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

// pace is the length of a run, for each fault in it.
const pace = 1500 * time.Millisecond

type faultKind string

const (
	kill   faultKind = "kill"
	freeze faultKind = "freeze"
	// isolate cuts a process off from all others.
	isolate faultKind = "isolate"
	// split cuts a server off from the other servers. Its clients still reach it.
	split faultKind = "split"
	// sever cuts a process off from one server.
	sever faultKind = "sever"
)

// fault is one injury, from a moment after the start of the run until it is healed.
type fault struct {
	kind      faultKind
	victim    *process
	peer      *process
	from, end time.Duration
	// breaksQuorum marks the second of two faults that take out a server each.
	breaksQuorum bool
}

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
		for at := p.between(0, 3); at < p.length; at += p.between(2, 12) {
			p.add(pick(p.Rand, []faultKind{kill, freeze, isolate, sever}), pick(p.Rand, m.controllers), at, p.between(1, 14))
		}
	}
	for len(p.faults) < atLeast {
		hold := p.between(0.2, 12)
		if p.IntN(10) == 0 {
			hold += lostAfter
		}
		p.add(pick(p.Rand, []faultKind{kill, freeze, isolate}), pick(p.Rand, m.agents), p.between(0, p.length.Seconds()), hold)
	}
	slices.SortStableFunc(p.faults, func(a, b fault) int { return cmp.Compare(a.from, b.from) })
	return p.faults
}

// planServers deals the kinds from a deck, so that a short run has them all.
func (p *planner) planServers() {
	var deck []faultKind
	for at, round := p.between(1, 3), 0; at < p.length || round < 3; round++ {
		if len(deck) == 0 {
			deck = []faultKind{kill, freeze, pick(p.Rand, []faultKind{isolate, split}), pick(p.Rand, []faultKind{kill, split, sever})}
			p.Shuffle(3, func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		order, hold := p.Perm(clusterSize), p.between(0.5, 11)
		if round%5 == 1 {
			hold = p.between(4, 16)
		}
		if round < 3 {
			p.length = max(p.length, at+hold)
		}
		if round%5 == 1 {
			second := p.between(0, 2)
			if p.add(pick(p.Rand, []faultKind{kill, freeze, split}), p.mesh.servers[order[1]], at+second, hold-second) {
				p.faults[len(p.faults)-1].breaksQuorum = deck[0] != sever
			}
		}
		p.add(deck[0], p.mesh.servers[order[0]], at, hold)
		// The next fault may come before the cluster has recovered, but mostly it gets some work done.
		deck, at = deck[1:], at+hold+p.between(2, 11)
	}
}

func (p *planner) between(from, to float64) time.Duration {
	return time.Duration((from + p.Float64()*(to-from)) * float64(time.Second))
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// add plans a fault, unless its victim has one at that time.
func (p *planner) add(kind faultKind, victim *process, from, hold time.Duration) bool {
	peers := slices.DeleteFunc(slices.Clone(p.mesh.servers), func(server *process) bool { return server == victim })
	f := fault{kind: kind, victim: victim, peer: pick(p.Rand, peers), from: from, end: min(from+hold, p.length+pace)}
	if slices.ContainsFunc(p.faults, func(other fault) bool { return other.victim == victim && other.from <= f.end && f.from <= other.end }) {
		return false
	}
	p.faults = append(p.faults, f)
	return true
}

// inflict carries a plan out, and returns when all is healed.
func (m *mesh) inflict(faults []fault) {
	began := time.Now()
	var injuries sync.WaitGroup
	// On a slow machine, one fault may still be healing when its victim's next is due.
	previous := map[*process]chan struct{}{}
	for _, f := range faults {
		turn, healed := previous[f.victim], make(chan struct{})
		previous[f.victim] = healed
		if f.kind == kill {
			m.killed[f.victim.name] = true
		}
		injuries.Go(func() {
			defer close(healed)
			if turn != nil {
				<-turn
			}
			time.Sleep(time.Until(began.Add(f.from)))
			heal := m.injure(f)
			m.note(fmt.Sprintf("%s %s for %.1f s", f.kind, f.victim.name, (f.end - f.from).Seconds()))
			time.Sleep(f.end - f.from)
			heal()
		})
	}
	injuries.Wait()
}

func (m *mesh) injure(f fault) (heal func()) {
	switch f.kind {
	case kill:
		f.victim.stop(syscall.SIGKILL)
		return f.victim.start
	case freeze:
		f.victim.signal(syscall.SIGSTOP)
		return func() { f.victim.signal(syscall.SIGCONT) }
	case isolate:
		return m.net.cut(f.victim.host, hostsOf(m.servers, m.controllers, m.agents)...)
	case split:
		return m.net.cut(f.victim.host, hostsOf(m.servers)...)
	}
	return m.net.cut(f.victim.host, f.peer.host)
}

func countFaults(m *mesh, faults []fault) figures {
	counts := figures{"faults": len(faults), "packets dropped": m.net.dropped()}
	for _, f := range faults {
		role := "agents"
		if slices.Contains(m.controllers, f.victim) {
			role = "controllers"
		} else if slices.Contains(m.servers, f.victim) {
			role = "NATS servers"
		}
		kind := "partition"
		if f.kind == kill || f.kind == freeze {
			kind = string(f.kind)
		}
		counts[fmt.Sprintf("faults of %s: %s", role, kind)]++
		if f.breaksQuorum {
			counts["losses of quorum"]++
		}
	}
	return counts
}
