package returner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// oneByOne holds the built-in returners that take one event at a time.
var oneByOne = map[string]Func{"syslog": eventToSyslog, "webhook": toWebhook}

var errTakesNoEvents = errors.New("no returner of that name takes events. Those built in are rawfile_json, syslog " +
	"and webhook; one in _returners needs a function event_return, and `brine run saltutil.sync_returners`")

// TakesEvents reports whether a built-in returner of that name takes events.
func TakesEvents(name string) bool { return name == "rawfile_json" || oneByOne[name] != nil }

// CheckForEvents fails if SendEvents would find no such returner. It delivers nothing.
func (s *Set) CheckForEvents(ctx context.Context, name string) error {
	return s.await(ctx, func(*function.Call) error {
		custom, err := s.function(name + ".event_return")
		if err == nil && custom == nil && !TakesEvents(name) {
			return errTakesNoEvents
		}
		return err
	})
}

// CheckForReturns is CheckForEvents for SendReturn.
func (s *Set) CheckForReturns(ctx context.Context, name string) error {
	return s.await(ctx, func(*function.Call) error {
		_, err := s.find(name)
		return err
	})
}

// SendEvents gives a returner events, each a map of tag and data, and returns how many of them it has taken.
// Unlike Submit it waits, and leaves a failure to the caller.
func (s *Set) SendEvents(ctx context.Context, name string, events []*value.Dict) (int, error) {
	var taken atomic.Int64
	err := s.await(ctx, func(c *function.Call) error {
		custom, err := s.function(name + ".event_return")
		switch {
		case err != nil:
			return err
		case custom != nil:
			list := value.NewList()
			for _, event := range events {
				list.Append(event)
			}
			return custom(c, list)
		case name == "rawfile_json":
			return eventsToFile(c, events)
		}

		deliver := oneByOne[name]
		if deliver == nil {
			return errTakesNoEvents
		}
		for _, event := range events {
			if err := deliver(c, encodable(event)); err != nil {
				return err
			}
			taken.Add(1)
		}
		return nil
	})

	if err != nil {
		return int(taken.Load()), err
	}
	return len(events), nil
}

// SendJob gives a job to a returner's save_load, if it has that function.
func (s *Set) SendJob(ctx context.Context, name string, job *value.Dict) error {
	return s.await(ctx, func(c *function.Call) error {
		save, err := s.function(name + ".save_load")
		if save == nil {
			return err
		}
		return save(c, job.At("jid"), job)
	})
}

// SendReturn gives one return to a returner, and waits for it.
func (s *Set) SendReturn(ctx context.Context, name string, ret *value.Dict) error {
	return s.await(ctx, func(c *function.Call) error {
		deliver, err := s.find(name)
		if err != nil {
			return err
		}
		if _, err := encode(ret); err != nil {
			ret = ret.Copy().Set("return", leftOut(err)).Set("fun_args", value.NewList())
		}
		return deliver(c, ret)
	})
}

func (s *Set) function(name string) (func(*function.Call, ...value.Value) error, error) {
	if s.LookupFunction == nil {
		return nil, nil
	}
	return s.LookupFunction(name)
}

// await bounds a delivery by the timeout, even one that is stuck in the kernel.
func (s *Set) await(ctx context.Context, deliver func(*function.Call) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, s.errLate())
	defer cancel()

	done := make(chan error, 1)
	go func() {
		defer func() {
			if recover() != nil {
				done <- errCrashed
			}
		}()
		done <- deliver(&function.Call{Ctx: ctx, Env: s.Env, Job: &function.Job{}})
	}()

	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func leftOut(why error) value.Value { return value.Str(fmt.Sprintf("[left out: %v]", why)) }

// encodable drops data that JSON cannot hold, since one such event must not hold up all that follow.
func encodable(event *value.Dict) *value.Dict {
	if _, err := encode(event); err != nil {
		return event.Copy().Set("data", leftOut(err))
	}
	return event
}

// eventsToFile syncs, because events that a returner has taken are not offered again.
func eventsToFile(c *function.Call, events []*value.Dict) error {
	var lines []byte
	for _, event := range events {
		line, err := encode(encodable(event))
		if err != nil {
			return err
		}
		lines = append(lines, line...)
		lines = append(lines, '\n')
	}
	return appendToFile(c, optionsOf(c, "rawfile_json", value.NewDict()), lines, true)
}

func eventToSyslog(c *function.Call, event *value.Dict) error {
	err := toSyslog(c, event)
	if errors.Is(err, syscall.EMSGSIZE) {
		return toSyslog(c, event.Copy().Set("data", leftOut(syscall.EMSGSIZE)))
	}
	return err
}
