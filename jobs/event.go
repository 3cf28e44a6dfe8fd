package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/value"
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
	var job *Job
	if e.Kind == KindReturn && e.Run == nil {
		job = l.recall(e.JID).job // it describes the return whether or not it is still stored
	}
	if job == nil && (e.Kind == KindJob || e.Kind == KindReturn) {
		err := persist(ctx, func() (err error) {
			job, err = l.JobOf(ctx, e)
			return err
		})
		if code := bus.CodeOf(err); code == bus.NotFound || code == bus.Refused {
			job = &Job{ID: e.JID}
		} else if err != nil {
			return Event{}, err
		}
	}
	payload := value.Readable(e.Data)
	if e.Data == nil && e.Blob != "" {
		payload = value.Str("[too large for this copy of the event]")
	}
	tag, data := describe(e, job, payload)
	if tag == "" {
		return Event{}, nil
	}
	return Event{tag, encodeOrSay(data.Set("_stamp", value.Str(e.Time.UTC().Format(stampLayout)))), e.Time, Position{e.Position, e.index + 1}}, nil
}

func describe(e *Entry, job *Job, payload value.Value) (string, *value.Dict) {
	jid, agent := string(e.JID), value.Str(e.Agent)
	data := value.NewDict().Set("jid", value.Str(jid))
	switch e.Kind {
	case KindEvent:
		fields, ok := payload.(*value.Dict)
		if !ok {
			fields = value.NewDict().Set("data", payload)
		}
		if e.Agent != "" {
			fields.Set("id", agent)
			if fields.Has("tag") {
				fields.Set("tag", value.Str(e.Tag))
			}
		}
		return e.Tag, fields
	case KindJob:
		if job.Runner {
			return runnerTag(job) + "/new", describeRunner(job)
		}
		return "salt/job/" + jid + "/new", job.describe().Set("minions", value.StrList(job.Targets)).Set("missing", value.StrList(job.Unknown))
	case KindReturn:
		if job.Runner {
			return runnerTag(job) + "/ret", describeRunner(job).Set("return", payload).Set("success", value.Bool(e.Retcode == 0))
		}
		return "salt/job/" + jid + "/ret/" + e.Agent, describeReturn(e, job, payload)
	case KindProgress:
		tag := "salt/job/" + jid + "/prog/" + e.Agent + "/" + e.Tag
		return tag, data.Set("id", agent).Set("tag", value.Str(tag)).Set("data", payload)
	case KindOutput:
		return "brine/job/" + jid + "/output/" + e.Agent, data.Set("id", agent).Set("text", payload)
	case KindOutcome:
		return "brine/job/" + jid + "/outcome/" + e.Agent, data.Set("id", agent).Set("outcome", value.Str(e.Outcome)).Set("reason", value.Str(e.Reason))
	case KindCancel:
		return "brine/job/" + jid + "/cancel", data.Set("user", value.Str(e.Reason))
	case KindPause:
		return "brine/job/" + jid + "/pause", data.Set("reason", value.Str(e.Reason))
	case KindResume:
		return "brine/job/" + jid + "/resume", data.Set("user", value.Str(e.Reason))
	}
	return "", nil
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
