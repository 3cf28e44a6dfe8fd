// Package approval decides which of an agent's grains may bring it pillar files and mine entries.
//
// The grains that an agent first reports under its key are approved, with the custom grains of its first sync.
// A later change is approved by an admin, or by an operator's job that spells it out and is unfinished when the
// agent reports it. Platform facts, and the grains in pillar_trusted_grains, need no approval. A change that is not
// approved harms nothing until it would bring the agent something: that request is refused, and the agent waits.
//
// Every decision is stored in the agent's record before it is acted on, so all controllers agree, a backup holds
// it, and it goes with the key. Everything here is safe for concurrent use.
package approval

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/controller/internal/work"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// maxNamed bounds the grains, files and agents that one message names.
const maxNamed = 10

// StateEnv returns the environment in which the controller would render an agent's states.
type StateEnv func(
	ctx context.Context, id string, grains function.Grains, envs function.PillarOptions,
) (*function.Env, error)

// Approvals holds the rules for one mesh.
type Approvals struct {
	fleet    *fleet.Fleet
	ledger   *jobs.Ledger
	work     *bus.Bucket[work.Record]
	stateEnv StateEnv
	// notice keeps an agent whose grains change without end from filling the history.
	notice daemon.Notice

	mu sync.Mutex
	// grainJobs has an entry for each unfinished job that has been read. It is nil for one that sets no grain.
	grainJobs map[jobs.ID]*grainJob
}

// New makes no request.
func New(agents *fleet.Fleet, stateEnv StateEnv) *Approvals {
	return &Approvals{
		fleet: agents, stateEnv: stateEnv, grainJobs: map[jobs.ID]*grainJob{},
		ledger: jobs.NewLedger(agents.Store), work: bus.OpenBucket[work.Record](agents.Store, bus.Work),
	}
}

// NoteHello must be called before the grains of a hello are stored, while a job that has set them is still unfinished.
// A failure only leaves them unapproved, and must not keep the agent out.
func (a *Approvals) NoteHello(ctx context.Context, id string, hello bus.Hello) {
	record := a.fleet.Record(id)
	if record.ApprovedGrains() == nil {
		a.expectCustomGrains(ctx, id)
		return
	}
	claimed, err := value.DecodeCBORDict(hello.Grains)
	if err != nil || !a.hasNewChange(record, claimed) {
		return
	}

	// The states are left to the request for a pillar that follows, which has the time to render them.
	if _, err := a.acceptJobs(ctx, id, claimed, false); err != nil {
		a.fleet.Log.Warn().Err(err).Str("agent", id).Msg("cannot tell whether a job has changed the agent's grains")
	}
}

// NoteRequest must be called before an agent's own request is answered from the grains that it has sent.
func (a *Approvals) NoteRequest(ctx context.Context, id string, claimed *value.Dict) error {
	record, err := a.fleet.CurrentRecord(ctx, id)
	if err != nil {
		return err
	}
	if record.ApprovedGrains() == nil {
		// `brine call` can come before the agent's first start.
		a.expectCustomGrains(ctx, id)
		return a.fleet.ChangeApproval(ctx, id, func(r *fleet.Record) bool {
			first := r.ApprovedGrains() == nil
			r.Approval.Grains = (*targeting.Data)(claimed.Copy())
			return first
		})
	}

	if record.Approval.Unsynced {
		if err := a.acceptCustomGrains(ctx, id, record, claimed); err != nil {
			return err
		}
	}
	if record.Approval.Unreviewed || a.hasNewChange(record, claimed) {
		_, err = a.acceptJobs(ctx, id, claimed, record.Approval.Unreviewed)
	}
	return err
}

// hasNewChange reports whether claimed has a change that needs approval, and that the agent has not reported before.
func (a *Approvals) hasNewChange(record fleet.Record, claimed *value.Dict) bool {
	fresh := a.unapproved((*value.Dict)(record.Grains), claimed)
	return len(fresh) > 0 && slices.ContainsFunc(a.unapproved(record.ApprovedGrains(), claimed), among(fresh))
}

// Claim is a request that an agent's grains decide.
type Claim struct {
	Agent  string
	Grains *value.Dict
	// Request tells apart the requests that may be answered differently for the same grains.
	Request string
}

// RefusedError says that a claim waits for an admin. It holds no grain's value.
type RefusedError struct {
	Agent   string
	Waiting fleet.Waiting
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("The agent's grains have changed without approval (%s), which would bring it %s. "+
		"To allow that, an admin runs `%s`",
		list(quoted(e.Waiting.Names)), list(e.Waiting.Brings), Command(e.Agent, e.Waiting))
}

// Decide lets answer judge a claim. answer gets the grains as far as they are approved, or nil if all are, and
// returns what the other grains would bring the agent. If that is anything, Decide fails with a *RefusedError.
// answer may be called twice.
func (a *Approvals) Decide(
	ctx context.Context, claim Claim, answer func(approved *value.Dict) ([]string, error),
) error {
	brings, err := answer(a.approvedPart(a.fleet.Record(claim.Agent), claim.Grains))
	if err != nil {
		return err
	}

	if len(brings) > 0 {
		// Before the agent is refused, see whether an operator's job has asked for the change.
		accepted, err := a.acceptJobs(ctx, claim.Agent, claim.Grains, true)
		if err == nil && accepted {
			brings, err = answer(a.approvedPart(a.fleet.Record(claim.Agent), claim.Grains))
		}
		if err != nil {
			return err
		}
	}

	if len(brings) > 0 {
		return a.refuse(ctx, claim, brings)
	}
	return a.endWait(ctx, claim)
}

