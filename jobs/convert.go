package jobs

import (
	"iter"
	"slices"

	wire "github.com/brinemesh/brine/internal/protocol/jobs"
)

// This file converts between the public types and those that the mesh sends and stores, so that those can change
// without breaking a program.

func convertAll[From, To any](all []From, convert func(From) To) []To {
	var converted []To
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
}

func convertEach[From, To any](items iter.Seq2[From, error], convert func(From) To) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		for item, err := range items {
			if !yield(convert(item), publicError(err)) {
				return
			}
		}
	}
}

// convertOptional returns nil for nil.
func convertOptional[From, To any](item *From, convert func(From) To) *To {
	if item == nil {
		return nil
	}
	return new(convert(*item))
}

func (r Request) toWire() wire.Request {
	return wire.Request{
		Target:       r.Target,
		Runner:       r.Runner,
		Wheel:        r.Wheel,
		Calls:        convertAll(r.Calls, Call.toWire),
		User:         r.User,
		Metadata:     wire.Value(r.Metadata),
		Subset:       r.Subset,
		Batch:        convertOptional(r.Batch, Batch.toWire),
		Follow:       r.Follow,
		QueueFor:     r.QueueFor,
		Timeout:      r.Timeout,
		Returners:    r.Returners,
		ReturnConfig: r.ReturnConfig,
		ReturnKwargs: wire.Value(r.ReturnKwargs),
		Executors:    r.Executors,
		ExecutorOpts: wire.Value(r.ExecutorOpts),
	}
}

func (c Call) toWire() wire.Call {
	args := convertAll(c.Args, func(arg Value) wire.Value { return wire.Value(arg) })
	return wire.Call{Function: c.Function, Args: args, Kwargs: wire.Value(c.Kwargs)}
}

func (b Batch) toWire() wire.Batch {
	return wire.Batch{
		Size:           wire.Amount(b.Size),
		Wait:           b.Wait,
		Failhard:       b.Failhard,
		MaxFailures:    wire.Amount(b.MaxFailures),
		Canary:         b.Canary,
		SkipLost:       b.SkipLost,
		RestartTimeout: b.RestartTimeout,
		FalseFails:     b.FalseFails,
	}
}

func (o EventOptions) toWire() wire.EventOptions {
	options := wire.EventOptions{Since: o.Since, After: o.After.at, Stored: o.Stored, Match: o.Match}
	if o.Began != nil {
		options.Began = func(at wire.Position) { o.Began(Position{at}) }
	}
	return options
}

// jobOf makes a deep copy, since the client caches the job and a watch goes on reading it.
func jobOf(job *wire.Job) *Job {
	if job == nil {
		return nil
	}
	return &Job{
		ID:      ID(job.ID),
		Request: requestOf(job.Request),
		Created: job.Created,
		Parent:  ID(job.Parent),
		Targets: slices.Clone(job.Targets),
		Offline: slices.Clone(job.Offline),
		Unknown: slices.Clone(job.Unknown),
	}
}

func copyOf(v wire.Value) Value { return Value(slices.Clone(v)) }

func requestOf(r wire.Request) Request {
	target := r.Target
	target.IDs = slices.Clone(target.IDs)

	return Request{
		Target:       target,
		Runner:       r.Runner,
		Wheel:        r.Wheel,
		Calls:        convertAll(r.Calls, callOf),
		User:         r.User,
		Metadata:     copyOf(r.Metadata),
		Subset:       r.Subset,
		Batch:        convertOptional(r.Batch, batchOf),
		Follow:       r.Follow,
		QueueFor:     r.QueueFor,
		Timeout:      r.Timeout,
		Returners:    slices.Clone(r.Returners),
		ReturnConfig: r.ReturnConfig,
		ReturnKwargs: copyOf(r.ReturnKwargs),
		Executors:    slices.Clone(r.Executors),
		ExecutorOpts: copyOf(r.ExecutorOpts),
	}
}

func callOf(c wire.Call) Call {
	return Call{Function: c.Function, Args: convertAll(c.Args, copyOf), Kwargs: copyOf(c.Kwargs)}
}

func batchOf(b wire.Batch) Batch {
	return Batch{
		Size:           Amount(b.Size),
		Wait:           b.Wait,
		Failhard:       b.Failhard,
		MaxFailures:    Amount(b.MaxFailures),
		Canary:         b.Canary,
		SkipLost:       b.SkipLost,
		RestartTimeout: b.RestartTimeout,
		FalseFails:     b.FalseFails,
	}
}

func resultOf(r wire.Result) Result {
	return Result{
		Agent:     r.Agent,
		Outcome:   Outcome(r.Outcome),
		Reason:    r.Reason,
		Value:     Value(r.Value),
		Retcode:   r.Retcode,
		Retcodes:  r.Retcodes,
		Discarded: r.Discarded,
		Time:      r.Time,
	}
}

func reportOf(r *wire.Report) *Report {
	return &Report{
		Job:         jobOf(r.Job),
		Results:     convertAll(r.Results, resultOf),
		CancelledBy: r.CancelledBy,
		Done:        r.Done,
	}
}

func summaryOf(s wire.Summary) Summary {
	return Summary{
		ID:         ID(s.ID),
		Status:     Status(s.Status),
		Function:   s.Function,
		Target:     s.Target,
		TargetType: s.TargetType,
		User:       s.User,
		Created:    s.Created,
		StartedBy:  s.StartedBy,
		Counts:     Counts(s.Counts),
		Batch:      BatchState(s.Batch),
	}
}

func updateOf(u wire.Update) Update {
	return Update{
		Job:        jobOf(u.Job),
		Result:     convertOptional(u.Result, resultOf),
		Output:     (*Output)(u.Output),
		Progress:   convertOptional(u.Progress, progressOf),
		Started:    u.Started,
		Restarting: convertOptional(u.Restarting, resultOf),
		Batch:      (*BatchState)(u.Batch),
	}
}

func progressOf(p wire.Progress) Progress { return Progress{Agent: p.Agent, Step: Value(p.Step)} }

func eventOf(e wire.Event) Event {
	return Event{Tag: e.Tag, Data: Value(e.Data), Time: e.Time, Position: Position{e.Position}}
}
