package beacon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/brinemesh/brine/internal/builtin/state"
	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// pollTimeout bounds one poll.
	pollTimeout = time.Minute
	// reopenPause is the wait before a beacon that could not be opened is tried again. Its kind may yet be synced.
	reopenPause = 15 * time.Second
	// maxHeld is how many events wait for the interval. With more, they go early.
	maxHeld = 1000
)

// loop runs one beacon.
type loop struct {
	beacon
	engine           *Engine
	name             string
	failures, unsent daemon.Notice
	// held are the events for the next report, and seen holds their text if they coalesce.
	held []*value.Dict
	seen map[string]bool
	// stateMark is from the last time that the state runs were asked about.
	stateMark time.Time
}

func (l *loop) run(ctx context.Context, config value.Value) {
	open := func(c *function.Call) (err error) {
		l.beacon, err = l.engine.open(c, l.name, config)
		return err
	}
	for !l.attempt(ctx, open) {
		if !retry.Pause(ctx, reopenPause) {
			return
		}
	}
	if closer, ok := l.Watcher.(io.Closer); ok {
		defer closer.Close()
	}
	defer l.send()

	// A stream is read from now on, and more often than it is reported.
	step := l.interval
	if l.follows {
		step = min(step, l.engine.Loop)
		l.attempt(ctx, l.poll)
	}
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	for due := time.Now().Add(l.interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		polled := l.attempt(ctx, l.poll)
		if l.follows && len(l.held) < maxHeld && time.Until(due) > step/2 {
			continue
		}
		due = time.Now().Add(l.interval)
		sent := l.send()
		if l.once && (sent || polled && !l.follows) {
			l.attempt(ctx, l.disable)
			return
		}
	}
}

// errSkipped is a poll that gave way to a state run.
var errSkipped = errors.New("a state run is in progress")

// attempt reports whether a step succeeded, and why not if it failed, crashed or is overdue.
func (l *loop) attempt(ctx context.Context, step func(*function.Call) error) (ok bool) {
	limited, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	overdue := time.AfterFunc(pollTimeout, func() { l.report(fmt.Errorf("it has taken more than %v", pollTimeout)) })
	defer overdue.Stop()
	defer func() {
		if cause := recover(); cause != nil {
			l.report(fmt.Errorf("it crashed: %v", cause))
		}
	}()
	err := step(&function.Call{Ctx: limited, Env: l.engine.Env, Job: &function.Job{}})
	if err == nil {
		l.failures.Clear()
	} else if limited.Err() == nil && !errors.Is(err, errSkipped) {
		l.report(err)
	}
	return err == nil
}

func (l *loop) report(err error) { l.engine.report(&l.failures, l.name, err) }

func (l *loop) poll(c *function.Call) error {
	if l.yieldsToStates && l.seesStates {
		return l.pollAroundStates(c)
	}
	if l.yieldsToStates {
		if live, _, err := state.Activity(c); err != nil || live {
			return cmp.Or(err, errSkipped)
		}
	}
	events, err := l.Poll(c)
	l.hold(events)
	return err
}

// pollAroundStates drops what it sees if any state run overlapped the time since
// the last poll. Most runs are shorter than that, so asking for live ones would miss them.
func (l *loop) pollAroundStates(c *function.Call) error {
	events, failed := l.Poll(c)
	live, mark, err := state.Activity(c)
	if err != nil {
		return err
	}
	if !live && mark.Equal(l.stateMark) {
		l.hold(events)
		return failed
	}
	// A run may have ended just now, and left more.
	l.stateMark = mark
	_, err = l.Poll(c)
	return cmp.Or(failed, err)
}

func (l *loop) hold(events []*value.Dict) {
	for _, data := range events {
		if l.coalesces {
			text := value.Repr(data)
			if l.seen[text] {
				continue
			}
			if l.seen == nil {
				l.seen = map[string]bool{}
			}
			l.seen[text] = true
		}
		l.held = append(l.held, data)
	}
}

// send reports whether there was anything to send.
func (l *loop) send() bool {
	events, id := l.held, l.engine.Env.ID
	l.held, l.seen = nil, nil
	for _, data := range events {
		tag := "salt/beacon/" + id + "/" + l.name + "/"
		if end, ok := data.Delete(value.Str("tag")); ok {
			tag += value.Text(end)
		}
		if err := l.engine.Emit(legalTag(tag), data.Set("id", value.Str(id))); err != nil && l.unsent.Fresh("unsent") {
			l.engine.Env.Log.Error().Err(err).Str("beacon", l.name).Msg("a beacon's events are being dropped")
		}
	}
	return len(events) > 0
}

// legalTag keeps a file with a strange name from going unreported.
func legalTag(tag string) string {
	tag = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, tag)
	return strings.ToValidUTF8(tag[:min(len(tag), jobs.MaxName)], "")
}

// disable marks a beacon that has run once, so that enabling it runs it again. One from the pillar just stays ended.
func (l *loop) disable(c *function.Call) error {
	return l.engine.Edit(c.Ctx, func(own *value.Dict) error {
		if config, ok := own.Get(l.name); ok && c.Ctx.Err() == nil {
			own.Set(l.name, function.WithBeaconEnabled(config, false))
		}
		return nil
	})
}
