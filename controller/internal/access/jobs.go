package access

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// idSlack is how far from now the id of a user's job may be. It orders the history.
const idSlack = time.Hour

// Approval says that a job's calls are allowed. CheckTargets checks its targets, once those are known.
type Approval struct {
	asker  *jobs.Asker
	name   string
	grants grants
	// calls holds those of a job on agents, unless an admin asks.
	calls   []call
	refused func(error)
}

// Approve checks all of a submission except its targets, and records in it who asks.
func (g *Gate) Approve(p *Principal, submission *jobs.Submission) (*Approval, error) {
	approval, err := g.approve(p, submission)
	if p.Name != "" {
		return approval, err
	}

	// Authorize does not know for whom the admin speaks, so the admin's refusals are recorded here.
	refused := func(err error) { g.recordRefusal(submission.Request.User, string(jobs.OpSubmit), err) }
	refused(err)
	if err == nil {
		approval.refused = refused
	}
	return approval, err
}

func (g *Gate) approve(p *Principal, submission *jobs.Submission) (*Approval, error) {
	request := &submission.Request
	p, err := g.underSudo(p, request.User)
	if err != nil {
		return nil, err
	}

	request.User = p.RecordedName(request.User)
	approval, err := g.approveCalls(p, request)
	if err != nil {
		return nil, err
	}
	if p.ID == "" {
		return approval, nil
	}

	// With the ID in the nonce, one user cannot pass a submission off as a repeat of another's.
	approval.asker, submission.Nonce = p.Asker(), p.ID+" "+submission.Nonce
	return approval, g.checkOptions(p, submission)
}

// approveCalls checks the functions of a request, and their arguments.
func (g *Gate) approveCalls(p *Principal, request *jobs.Request) (*Approval, error) {
	if err := g.checkBlacklist(p.record.Eauth, request); err != nil {
		return nil, err
	}
	approval := &Approval{name: request.User, grants: p.grants, refused: func(error) {}}
	if p.isAdmin() {
		return approval, nil
	}

	for _, asked := range request.Calls {
		args, kwargs, err := function.DecodeArguments(asked.Args, asked.Kwargs)
		if err != nil {
			return nil, bus.Errorf(bus.Refused, "%v", err)
		}

		c := call{kind: kindOf(request), function: asked.Function, args: args, kwargs: kwargs}
		if len(p.grants.allowing(c)) == 0 {
			where := map[callKind]string{asRunner: " as a runner", asWheel: " as a wheel function"}[c.kind]
			return nil, denyCall(p.Name, c, where, p.grants.rules)
		}
		if c.kind == onAgents {
			approval.calls = append(approval.calls, c)
		}
	}
	return approval, nil
}

// denyCall returns the refusal of a call that none of the rules allows.
func denyCall(name string, c call, where string, rules []rule) error {
	if why := argumentProblem(rules, c); why != "" {
		where += " " + why
	}
	return Deny("%s may not run %s%s", name, c.function, where)
}

// ApproveFromAbove checks a higher mesh's job against the blacklist alone. Its user belongs to that mesh, so no grant
// here applies, not even under sudo_acl.
func (g *Gate) ApproveFromAbove(request *jobs.Request) error {
	err := g.checkBlacklist("", request)
	g.recordRefusal(request.User, string(jobs.OpSubmit), err)
	return err
}

func (g *Gate) checkBlacklist(eauth string, request *jobs.Request) error {
	if g.policy.blacklistsUser(eauth, request.User) {
		return Deny("%s is in publisher_acl_blacklist", request.User)
	}

	for _, asked := range request.Calls {
		if kindOf(request) == onAgents && g.policy.blacklistsFunction(asked.Function) {
			return Deny("%s is in publisher_acl_blacklist", asked.Function)
		}
	}
	return nil
}

// checkOptions refuses what would reach past the functions that a user is granted.
func (g *Gate) checkOptions(p *Principal, submission *jobs.Submission) error {
	request := &submission.Request

	// A user's job cannot pass for a step, a scheduled run or a reaction.
	request.Parent, request.Schedule, request.Trigger = "", "", ""
	if clock.Now().Sub(submission.ID.Time()).Abs() > idSlack {
		return bus.Errorf(bus.Refused, "the job's id is not one that a controller has just issued, "+
			"or the controllers' clocks differ: see `brine status`")
	}

	// A runner's returners would act on the controller.
	choosesReturners := len(request.Returners) > 0 || len(request.ReturnKwargs) > 0 || request.ReturnConfig != ""
	if choosesReturners && (request.Runner || !p.grants.allowsAll(onAgents)) {
		return Deny("%s may not choose returners or their options, which write files and call hosts: "+
			"that takes the grant '.*', and a job on agents", p.Name)
	}
	if !p.grants.allowsAll(onAgents) && len(request.Executors)+len(request.ExecutorOpts) > 0 {
		return Deny("%s may not choose executors or their options, which decide when and as whom a function runs: "+
			"that takes the grant '.*'", p.Name)
	}
	if request.Runner {
		return nil
	}

	return g.CheckTarget(p.Asker(), request.Target)
}

