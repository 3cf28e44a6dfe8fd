//go:build unix

package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func (s *site) expectExactly(want string, words ...string) {
	s.Helper()
	if got := s.call(words...); got != want {
		s.Errorf("%q gave %q, want %q", words, got, want)
	}
}

// jobTable forgets a job that is told to end.
type jobTable struct {
	jobs    []*function.Job
	signals []string
}

func (j *jobTable) Running() []*function.Job { return j.jobs }

func (j *jobTable) add(id, fun string) {
	job := &function.Job{ID: id, Description: value.NewDict().Set("fun", value.Str(fun)).Set("pid", value.Int(7))}
	job.Signal = func(signal syscall.Signal) {
		j.signals = append(j.signals, fmt.Sprintf("%s:%d", id, signal))
		if signal != syscall.SIGCONT {
			j.jobs = slices.DeleteFunc(j.jobs, func(other *function.Job) bool { return other == job })
		}
	}
	j.jobs = append(j.jobs, job)
}

func TestJobFunctionsReachOnlyTheJobsNamed(t *testing.T) {
	s, table := newSite(t, nil), &jobTable{}
	s.env.Jobs = table
	table.add("1", "state.apply")
	table.add("2", "cmd.run")
	table.add("3", "cmd.run")
	table.add("", "saltutil.kill_all_jobs") // the caller
	s.expectExactly("[{'fun': 'state.apply', 'pid': 7}]", "saltutil.is_running", "state.*")
	s.expectExactly("{'fun': 'cmd.run', 'pid': 7}", "saltutil.find_job", "2")
	s.expectExactly("", "saltutil.kill_job", "9")
	s.expect("from 0 to 64", "saltutil.signal_job", "2", "65")
	s.expect("sent to job 1", "saltutil.signal_job", "1", fmt.Sprint(int(syscall.SIGCONT)))
	s.expectExactly("Signal 15 sent to job 2 at pid 7", "saltutil.term_job", "2")
	s.expectExactly("{}", "saltutil.find_job", "2")
	s.expect("Signal 9 sent to job 3", "saltutil.kill_all_jobs")
	s.expectExactly("[]", "saltutil.running")
	if want := []string{fmt.Sprintf("1:%d", syscall.SIGCONT), "2:15", "1:9", "3:9"}; !slices.Equal(table.signals, want) {
		t.Errorf("sent %q, want %q", table.signals, want)
	}
}

type eventSink func(tag string, data value.Value) error

func (send eventSink) Send(_ context.Context, tag string, data value.Value) error {
	return send(tag, data)
}

func TestEventsHoldOnlyWhatWasAskedFor(t *testing.T) {
	t.Setenv("STAGE", "blue")
	s, sent := newSite(t, map[string]string{"pillar/p.sls": "open: 1\nsecret: 2"}), ""
	s.env.Events = eventSink(func(tag string, data value.Value) error {
		sent = tag + " " + value.Repr(data)
		return nil
	})
	for want, words := range map[string][]string{
		"a/b {}":                                 {"event.send", "a/b"},
		"t {'x': 1, 'y': 3}":                     {"event.send", "t", "{x: 1}", "x=2", "y=3"},
		"t {'pillar': {'open': 1}}":              {"event.send", "t", "with_pillar=[open]"},
		"t {'pillar': {'open': 1, 'secret': 2}}": {"event.send", "t", "with_pillar=True"},
		"t {'grains': {'id': 'web1'}}":           {"event.send", "t", "with_grains=[id]"},
		"t {'environ': {'STAGE': 'blue'}}":       {"event.send", "t", "with_env=[STAGE]"},
		"t [1]":                                  {"event.fire_master", "[1]", "t"},
	} {
		if s.expectExactly("True", words...); sent != want {
			t.Errorf("%q sent %s, want %s", words, sent, want)
		}
	}
	s.env.Events = eventSink(func(string, value.Value) error { return errors.New("the outbox is full") })
	s.expect("the outbox is full", "event.send", "t")
}
