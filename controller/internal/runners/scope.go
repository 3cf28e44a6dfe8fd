package runners

import (
	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

// asker returns the user for whom a runner runs, or nil for the admin and the controller itself.
func (r *Runners) asker(c *function.Call) (*jobs.Asker, error) {
	if c.Job.ID == "" {
		return nil, nil //nolint:nilnil // nil is the admin
	}
	job, err := r.Ledger.Job(c.Ctx, jobs.ID(c.Job.ID))
	if err != nil {
		return nil, err
	}
	return job.Asker, nil
}

type targetArgs struct {
	Tgt     value.Value `arg:"tgt" doc:"selects the agents"`
	TgtType string      `arg:"tgt_type=glob" doc:"how tgt is read, such as list, grain or compound"`
}

// target reads a runner's target, if its user may use it.
func (r *Runners) target(c *function.Call, a targetArgs) (targeting.Target, error) {
	asker, err := r.asker(c)
	if err != nil {
		return targeting.Target{}, err
	}

	target := topfile.Target(a.Tgt, a.TgtType)
	return target, r.Gate.CheckTarget(asker, target)
}

func (r *Runners) resolve(c *function.Call, a targetArgs) ([]string, error) {
	target, err := r.target(c, a)
	if err != nil {
		return nil, err
	}
	ids, _, err := r.Fleet.Resolve(c.Ctx, target)
	return ids, err
}

// outlined returns what Job.Describe gave, without the arguments, the metadata and a target by pillar.
func outlined(description *value.Dict) *value.Dict {
	outline := value.NewDict()
	for _, key := range []string{"jid", "fun", "tgt", "tgt_type", "user", "pid"} {
		if v, ok := description.Get(key); ok {
			outline.Set(key, v)
		}
	}

	if access.TargetIsPrivate(value.Text(outline.At("tgt_type")), value.Text(outline.At("tgt"))) {
		outline.Set("tgt", value.Str(access.Hidden))
	}
	if value.Truth(description.At("arg")) {
		return outline.Set("arg", value.NewList(value.Str(access.Hidden)))
	}
	return outline.Set("arg", value.NewList())
}

// shownRow cuts a row down to what a reader may see, and reports whether that is anything.
func shownRow(reader *jobs.Asker, row *history.Row) bool {
	scope := access.ScopeOfSummary(reader, &row.Summary)
	if scope == access.Outline {
		description, _ := value.DecodeCBORDict(row.Description)
		row.Description, _ = value.EncodeCBOR(outlined(description))
	}
	return scope != access.Nothing
}

// shownDescription is shownRow for a job that is running. It returns nil for one that is hidden.
func (r *Runners) shownDescription(c *function.Call, reader *jobs.Asker, description *value.Dict) *value.Dict {
	if reader == nil {
		return description
	}

	job, err := r.Ledger.Job(c.Ctx, jobs.ID(value.Text(description.At("jid"))))
	if err != nil {
		job = &jobs.Job{} // as one that an agent started, it is nobody's
	}

	switch access.ScopeOf(reader, job) {
	case access.Whole:
		return description
	case access.Outline:
		return outlined(description)
	}
	return nil
}