func (a *Approvals) refuse(ctx context.Context, claim Claim, brings []string) error {
	record := a.fleet.Record(claim.Agent)
	waiting := fleet.Waiting{
		Names: a.unapproved(record.ApprovedGrains(), claim.Grains), Brings: brings, Request: claim.Request,
	}

	values := value.NewDict()
	for _, name := range waiting.Names {
		if v, exists := claim.Grains.Get(name); exists {
			values.Set(name, v)
		}
	}
	waiting.Values = (*targeting.Data)(values)

	// The code ties the admin's command to exactly these values.
	change := fmt.Appendf(nil, "%q %q %s", claim.Agent, waiting.Names, value.Repr(values))
	waiting.Code = fmt.Sprintf("g%.5x", sha256.Sum256(change))

	// A grain that keeps changing must not outdate the command that the agent has been given.
	if old := record.Approval.Waiting; old != nil && !old.Withdrawn {
		if old.Code == waiting.Code || slices.Equal(old.Names, waiting.Names) && slices.Equal(old.Brings, brings) {
			waiting.Code = old.Code
			return &RefusedError{claim.Agent, waiting}
		}
	}

	err := a.fleet.ChangeApproval(ctx, claim.Agent, func(r *fleet.Record) bool {
		r.Approval.Waiting = &waiting
		return true
	})
	if err != nil {
		return err
	}
	if a.notice.Fresh(claim.Agent) {
		a.fleet.Log.Warn().Str("agent", claim.Agent).Str("approve", Command(claim.Agent, waiting)).
			Msg("changed grains wait for approval")
		a.fleet.Events.Fire("brine/agent/"+claim.Agent+"/grains/waiting", value.NewDict().
			Set("id", value.Str(claim.Agent)).Set("grains", value.StrList(waiting.Names)).
			Set("code", value.Str(waiting.Code)))
	}
	return &RefusedError{claim.Agent, waiting}
}

// endWait withdraws the change that waits for approval, now that a claim has passed.
func (a *Approvals) endWait(ctx context.Context, claim Claim) error {
	record := a.fleet.Record(claim.Agent)
	waiting := record.Approval.Waiting
	if waiting == nil || waiting.Withdrawn {
		return nil
	}
	stillUnapproved := slices.ContainsFunc(a.unapproved(record.ApprovedGrains(), claim.Grains), among(waiting.Names))
	if stillUnapproved && waiting.Request != claim.Request {
		return nil
	}

	return a.fleet.ChangeApproval(ctx, claim.Agent, func(r *fleet.Record) bool {
		if r.Approval.Waiting == nil || r.Approval.Waiting.Code != waiting.Code {
			return false
		}
		r.Approval.Waiting.Withdrawn = true
		return true
	})
}

// Choice says which change of an agent's grains an admin approves. The zero Choice is the one that waits.
type Choice struct {
	// Code, if not empty, must be that of the last change that was refused.
	Code string
	// Reported also approves the grains that the agent last reported, whether or not they were refused anything.
	Reported bool
}

// Approve returns the grains that it has approved, with None for those that are gone. They may be none.
func (a *Approvals) Approve(ctx context.Context, id string, choice Choice) (changes *value.Dict, err error) {
	edit := func(r *fleet.Record) bool {
		changes = value.NewDict()
		approved := r.ApprovedGrains().Copy()
		adopt := func(names []string, from *targeting.Data) {
			copyGrains(approved, (*value.Dict)(from), names)
			for _, name := range names {
				changes.Set(name, (*value.Dict)(from).At(name))
			}
		}

		if choice.Reported && r.Grains != nil {
			adopt(a.unapproved(approved, (*value.Dict)(r.Grains)), r.Grains)
		}
		waiting := r.Approval.Waiting
		if waiting != nil && (waiting.Code == choice.Code || choice.Code == "" && !waiting.Withdrawn) {
			adopt(waiting.Names, waiting.Values)
			r.Approval.Waiting = nil
		}
		r.Approval.Grains = (*targeting.Data)(approved)
		return changes.Len() > 0
	}

	// Most agents of a wide target have nothing to approve, which the copy in memory shows.
	if record := a.fleet.Record(id); !edit(&record) {
		return changes, nil
	}
	changes = value.NewDict()
	err = a.fleet.ChangeApproval(ctx, id, edit)
	return changes, err
}

// Problems tells `brine status` of the agents that wait.
func (a *Approvals) Problems() []string {
	ids := a.fleet.AwaitingApproval()
	if len(ids) == 0 {
		return nil
	}
	return []string{"changed grains wait for approval on " + list(ids) + ": see `brine run pillar.waiting`"}
}

var plainWord = regexp.MustCompile(`^\w[\w.-]{0,254}$`)

// Command returns the command that approves a change.
func Command(id string, waiting fleet.Waiting) string {
	// The code is enough to find an agent whose id a shell or YAML would read as something else.
	if read, err := yaml.Load(id); err != nil || read != value.Str(id) || !plainWord.MatchString(id) {
		id = "'*'"
	}
	return "brine run pillar.approve " + id + " code=" + waiting.Code
}

// quoted keeps an agent from writing its own advice into a message.
func quoted(names []string) []string {
	shown := slices.Clone(names)
	for i, name := range shown {
		if !plainWord.MatchString(name) {
			shown[i] = strings.ReplaceAll(fmt.Sprintf("%.30q", name), "`", "'")
		}
	}
	return shown
}

func list(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:maxNamed], ", ") + " and " + strconv.Itoa(len(names)-maxNamed) + " more"
}
