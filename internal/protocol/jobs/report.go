package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// Report is the state of one job, folded from its entries.
type Report struct {
	Job *Job `json:"job"`
	// Results has one for each of Job.Targets, in the same order.
	Results []Result `json:"results"`
	// CancelledBy is the user who cancelled the job, if anyone did.
	CancelledBy string `json:"cancelled_by,omitempty"`
	// Trees holds the version of the state and pillar trees that the job reads, if it reads any.
	// An orchestration that updates the trees has further ones, in order.
	Trees []string `json:"trees,omitempty"`
	// Done is set once the job's owner has seen an outcome for every target.
	Done bool `json:"done"`

	pending int
	// window is nil unless the job is a batch.
	window *window
}

// NewReport returns the state of a job that has just been stored.
func NewReport(job *Job) *Report {
	r := &Report{Job: job, Results: make([]Result, len(job.Targets)), pending: len(job.Targets)}
	for i, agent := range job.Targets {
		r.Results[i] = Result{Agent: agent, Outcome: Pending}
	}

	if job.Batch != nil {
		r.window = newWindow(job)
	}

	r.noteTrees(job.Trees)
	for _, agent := range job.Unknown {
		reason := ReasonUnknown
		if _, undecided := slices.BinarySearch(job.Undecided, agent); undecided {
			reason = ReasonUndecided
		}
		r.settle(Result{Agent: agent, Outcome: Undelivered, Reason: reason, Time: job.Created})
	}

	// A queued job and a batch wait for the agents that are offline. Any job waits for those that have only just gone.
	if job.QueueFor == 0 && job.Batch == nil {
		for _, agent := range job.Offline {
			if !job.IsAway(agent) {
				r.settle(Result{Agent: agent, Outcome: Undelivered, Reason: ReasonOffline, Time: job.Created})
			}
		}
	}
	return r
}

// Apply folds in one entry, and reports whether it changed an agent's result.
func (r *Report) Apply(e *Entry) bool {
	switch e.Kind {
	case KindReturn, KindOutcome:
		return !r.isStaleOutcome(e) && !r.hold(e) && r.settle(e.Result())
	case KindBack:
		return r.applyBack(e)
	case KindCancel:
		r.CancelledBy = cmp.Or(r.CancelledBy, e.Reason, "unknown")
	case KindTrees:
		r.noteTrees(e.Trees)
	case KindDone:
		r.Done = true
		r.releaseHeld()
	}

	if r.window != nil {
		r.applyToBatch(e)
	}
	return false
}

// noteTrees skips a repeat, since several controllers may record one version.
func (r *Report) noteTrees(version string) {
	if version != "" && (len(r.Trees) == 0 || r.Trees[len(r.Trees)-1] != version) {
		r.Trees = append(r.Trees, version)
	}
}

// certainty ranks outcomes: only a more certain one replaces another.
func certainty(outcome Outcome) int {
	switch outcome {
	case Pending:
		return 0
	case Lost:
		return 1
	case Returned:
		return 3
	}
	return 2
}

func (r *Report) settle(result Result) bool {
	i, targeted := slices.BinarySearch(r.Job.Targets, result.Agent)
	if !targeted || certainty(result.Outcome) <= certainty(r.Results[i].Outcome) {
		return false
	}
	if r.Results[i].Outcome == Pending {
		r.pending--
	}
	if r.window != nil {
		r.window.settle(i, r.Results[i], result)
	}

	r.Results[i] = result
	return true
}

// Pending returns how many targets have no outcome yet.
func (r *Report) Pending() int { return r.pending }

// Status is where a job stands.
type Status string

// The statuses of a job.
const (
	StatusRunning   Status = "running"
	StatusPaused    Status = "paused"
	StatusFinished  Status = "finished"
	StatusCancelled Status = "cancelled"
)

