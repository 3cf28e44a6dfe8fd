package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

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
	// throttle slows a process's line down, in both directions.
	throttle faultKind = "throttle"
	// flip kills a server, and changes one bit in a file of its store.
	flip faultKind = "flip"
	// truncate kills a server, and cuts a file of its store short.
	truncate faultKind = "truncate"
	// fill leaves a process no space on its disk.
	fill faultKind = "fill"
	// jump sets a process's clock two days ahead or behind, and back again.
	jump faultKind = "jump"
	// clone starts a copy of an agent's disk on another host, and freezes the original.
	clone faultKind = "clone"
)

func (k faultKind) damages() bool { return k == flip || k == truncate }

// fault is one injury, from a moment after the start of the run until it is healed.
type fault struct {
	kind      faultKind
	victim    *process
	peer      *process
	from, end time.Duration
	// draw seeds the details, such as which bit is flipped.
	draw uint64
	// breaksQuorum marks the second of two faults that take out a server each.
	breaksQuorum bool
}

// lane is what has only one fault at a time: a process, or its clock.
type lane struct {
	victim *process
	clock  bool
}

func (f fault) lane() lane { return lane{f.victim, f.kind == jump} }

// inflict carries a plan out, and returns when all is healed.
func (m *mesh) inflict(faults []fault) {
	began := time.Now()
	var injuries sync.WaitGroup
	// On a slow machine, one fault may still be healing when its victim's next is due.
	previous := map[lane]chan struct{}{}
	// Damage has the servers to itself until it is mended.
	var servers sync.RWMutex

	for _, f := range faults {
		turn, healed := previous[f.lane()], make(chan struct{})
		previous[f.lane()] = healed

		injuries.Go(func() {
			defer close(healed)
			if turn != nil {
				<-turn
			}
			time.Sleep(time.Until(began.Add(f.from)))

			if f.kind.damages() {
				servers.Lock()
				defer servers.Unlock()
			} else if f.kind != jump && slices.Contains(m.servers, f.victim) {
				servers.RLock()
				defer servers.RUnlock()
			}

			heal := m.injure(f)
			m.note(fmt.Sprintf("%s %s for %.1f s", f.kind, f.victim.name, (f.end - f.from).Seconds()))
			time.Sleep(f.end - f.from)
			heal()
			m.note(fmt.Sprintf("%s of %s is healed", f.kind, f.victim.name))
		})
	}
	injuries.Wait()
}

// excuse notes what the checks must allow for after a fault.
func (m *mesh) excuse(f fault) {
	if f.kind == kill || f.kind == fill || f.kind == clone {
		m.mayFail[f.victim.name] = true
	}
	if f.kind == clone {
		m.cloned[f.victim.name] = true
	}
}

func (m *mesh) injure(f fault) (heal func()) {
	random := rand.New(rand.NewPCG(f.draw, 0))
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
	case sever:
		return m.net.cut(f.victim.host, f.peer.host)
	case throttle:
		return m.throttle(f.victim)
	case flip, truncate:
		return m.damage(f.victim, f.kind, random)
	case fill:
		return m.fill(f.victim)
	case jump:
		f.victim.clock.Set(pick(random, []time.Duration{48 * time.Hour, -48 * time.Hour}))
		return func() { f.victim.clock.Set(0) }
	case clone:
		return m.clone(f.victim)
	}
	panic("no such fault: " + f.kind)
}

// throttle leaves an agent 64 kbit/s, and a server a tenth of what it may need.
func (m *mesh) throttle(victim *process) (heal func()) {
	if !slices.Contains(m.agents, victim) {
		return m.net.throttle(victim.host, 1024)
	}

	restore := m.net.throttle(victim.host, 64)
	victim.throttled.Store(true)
	return func() {
		victim.throttled.Store(false)
		restore()
	}
}

// fill starts a stock server again once it has space, since that turns its store off for good.
func (m *mesh) fill(victim *process) (heal func()) {
	victim.disk.fill()
	return func() {
		victim.disk.free()
		if m.mode == external && slices.Contains(m.servers, victim) {
			victim.stop(syscall.SIGKILL)
			victim.start()
		}
	}
}

// clone copies the disk of an agent in mid-work, as a snapshot of a virtual machine does. The copy asks for the id
// while the original stalls. To heal, the original goes on beside it for a moment, and then the copy is destroyed.
func (m *mesh) clone(original *process) (heal func()) {
	original.signal(syscall.SIGSTOP)
	if err := original.twin.copyData(original); err != nil {
		m.t.Error(err)
	}
	original.twin.start()

	return func() {
		original.signal(syscall.SIGCONT)
		time.Sleep(3 * time.Second)
		original.twin.stop(syscall.SIGKILL)
	}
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

		kind := string(f.kind)
		if f.kind == isolate || f.kind == split || f.kind == sever {
			kind = "partition"
		}
		counts[fmt.Sprintf("faults of %s: %s", role, kind)]++
		if f.breaksQuorum {
			counts["losses of quorum"]++
		}
	}

	return counts
}