func kindOf(request *jobs.Request) callKind {
	switch {
	case request.Wheel:
		return asWheel
	case request.Runner:
		return asRunner
	}
	return onAgents
}

// CheckTargets checks a job against every agent that its target matched, and notes who asked.
func (a *Approval) CheckTargets(job *jobs.Job, matched []string) error {
	if err := a.check(matched); err != nil {
		a.refused(err)
		return err
	}
	job.Asker = a.asker
	return nil
}

func (a *Approval) check(agents []string) error {
	for _, c := range a.calls {
		rules := a.grants.allowing(c)
		for _, agent := range agents {
			if !reaches(rules, agent) {
				there := slices.DeleteFunc(slices.Clone(a.grants.rules), func(r rule) bool { return !r.isFor(agent) })
				return denyCall(a.name, c, " on "+agent, there)
			}
		}
	}
	return nil
}

// CheckTarget refuses a pillar target to whoever could not read pillar anyway: by guessing, it spells a secret out.
func (g *Gate) CheckTarget(asker *jobs.Asker, target targeting.Target) error {
	if asker == nil || asker.Unlimited {
		return nil
	}
	if matcher, err := targeting.Parse(target, g.policy.nodegroups); err == nil && matcher.UsesPillar() {
		return Deny("%s may not target by pillar", asker.ID)
	}
	return nil
}

// Reachable returns those of the agents on which the principal may run something.
func (p *Principal) Reachable(agents []string) []string {
	if p.isAdmin() {
		return agents
	}
	rules := slices.DeleteFunc(slices.Concat(p.grants.rules, p.grants.viewer), func(r rule) bool { return r.scope != "" })
	return slices.DeleteFunc(agents, func(agent string) bool { return !reaches(rules, agent) })
}

// may reports whether a runner or a wheel function is allowed without arguments.
func (p *Principal) may(where callKind, function string) bool {
	return len(p.grants.allowing(call{kind: where, function: function})) > 0
}

// MayIntervene says why the principal may not cancel, pause or resume a job: it must be able to read it whole.
func (g *Gate) MayIntervene(ctx context.Context, p *Principal, id jobs.ID) error {
	if p.isAdmin() {
		return nil
	}
	job, err := g.Ledger.Job(ctx, id)
	if err == nil && ScopeOf(p.Asker(), job) != Whole {
		err = Deny("job %s is not %s's", id, p.Name)
	}
	return err
}

// MayChangeKeys says why the principal may not make a change.
// It takes the wheel function that would, with each id as its argument.
func (p *Principal) MayChangeKeys(change admin.KeyChange) error {
	functions := map[admin.KeyState]string{admin.Accepted: "key.accept", admin.Rejected: "key.reject"}
	function := cmp.Or(functions[change.To], "key.delete")

	for _, key := range change.Keys {
		c := call{kind: asWheel, function: function, args: []value.Value{value.Str(key.ID)}}

		// The wheel function would need a flag such as include_rejected for this key.
		if change.To != admin.Deleted && key.State != admin.Pending && key.State != change.To {
			c.kwargs = value.NewDict().Set("include_"+string(key.State), value.True)
		}
		if len(p.grants.allowing(c)) == 0 {
			return denyCall(p.Name, c, " for "+key.ID, p.grants.rules)
		}
	}
	return nil
}

// Need is what a request takes before its handler is called.
type Need func(*Principal) error

// Anyone is the need of a request whose handler decides, or filters its answer.
func Anyone(*Principal) error { return nil }

// Admin is the need of a request that only admins may make.
func Admin(p *Principal) error { return denyUnless(p.isAdmin(), p, "the role admin") }

// OwnCredentials is the need of a request that only the controller's own credentials may make, since the request is
// trusted to say for whom it speaks.
func OwnCredentials(p *Principal) error {
	return denyUnless(p.ID == "", p, "the controller's own credentials")
}

// Runner is the need of a request that shows what a runner would.
func Runner(function string) Need {
	return func(p *Principal) error { return denyUnless(p.may(asRunner, function), p, "the runner "+function) }
}

// Wheel is the need of a request that shows what a wheel function would.
func Wheel(function string) Need {
	return func(p *Principal) error {
		return denyUnless(p.may(asWheel, function), p, "the wheel function "+function)
	}
}

// NonViewer is the need of a request that a viewer may not make.
func NonViewer(p *Principal) error {
	return denyUnless(p.isAdmin() || len(p.grants.rules) > 0, p, "a grant beyond the role viewer")
}

func denyUnless(allowed bool, p *Principal, needed string) error {
	if allowed {
		return nil
	}
	return Deny("%s may not do this: it takes %s", p.Name, needed)
}