// Summary is a job in a few lines. It holds no arguments and no returns.
type Summary struct {
	ID ID `json:"jid"`
	// Status comes early, since `nats kv get` shows 120 bytes unless it has --raw.
	Status     Status    `json:"status"`
	Function   string    `json:"function"`
	Target     string    `json:"target"`
	TargetType string    `json:"target_type"`
	User       string    `json:"user"`
	Created    time.Time `json:"created"`
	// StartedBy names the schedule, reaction, setting or other job that started it. It is empty for a person's command.
	StartedBy string `json:"started_by,omitempty"`
	// Asker and AskerKey are the ID and the Key of the job's, if it has one.
	Asker    string `json:"asker,omitempty"`
	AskerKey string `json:"asker_key,omitempty"`
	// Owner is the controller that delivers the job, or that did.
	Owner  string `json:"owner,omitempty"`
	Counts Counts `json:"counts"`
	// Batch is zero unless the job is one.
	Batch BatchState `json:"batch,omitzero"`
}

// Counts says how many of a job's targets have each outcome. Failed is a part of Returned.
type Counts struct {
	Targets     int `json:"targets"`
	Returned    int `json:"returned"`
	Failed      int `json:"failed"`
	Undelivered int `json:"undelivered"`
	Cancelled   int `json:"cancelled"`
	Lost        int `json:"lost"`
	Pending     int `json:"pending"`
}

// maxSummaryTarget keeps a long list of ids out of a summary.
const maxSummaryTarget = 256

// Summary sums the report up.
func (r *Report) Summary() Summary {
	job := r.Job
	summary := Summary{
		ID: job.ID, Function: job.Function(), User: job.User, Created: job.Created.UTC(), Status: StatusRunning,
		Target: cmp.Or(job.Target.Expr, strings.Join(job.Target.IDs, ",")), TargetType: targetType(job),
		Counts: Counts{Targets: len(r.Results), Pending: r.pending}, Batch: r.Batch(), StartedBy: job.startedBy(),
	}

	if summary.Batch.Paused != "" {
		summary.Status = StatusPaused
	}
	if job.Asker != nil {
		summary.Asker, summary.AskerKey = job.Asker.ID, job.Asker.Key
	}
	if len(summary.Target) > maxSummaryTarget {
		summary.Target = strings.ToValidUTF8(summary.Target[:maxSummaryTarget], "") + "…"
	}
	if r.pending == 0 {
		summary.Status = StatusFinished
		if r.CancelledBy != "" {
			summary.Status = StatusCancelled
		}
	}

	for _, result := range r.Results {
		switch result.Outcome {
		case Returned:
			summary.Counts.Returned++
			if !result.Succeeded() {
				summary.Counts.Failed++
			}
		case Undelivered:
			summary.Counts.Undelivered++
		case Cancelled:
			summary.Counts.Cancelled++
		case Lost:
			summary.Counts.Lost++
		}
	}

	return summary
}

// Report returns the state of a job that a controller issued, with the
// returned values or without. It fails with bus.NotFound.
func (l *Ledger) Report(ctx context.Context, id ID, withValues bool) (*Report, error) {
	reader, err := l.followJob(id)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	var report *Report
	err = reader.CatchUp(ctx, func(e Entry) error {
		switch {
		case report == nil && e.Kind != KindJob:
			return notFound(id)
		case report == nil:
			job, err := l.JobOf(ctx, &e)
			if err == nil {
				report = NewReport(job)
			}
			return err
		case e.Transient:
			e.discard()
		case !withValues:
			e.Data = nil
		case e.Kind == KindReturn:
			if err := l.Load(ctx, &e); err != nil {
				return err
			}
		}

		report.Apply(&e)
		return nil
	})
	if err == nil && report == nil {
		err = notFound(id)
	}
	return report, err
}

// Location is where the return of a run without a stored job lies.
type Location struct {
	JID      ID     `json:"jid"`
	Agent    string `json:"agent"`
	Position uint64 `json:"position"`
}

// RunReport returns the run at a location.
func (l *Ledger) RunReport(ctx context.Context, at Location) (*Report, error) {
	m, err := l.origin.next(ctx, "", at.Position)
	if err != nil {
		return nil, err
	}

	for _, e := range unpack(m) {
		if e.Run != nil && e.JID == at.JID && e.Agent == at.Agent {
			report := NewReport(e.runJob())
			err := l.Load(ctx, &e)
			report.Apply(&e)
			report.Done = true
			return report, err
		}
	}
	return nil, notFound(at.JID)
}
