package beacon

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func openProcesses(_ *function.Call, config []value.Value) (Watcher, error) {
	wanted, err := section(merged(config), "processes")
	return pollFunc(func(c *function.Call) (events []*value.Dict, err error) {
		pids, err := process.PidsWithContext(c.Ctx)
		if err != nil {
			return nil, err
		}
		present := map[string]bool{}
		for _, pid := range pids {
			if name, gone := (&process.Process{Pid: pid}).NameWithContext(c.Ctx); gone == nil {
				present[name] = true
			}
		}
		for key, when := range wanted.All() {
			name, verdict := value.Text(key), value.False
			switch when {
			case value.Str("running"):
				verdict = value.Str("Running")
			case value.Str("stopped"):
				verdict = value.Str("Stopped")
			}
			if present[name] == (when == value.Str("running")) {
				events = append(events, value.NewDict().Set(name, verdict))
			}
		}
		return events, nil
	}), err
}

type service struct {
	name string
	// pidFile, if it outlasts the service, shows that the service did not stop cleanly.
	pidFile               string
	onChange, emitAtStart bool
	delay                 time.Duration

	// last is nil before the first poll. changed is zero unless a change waits to be reported.
	last    value.Value
	changed time.Time
}

type services []*service

func openServices(_ *function.Call, config []value.Value) (Watcher, error) {
	listed, err := section(merged(config), "services")
	var all services
	for name, v := range listed.All() {
		options, ok := v.(*value.Dict)
		if !ok && !value.IsNone(v) {
			return nil, fmt.Errorf("the options of the service %s must be a mapping", value.Text(name))
		}
		s := &service{name: value.Text(name), emitAtStart: true}
		err := flags(options, map[string]*bool{"onchangeonly": &s.onChange, "emitatstartup": &s.emitAtStart})
		if err != nil {
			return nil, fmt.Errorf("the service %s: %w", s.name, err)
		}
		if delay := options.At("delay"); value.Truth(delay) {
			seconds, ok := number(delay)
			if !ok || seconds < 0 || seconds > maxInterval.Seconds() {
				return nil, fmt.Errorf("the service %s: delay must be a number of seconds", s.name)
			}
			s.delay = time.Duration(seconds * float64(time.Second))
		}
		if path := options.At("uncleanshutdown"); value.Truth(path) {
			s.pidFile = value.Text(path)
		}
		all = append(all, s)
	}
	return all, err
}

func (all services) Poll(c *function.Call) (events []*value.Dict, err error) {
	for _, s := range all {
		name := value.Str(s.name)
		running, failed := c.Invoke("service.status", []value.Value{name}, nil)
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("the service %s: %w", name, failed))
			continue
		}
		if !s.due(running, time.Now()) {
			continue
		}
		status := value.NewDict().Set("running", running)
		if s.pidFile != "" && !value.Truth(running) {
			_, missing := os.Stat(s.pidFile)
			status.Set("uncleanshutdown", value.Bool(missing == nil))
		}
		events = append(events, value.NewDict().Set(s.name, status).Set("service_name", name).Set("tag", name))
	}
	return events, err
}

// due reports a change once it has stood for the delay.
func (s *service) due(running value.Value, now time.Time) bool {
	if !s.onChange {
		return true
	}
	if s.last == nil && s.emitAtStart || s.last != nil && !value.Equal(s.last, running) {
		s.changed = now
	}
	s.last = running

	if s.changed.IsZero() || now.Sub(s.changed) < s.delay {
		return false
	}
	s.changed = time.Time{}
	return true
}
