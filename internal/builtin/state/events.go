package state

import (
	"context"
	"fmt"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
)

// announce reports a state's result as progress, and serves its fire_event.
func (s *session) announce(low, result *value.Dict, number, total int) {
	env, job := s.call.Env, s.call.Job
	wantsProgress := job.Progress != nil || env.Settings.StateEvents
	suffix := low.At("fire_event")
	if !wantsProgress && !value.Truth(suffix) {
		return
	}

	result = secret.Dict(result)
	if wantsProgress {
		s.sendProgress(number, s.eventData(result).Set("len", value.Int(total)))
	}

	if value.Truth(suffix) {
		if suffix == value.True {
			suffix = result.At("name")
		}
		tag := fmt.Sprintf("salt/state_result/%s/%s/%s", job.ID, env.ID, secret.Text(value.Text(suffix)))
		s.sendEvent(tag, s.eventData(result))
	}
}

// eventData returns the data of an event about a result, which is marked if the run is a test.
func (s *session) eventData(result *value.Dict) *value.Dict {
	sender := s.call
	if s.engine.Mock { // it does no more than a test
		sender = sender.Derive(function.Overlay{Opts: value.NewDict().Set("test", value.True)})
	}

	data, _ := sender.EventData(value.NewDict().Set("ret", value.Clone(result))).(*value.Dict)
	return data
}

func (s *session) sendProgress(number int, data *value.Dict) {
	switch job := s.call.Job; {
	case job.Progress != nil:
		job.Progress(number, data)
	case job.Yield != nil: // the controller or an argument asks, which the job could not know at its start
		job.Yield(number, data)
	default:
		s.sendEvent(fmt.Sprintf("salt/job/%s/prog/%s/%d", job.ID, s.call.Env.ID, number), data)
	}
}

// sendEvent sends even if the job has been killed. A failure is not the run's.
func (s *session) sendEvent(tag string, data *value.Dict) {
	env := s.call.Env
	if !function.Present(env.Events) {
		return
	}

	if err := env.Events.Send(context.WithoutCancel(s.call.Ctx), tag, data); err != nil {
		env.Log.Warn().Err(err).Str("jid", s.call.Job.ID).Msg("a state's event was not sent")
	}
}
