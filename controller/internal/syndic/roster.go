package syndic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A link is left after maxMisses beats in a row that made no progress for beatTimeout.
	beatTimeout = 5 * time.Second
	maxMisses   = 3
	// writeTimeout is for a request that makes the higher mesh write many records.
	writeTimeout = time.Minute
)

// roster keeps the higher mesh's picture of the site's agents current. It is safe for concurrent use.
//
// Each agent's heartbeat is passed on as often as it would send one itself: when something changes, each second while
// it has jobs, and otherwise every bus.IdleHeartbeat.
type roster struct {
	*session
	agents *bus.Bucket[struct{}]
	urgent chan struct{}
	// asked holds the agents of which a controller above wants to hear.
	asked sync.Map
	// revision is that of brine_agents before the survey of the last refresh that has ended.
	revision atomic.Uint64
	// inFlight is set only during a refresh, to the agents that it found changed.
	inFlight atomic.Pointer[map[string]bool]

	// mu is held for a whole refresh, which is long on a slow line.
	mu sync.Mutex
	// joined is what the higher mesh has taken, under the welcome with this digest.
	joined site.Roster
	digest string

	// Changing sent needs both locks. Reading it needs either.
	sentMu sync.Mutex
	sent   map[string]sentMember
}

type sentMember struct {
	site.Member
	at time.Time
}

func newRoster(s *session) *roster {
	return &roster{
		session: s, agents: bus.OpenBucket[struct{}](s.control.Store, bus.Agents), urgent: make(chan struct{}, 1),
		sent: map[string]sentMember{},
	}
}

// report asks for an agent's heartbeat to be sent soon.
func (r *roster) report(agent string) {
	r.asked.Store(agent, true)
	select {
	case r.urgent <- struct{}{}:
	default:
	}
}

func (r *roster) run(ctx context.Context) error {
	for misses := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-r.urgent:
		case <-time.After(bus.BusyHeartbeat):
		}

		err := r.refresh(ctx)
		if err == nil {
			misses = 0
			continue
		}

		misses++
		if misses == maxMisses || bus.CodeOf(err) == bus.Refused {
			return err
		}
	}
}

// catchUp refreshes if an agent has come or changed its grains. Whatever reacts
// above to an agent's event or return can then target that agent as it is now.
func (r *roster) catchUp(ctx context.Context) error {
	revision, err := r.agents.Revision(ctx)
	if err != nil || revision == r.revision.Load() {
		return err
	}
	return r.refresh(ctx)
}

// outdated returns the agents of which the higher mesh has an old picture, or none. It does not wait for a refresh.
func (r *roster) outdated(ctx context.Context) (map[string]bool, error) {
	revision, err := r.agents.Revision(ctx)
	if err != nil || revision == r.revision.Load() {
		return nil, err
	}

	whole, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}

	// An agent may have changed back to what was told, while its last change is still crossing.
	outdated := r.changed(whole.Members)
	maps.Copy(outdated, r.changing())
	return outdated, nil
}

// changing returns the agents of which the higher mesh is getting news now. Do not change the set.
func (r *roster) changing() map[string]bool {
	if inFlight := r.inFlight.Load(); inFlight != nil {
		return *inFlight
	}
	return nil
}

// changed returns those of some members that have come, gone or changed their grains since the higher mesh was told.
func (r *roster) changed(members []site.Member) map[string]bool {
	r.sentMu.Lock()
	defer r.sentMu.Unlock()

	changed := map[string]bool{}
	for _, m := range members {
		if last, known := r.sent[m.ID]; !known || m.Up != last.Up || m.Digest != last.Digest {
			changed[m.ID] = true
		}
	}
	return changed
}

func (r *roster) refresh(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	revision, err := r.agents.Revision(ctx)
	var whole site.Survey
	if err == nil {
		whole, err = r.survey(ctx)
	}
	if err != nil {
		return fmt.Errorf("this site's controllers: %w", err)
	}

	r.inFlight.Store(new(r.changed(whole.Members)))
	defer r.inFlight.Store(nil)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go r.beatMeanwhile(ctx)

	if err := r.joinLocked(ctx, whole); err != nil {
		return err
	}
	r.addTransfers(whole.Members)

	due := slices.DeleteFunc(whole.Members, func(m site.Member) bool { return !r.isDueLocked(m) })

	// One beat goes out even if no agent is due, since it is the link's own heartbeat.
	for first := true; first || len(due) > 0; first = false {
		count := r.fitting(due)
		if err := r.sendBeatsLocked(ctx, due[:count]); err != nil {
			return err
		}
		due = due[count:]
	}
	r.revision.Store(revision)
	return nil
}

