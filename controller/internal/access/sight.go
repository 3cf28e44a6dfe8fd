package access

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/jobs"
)

// Sight is how much of a job someone may read.
type Sight int

// The sights. An outline has the function, the user, the targets and their outcomes.
const (
	Nothing Sight = iota
	Outline
	Whole
)

// Hidden stands in for an argument or a return that an outline leaves out.
const Hidden = "[hidden]"

// Asker returns what a job remembers of the principal. It is nil for the admin.
func (p *Principal) Asker() *jobs.Asker {
	if p.ID == "" {
		return nil
	}
	asker := &jobs.Asker{ID: p.ID, Unlimited: p.grants.anything(onAgents), Lists: p.may(asRunner, "jobs.list_jobs") || p.may(asRunner, "jobs.lookup_jid")}
	for _, where := range []place{onAgents, asRunner, asWheel} {
		if asker.Lists && asker.Unlimited && p.grants.anything(where) {
			asker.Reads = append(asker.Reads, string(where))
		}
	}
	return asker
}

// SightOf returns how much of a job a reader gets. A nil reader is the admin.
func SightOf(reader *jobs.Asker, job *jobs.Job) Sight {
	owner := ""
	if job.Asker != nil {
		owner = job.Asker.ID
	}
	return sight(reader, owner, placeOf(&job.Request))
}

// SightOfSummary is SightOf for a job's summary.
func SightOfSummary(reader *jobs.Asker, summary *jobs.Summary) Sight {
	where := place(summary.TargetType)
	if where != asRunner && where != asWheel {
		where = onAgents
	}
	return sight(reader, summary.Asker, where)
}

// Lister returns the test of which jobs a reader may know of.
func Lister(reader *jobs.Asker) func(*jobs.Summary) bool {
	return func(summary *jobs.Summary) bool { return SightOfSummary(reader, summary) != Nothing }
}

func sight(reader *jobs.Asker, owner string, where place) Sight {
	switch {
	case reader == nil || reader.ID == owner || slices.Contains(reader.Reads, string(where)):
		return Whole
	case reader.Lists:
		return Outline
	}
	return Nothing
}

// seesEvent lets all who list jobs know of agents that come and go. Any other event may hold pillar.
func seesEvent(reader *jobs.Asker, e *jobs.Entry) bool {
	if reader == nil || slices.Contains(reader.Reads, string(onAgents)) {
		return true
	}
	return reader.Lists && e.Agent == "" && (e.Tag == "salt/auth" || e.Tag == "salt/key" || strings.HasPrefix(e.Tag, "salt/presence/"))
}

func outlineOfRequest(request jobs.Request) jobs.Request {
	outline := jobs.Request{
		Target: request.Target, Runner: request.Runner, Wheel: request.Wheel, User: request.User,
		Parent: request.Parent, Subset: request.Subset, QueueFor: request.QueueFor, Batch: request.Batch,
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
	return &outline
}

// Shown returns as much of a report as a reader may see, which may be nil. It changes the report.
func Shown(reader *jobs.Asker, report *jobs.Report) *jobs.Report {
	switch SightOf(reader, report.Job) {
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
