package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// probeTimeout is how long an instance gets to show that it still lives.
	// Only one that vanished without closing its connection takes this long.
	probeTimeout = time.Second
	// reclaimFor is how long an agent can take its id back from another disk that got it meanwhile.
	reclaimFor = 10 * time.Minute
	// cloneShownFor outlasts the pause between a refused agent's attempts.
	cloneShownFor = 30 * time.Second
	// maxClones bounds the refused instances on record for an id, and maxShown the ids that a status names.
	maxClones = 8
	maxShown  = 20
)

// Claimants is what is on record of the other disks that have claimed an id.
type Claimants struct {
	// Disks is the highest number that a disk of this id has had.
	Disks int `json:"disks,omitempty"`
	// Refused are the latest instances that came while another one answered.
	Refused []Claimant `json:"refused,omitempty"`
	// Former is the instance whose id passed to another disk.
	Former Former `json:"former,omitzero"`
}

// Claimant is an instance that does not hold the id.
type Claimant struct {
	Instance string `json:"instance"`
	Address  string `json:"address,omitempty"`
}

// Former is a Claimant that held the id until some time.
type Former struct {
	Claimant
	Disk  int       `json:"disk,omitempty"`
	Until time.Time `json:"until"`
	// Silent says that its connection was still open.
	Silent bool `json:"silent,omitempty"`
}

func (f Former) mayReclaim() bool {
	return f.Instance != "" && clock.Now().Sub(f.Until).Abs() < reclaimFor
}

func (r Claimants) refused(instance string) int {
	return slices.IndexFunc(r.Refused, func(claimant Claimant) bool { return claimant.Instance == instance })
}

// liveness is what a probe of an instance shows.
type liveness int

const (
	disconnected liveness = iota
	silent
	answers
)

func (f *Fleet) probe(ctx context.Context, id, instance string) liveness {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	switch _, err := bus.OpProbe.Call(ctx, f.Hub, id, instance, struct{}{}); {
	case err == nil:
		return answers
	case errors.Is(err, context.DeadlineExceeded):
		return silent
	}
	return disconnected
}

// nextHolder returns who holds an id after a hello.
// It fails for a clone, and then only the claimants that it returns are valid.
func (f *Fleet) nextHolder(
	ctx context.Context, id string, current Record, hello bus.Hello,
) (site.Holder, Claimants, error) {
	holder, claimants := current.Holder, current.Claimants
	holder.Instance, holder.Boot, holder.Reports = hello.Instance, hello.Boot, len(hello.Lineage) > 0
	if current.Site != "" {
		// The id passes from a site's agent to one of this mesh.
		holder.Key = 0
		return holder, Claimants{Disks: holder.Disk}, nil
	}
	if current.Instance == "" || current.Instance == hello.Instance {
		return holder, claimants, nil
	}

	follows := func(instance string) bool {
		return instance == hello.Instance || slices.Contains(hello.Lineage, instance)
	}
	wasRefused := claimants.refused(hello.Instance) >= 0

	// The original is back from a stall or a restart, with its jobs. The instance that replaced it meanwhile is the
	// clone.
	former := claimants.Former
	if former.mayReclaim() && follows(former.Instance) && !follows(current.Instance) && !wasRefused {
		holder.Disk, holder.Copy = former.Disk, false
		claimants.Former = Former{}
		return holder, claimants, nil
	}

	state := f.probe(ctx, id, current.Instance)
	if state == answers {
		return holder, f.refuse(id, current, hello), bus.Errorf(bus.Refused,
			"this is a clone: an agent with the same id and key is running at %s. "+
				"Give this machine its own id and data_dir", current.Address)
	}

	sameDisk := follows(current.Instance)
	if !holder.Reports || !current.Holder.Reports {
		// The first release gives no lineage. One that has closed its connection is taken to have restarted.
		sameDisk = state == disconnected
	}
	if sameDisk && !wasRefused {
		return holder, claimants, nil
	}

	// The id passes to another disk. A clone that loses it does not replace the original as the one that may reclaim
	// it.
	if !claimants.Former.mayReclaim() || !current.Holder.Copy {
		claimants.Former = Former{
			Claimant: Claimant{current.Instance, current.Address}, Disk: current.Holder.Disk,
			Until: clock.Now().UTC(), Silent: state == silent,
		}
	}

	// An image that was taken while its agent was stopped does not know that it is a copy. But it has a past
	// without the instance that is still connected.
	forked := state == silent && current.Holder.Reports && len(hello.Lineage) > 1
	claimants.Disks++
	holder.Disk, holder.Copy = claimants.Disks, hello.Copied || wasRefused || forked
	return holder, claimants, nil
}

// refuse reports a clone, and returns the claimants with it.
func (f *Fleet) refuse(id string, current Record, hello bus.Hello) Claimants {
	claimants := current.Claimants
	if f.Presence(id).Leaving && !hello.Copied {
		return claimants // it may be the successor, started a little early
	}

	fresh := f.clones.Fresh(id)
	if fresh {
		f.Log.Warn().Str("agent", id).Str("address", current.Address).Str("clone_address", hello.Address).
			Msg("an agent has a clone, which is refused while the original answers")
		f.Events.Fire("brine/agent/"+id+"/clone", value.NewDict().Set("id", value.Str(id)).
			Set("address", value.Str(current.Address)).Set("clone_address", value.Str(hello.Address)))
	}

	// Many clones of one image must not cause a write for each of their attempts.
	if claimants.refused(hello.Instance) < 0 && (len(claimants.Refused) < maxClones || fresh) {
		kept := claimants.Refused[max(len(claimants.Refused)-maxClones+1, 0):]
		claimants.Refused = append(slices.Clone(kept), Claimant{hello.Instance, hello.Address})
	}
	return claimants
}

// noteClaimant takes note of a heartbeat from an instance that is not the one on record.
func (a *agent) noteClaimant(instance string) {
	if a.claimants == nil || len(a.claimants) > 2*maxClones {
		a.claimants = map[string]time.Time{}
	}
	a.claimants[instance] = time.Now()
}

// cloneProblem says what a status shows of the agent, if anything.
func (a *agent) cloneProblem(id string) string {
	record := a.record
	var addresses []string
	for _, claimant := range record.Claimants.Refused {
		if claimant.Instance != record.Instance && time.Since(a.claimants[claimant.Instance]) < cloneShownFor {
			addresses = append(addresses, claimant.Address)
		}
	}

	const advice = "stop its agent, give it an id of its own, and empty its data_dir"
	switch former := record.Claimants.Former; {
	case len(addresses) > 0:
		return fmt.Sprintf("agent %s at %s has a clone at %s, which is refused. On the clone, %s",
			id, record.Address, strings.Join(addresses, " and at "), advice)
	case record.Holder.Copy && record.Up && former.Silent && former.mayReclaim():
		return fmt.Sprintf("a clone at %s has taken the id %s, while the agent at %s did not answer. "+
			"Unless that one is gone for good: on the clone, %s", record.Address, id, former.Address, advice)
	}
	return ""
}

// Clones returns a problem for each id that two machines claim.
func (f *Fleet) Clones() []string {
	var problems []string
	f.mu.RLock()
	for id, a := range f.agents {
		if problem := a.cloneProblem(id); problem != "" {
			problems = append(problems, problem)
		}
	}
	f.mu.RUnlock()

	slices.Sort(problems)
	if more := len(problems) - maxShown; more > 0 {
		problems = append(problems[:maxShown], fmt.Sprintf("%d more agents have clones", more))
	}
	return problems
}