// beatMeanwhile keeps the site's agents up, and their jobs awaited, while
// a refresh lasts, as one does that takes grains over a slow line.
func (r *roster) beatMeanwhile(ctx context.Context) {
	for allTold := time.Now(); retry.Pause(ctx, 2*bus.BusyHeartbeat); {
		whole, err := r.survey(ctx)
		r.addTransfers(whole.Members)

		if time.Since(allTold) < bus.IdleHeartbeat {
			whole.Members = slices.DeleteFunc(whole.Members, func(m site.Member) bool { return !isBusy(m) })
		} else {
			allTold = time.Now()
		}

		// What is wrong with the link is for the refresh to find.
		for left := whole.Members; err == nil && len(left) > 0; {
			count := r.fitting(left)
			_, err = r.beat(ctx, left[:count])
			left = left[count:]
		}
	}
}

func isBusy(m site.Member) bool { return len(m.Running)+len(m.Unsent) > 0 }

// fitting returns how many of the first members go into one beat.
func (r *roster) fitting(members []site.Member) (count int) {
	room := min(site.PageBytes, r.link.Fits())
	for ; count < len(members) && room > 0; count++ {
		room -= members[count].Weight()
	}
	return count
}

// addTransfers makes a job count as an agent's while it, or its return, crosses the link.
func (r *roster) addTransfers(members []site.Member) {
	coming, unsent := r.shares.awaited(), r.backlog.unsent()
	for i := range members {
		member := &members[i]
		member.Running = append(member.Running, coming[member.ID]...)
		member.Unsent = append(member.Unsent, unsent[member.ID]...)
	}
}

func (r *roster) survey(ctx context.Context) (site.Survey, error) {
	whole, err := site.OpSurvey.Call(ctx, r.control, "")
	for page := whole; err == nil && page.More; {
		page, err = site.OpSurvey.Call(ctx, r.control, page.Members[len(page.Members)-1].ID)
		whole.Members = append(whole.Members, page.Members...)
	}
	return whole, err
}

func (r *roster) joinLocked(ctx context.Context, whole site.Survey) error {
	now := site.Roster{Meshes: whole.Meshes}
	for _, member := range whole.Members {
		now.Agents = append(now.Agents, member.ID)
	}
	if slices.Equal(now.Meshes, r.joined.Meshes) && slices.Equal(now.Agents, r.joined.Agents) {
		return nil
	}

	welcome, err := site.OpJoin.Call(ctx, r.link, writeTimeout, now)
	if err != nil {
		return err
	}

	r.sentMu.Lock()
	for id := range r.sent {
		if _, stays := slices.BinarySearch(now.Agents, id); !stays {
			delete(r.sent, id)
		}
	}
	r.sentMu.Unlock()

	r.joined, r.digest = now, welcome.Digest
	welcome.Addresses = nil // those that the higher mesh gives its own agents may mean something else in this network
	r.uplink.Learn(welcome)
	return nil
}

func (r *roster) isDueLocked(m site.Member) bool {
	_, asked := r.asked.LoadAndDelete(m.ID)
	last := r.sent[m.ID]
	busy := isBusy(m) || isBusy(last.Member)
	changed := m.Up != last.Up || m.Leaving != last.Leaving || m.Digest != last.Digest
	return asked || busy || changed || time.Since(last.at) >= bus.IdleHeartbeat
}

// sendBeatsLocked sends some heartbeats. If the higher mesh lacks any of those agents, it enrols them and sends again.
func (r *roster) sendBeatsLocked(ctx context.Context, members []site.Member) error {
	reply, err := r.beat(ctx, members)
	if err != nil {
		return err
	}

	if reply.Rejoin || reply.Digest != r.digest {
		r.joined = site.Roster{}
	}
	if reply.Rejoin {
		r.sentMu.Lock()
		clear(r.sent)
		r.sentMu.Unlock()
		return bus.Errorf(bus.Unavailable, "the higher mesh does not know this site")
	}

	for unenrolled := reply.Unenrolled; len(unenrolled) > 0; {
		profiles, err := site.OpProfiles.Call(ctx, r.control, unenrolled)
		if err == nil {
			_, err = site.OpEnrol.Call(ctx, r.link, writeTimeout, profiles)
		}
		if err == nil && len(profiles) == len(unenrolled) {
			_, err = r.beat(ctx, members)
		}
		if err != nil {
			return err
		}
		unenrolled = unenrolled[len(profiles):]
	}

	r.sentMu.Lock()
	defer r.sentMu.Unlock()
	for _, member := range members {
		r.sent[member.ID] = sentMember{member, time.Now()}
	}
	return nil
}

func (r *roster) beat(ctx context.Context, members []site.Member) (site.BeatReply, error) {
	beat := site.Beat{
		Instance: r.instance, Clock: time.Since(r.started), Connection: r.link.Connection(), Members: members,
	}
	return site.OpBeat.AskWhole(ctx, r.link, beatTimeout, beat)
}
