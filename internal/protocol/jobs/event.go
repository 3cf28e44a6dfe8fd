package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// stampLayout is how Salt writes an event's time, in UTC.
const stampLayout = "2006-01-02T15:04:05.000000"

// Event is an entry of the ledger as Salt's event bus would show it.
type Event struct {
	Tag  string    `json:"tag"`
	Data Value     `json:"data"`
	Time time.Time `json:"-"`
	// Position is the place just after the event.
	Position Position `json:"-"`
}

// Event returns the event that an entry stands for. Its Tag is empty if there is none.
// If the entry's data is in a blob that has not been loaded, the event says so in its place.
func (l *Ledger) Event(ctx context.Context, e *Entry) (Event, error) {
	return l.EventIf(ctx, e, func(string) bool { return true })
}

// EventIf is Event, but spares the work for a tag that is not wanted.
func (l *Ledger) EventIf(ctx context.Context, e *Entry, wanted func(tag string) bool) (Event, error) {
	if e.Discarded {
		return Event{}, nil // its event was the original's
	}

	var job *Job
	if e.Kind == KindReturn && e.Run == nil {
		job = l.fromCache(e.JID).job // it describes the return whether or not it is still stored
	}
	if job == nil && (e.Kind == KindJob || e.Kind == KindReturn) {
		err := retryThroughElection(ctx, func() (err error) {
			job, err = l.JobOf(ctx, e)
			return err
		})

		// A job that is gone or unreadable must not hold up every reader of events.
		if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
			job = &Job{ID: e.JID}
		} else if err != nil {
			return Event{}, err
		}
	}

	tag := tagOf(e, job)
	if tag == "" || !wanted(tag) {
		return Event{}, nil
	}

	payload := value.Readable(e.Data)
	if e.Data == nil && e.Blob != "" {
		payload = value.Str("[too large for this copy of the event]")
	}

	data := describe(e, job, tag, payload).Set("_stamp", value.Str(e.Time.UTC().Format(stampLayout)))
	return Event{Tag: tag, Data: encodeOrError(data), Time: e.Time, Position: Position{e.Position, e.index + 1}}, nil
}

// tagOf returns an empty text for an entry that is no event.
func tagOf(e *Entry, job *Job) string {
	jid := string(e.JID)
	switch e.Kind {
	case KindEvent:
		return e.Tag
	case KindJob:
		if job.Runner {
			return runnerTag(job) + "/new"
		}
		return "salt/job/" + jid + "/new"
	case KindReturn:
		if job.Runner {
			return runnerTag(job) + "/ret"
		}
		return "salt/job/" + jid + "/ret/" + e.Agent
	case KindProgress:
		return "salt/job/" + jid + "/prog/" + e.Agent + "/" + e.Tag
	case KindOutput, KindOutcome:
		return "brine/job/" + jid + "/" + string(e.Kind) + "/" + e.Agent
	case KindCancel, KindPause, KindResume:
		return "brine/job/" + jid + "/" + string(e.Kind)
	}

	return ""
}

func describe(e *Entry, job *Job, tag string, payload value.Value) *value.Dict {
	agent, data := value.Str(e.Agent), value.NewDict().Set("jid", value.Str(e.JID))
	switch e.Kind {
	case KindEvent:
		fields, ok := payload.(*value.Dict)
		if !ok {
			fields = value.NewDict().Set("data", payload)
		}

		// An agent cannot claim another id or tag in its data.
		if e.Agent != "" {
			fields.Set("id", agent)
			if fields.Has("tag") {
				fields.Set("tag", value.Str(tag))
			}
		}
		return fields
	case KindJob:
		if job.Runner {
			return describeRunner(job)
		}
		return job.describe().Set("minions", value.StrList(job.Targets)).Set("missing", value.StrList(job.Unknown))
	case KindReturn:
		if job.Runner {
			return describeRunner(job).Set("return", payload).Set("success", value.Bool(e.Retcode == 0))
		}
		return describeReturn(e, job, payload)
	case KindProgress:
		data.Set("id", agent).Set("tag", value.Str(tag)).Set("data", payload)
	case KindOutput:
		data.Set("id", agent).Set("text", payload)
	case KindOutcome:
		data.Set("id", agent).Set("outcome", value.Str(e.Outcome)).Set("reason", value.Str(e.Reason))
	case KindCancel, KindResume:
		data.Set("user", value.Str(e.Reason))
	case KindPause:
		data.Set("reason", value.Str(e.Reason))
	}

	return data
}

func runnerTag(job *Job) string {
	if job.Wheel {
		return "salt/wheel/" + string(job.ID)
	}
	return "salt/run/" + string(job.ID)
}

func describeRunner(job *Job) *value.Dict {
	return job.nameSchedule(value.NewDict().Set("fun", job.functions()).Set("jid", value.Str(job.ID)).
		Set("user", value.Str(job.User)).Set("fun_args", job.arguments(false)))
}

func describeReturn(e *Entry, job *Job, payload value.Value) *value.Dict {
	result := e.Result()
	data := value.NewDict().Set("cmd", value.Str("_return")).Set("id", value.Str(e.Agent)).Set("jid", value.Str(e.JID)).
		Set("fun", job.functions()).Set("fun_args", job.arguments(false)).Set("user", value.Str(job.User)).
		Update(job.describeResult(result, payload))
	if len(job.Metadata) > 0 {
		data.Set("metadata", value.Readable(job.Metadata))
	}
	if job.Schedule != "" {
		data.Set("arg", data.At("fun_args")).Set("tgt", value.Str(e.Agent)).Set("tgt_type", value.Str(targetType(job)))
	}
	return job.nameSchedule(data)
}

func targetType(job *Job) string {
	if job.Wheel {
		return "wheel"
	}
	if job.Runner {
		return "runner"
	}
	return string(cmp.Or(job.Target.Type, targeting.Glob))
}
