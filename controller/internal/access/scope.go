package access

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

// ReadScope is how much of a job someone may read.
type ReadScope int

// The scopes. An outline has the function, the user, the targets and their outcomes.
const (
	Nothing ReadScope = iota
	Outline
	Whole
)

// Hidden stands in for an argument, a return or a target that an outline leaves out.
const Hidden = "[hidden]"

// Asker returns what a job remembers of the principal. It is nil for the admin.
func (p *Principal) Asker() *jobs.Asker {
	if p.ID == "" {
		return nil
	}

	asker := &jobs.Asker{
		ID: p.ID, Key: p.holder.Key, Since: p.holder.Since, Groups: p.record.Groups,
		Unlimited: p.grants.allowsAll(onAgents),
		Lists:     p.may(asRunner, "jobs.list_jobs") || p.may(asRunner, "jobs.lookup_jid"),
	}

	// Another's return may hold any secret, so only one who could have run that job too may read it.
	for _, where := range []callKind{onAgents, asRunner, asWheel} {
		if asker.Lists && asker.Unlimited && p.grants.allowsAll(where) {
			asker.Reads = append(asker.Reads, string(where))
		}
	}
	return asker
}

// ScopeOf returns how much of a job a reader gets. A nil reader is the admin.
func ScopeOf(reader *jobs.Asker, job *jobs.Job) ReadScope {
	own := job.Asker != nil && owns(reader, job.Asker.ID, job.Asker.Key, job.Created)
	return scope(reader, own, kindOf(&job.Request))
}

// ScopeOfSummary is ScopeOf for a job's summary.
func ScopeOfSummary(reader *jobs.Asker, summary *jobs.Summary) ReadScope {
	where := callKind(summary.TargetType)
	if where != asRunner && where != asWheel {
		where = onAgents
	}
	return scope(reader, owns(reader, summary.Asker, summary.AskerKey, summary.Created), where)
}

// owns reports whether the reader submitted a job, and not only has the name under which that was done.
func owns(reader *jobs.Asker, id, key string, created time.Time) bool {
	return reader != nil && reader.ID == id && holder{Key: reader.Key, Since: reader.Since}.submitted(key, created)
}

// Lister returns the test of which jobs a reader may know of. The test also cuts
// a summary down to what the reader may see, so that no filter can guess the rest.
func Lister(reader *jobs.Asker) func(*jobs.Summary) bool {
	return func(summary *jobs.Summary) bool {
		scope := ScopeOfSummary(reader, summary)
		if scope == Outline && TargetIsPrivate(summary.TargetType, summary.Target) {
			summary.Target = Hidden
		}
		return scope != Nothing
	}
}

// ShownSummaries returns as much of the summaries as a reader may see. It changes them.
func ShownSummaries(reader *jobs.Asker, summaries []jobs.Summary) []jobs.Summary {
	shows, shown := Lister(reader), summaries[:0]
	for _, summary := range summaries {
		if shows(&summary) {
			shown = append(shown, summary)
		}
	}
	return shown
}

// pillarWord finds I@ and J@, which may have a delimiter before the @.
var pillarWord = regexp.MustCompile(`[IJ].?@`)

// TargetIsPrivate reports whether a target may spell out a value of the pillar, so that an
// outline leaves it out. It goes by the text, since a summary's may be cut short.
func TargetIsPrivate(targetType, text string) bool {
	switch targeting.Type(targetType) {
	case targeting.Pillar, targeting.PillarPCRE, targeting.PillarExact:
		return true
	case targeting.Compound:
		return pillarWord.MatchString(text)
	}
	return false
}

func scope(reader *jobs.Asker, own bool, where callKind) ReadScope {
	switch {
	case reader == nil || own || slices.Contains(reader.Reads, string(where)):
		return Whole
	case reader.Lists:
		return Outline
	}
	return Nothing
}

func readsEvents(reader *jobs.Asker) bool {
	return reader == nil || slices.Contains(reader.Reads, string(onAgents))
}

// In a problem of the status, these stand before the reason why a reaction or a returner has failed.
const (
	ReactorProblem  = "reactor: "
	ReturnerProblem = "fails, and its events wait in the history: "
)

// ShownStatus returns as much of the status as a reader may see: those reasons may quote an event.
func ShownStatus(reader *jobs.Asker, status admin.Status) admin.Status {
	if readsEvents(reader) {
		return status
	}

	status.Problems, status.Controllers = withoutEventData(status.Problems), slices.Clone(status.Controllers)
	for i, member := range status.Controllers {
		status.Controllers[i].Problems = withoutEventData(member.Problems)
	}
	return status
}

func withoutEventData(problems []string) []string {
	const askAnAdmin = "`brine status` tells an admin why"

	shown := slices.Clone(problems)
	for i, problem := range shown {
		// A reason may hold the other's mark, so both are cut in turn.
		if where, _, found := strings.Cut(problem, ReactorProblem); found {
			problem = where + ReactorProblem + "a reaction has failed; " + askAnAdmin
		}
		if which, _, found := strings.Cut(problem, ReturnerProblem); found {
			problem = which + ReturnerProblem + askAnAdmin
		}
		shown[i] = problem
	}
	return slices.Compact(shown)
}

// seesEvent lets all who list jobs know of agents that come and go. Any other event may hold pillar.
func seesEvent(reader *jobs.Asker, e *jobs.Entry) bool {
	if readsEvents(reader) {
		return true
	}

	aboutPresence := e.Tag == "salt/auth" || e.Tag == "salt/key" || strings.HasPrefix(e.Tag, "salt/presence/")
	return reader.Lists && e.Agent == "" && aboutPresence
}

func outlineOfRequest(request jobs.Request) jobs.Request {
	outline := jobs.Request{
		Target: request.Target, Runner: request.Runner, Wheel: request.Wheel, User: request.User,
		Parent: request.Parent, Subset: request.Subset, QueueFor: request.QueueFor, Batch: request.Batch,
		Schedule: request.Schedule, Trigger: request.Trigger,
	}

	if target := request.Target; TargetIsPrivate(string(target.Type), target.Expr+strings.Join(target.IDs, " ")) {
		outline.Target = targeting.Target{Type: target.Type, Expr: Hidden}
	}

	for _, c := range request.Calls {
		outlined := jobs.Call{Function: c.Function}
		if len(c.Args)+len(c.Kwargs) > 0 {
			outlined.Args = []jobs.Value{jobs.Text(Hidden)}
		}
		outline.Calls = append(outline.Calls, outlined)
	}
	return outline
}

// outlineOf returns a job without its arguments and metadata.
func outlineOf(job *jobs.Job) *jobs.Job {
	outline := *job
	outline.Request, outline.Nonce = outlineOfRequest(job.Request), ""
	if job.Asker != nil {
		outline.Asker = &jobs.Asker{ID: job.Asker.ID}
	}
	return &outline
}

// Shown returns as much of a report as a reader may see, which may be nil. It changes the report.
func Shown(reader *jobs.Asker, report *jobs.Report) *jobs.Report {
	switch ScopeOf(reader, report.Job) {
	case Nothing:
		return nil
	case Outline:
		report.Job = outlineOf(report.Job)
		for i, result := range report.Results {
			if result.Outcome == jobs.Returned {
				report.Results[i].Value, report.Results[i].Outputter = jobs.Text(Hidden), ""
			}
		}
	}
	return report
}
