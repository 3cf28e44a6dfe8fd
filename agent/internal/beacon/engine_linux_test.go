package beacon

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// rig is an engine on a site, with a record of its events.
type rig struct {
	*statetest.Site
	engine *Engine
	pillar atomic.Pointer[value.Dict]

	mu     sync.Mutex
	events strings.Builder
}

func newRig(t *testing.T, configured string) *rig {
	r := &rig{Site: statetest.New(t, "")}
	beacons, _ := parse(r.Site, configured).(*value.Dict)
	r.engine = New(Options{
		Env: r.Env, Configured: beacons, Dir: filepath.Join(r.Dir, "data"), Loop: minInterval,
		Emit: func(tag string, data *value.Dict) error { return r.Send(context.Background(), tag, data) },
	})
	r.Env.Events, r.Env.Beacons = r, r.engine
	r.Env.Settings = r.Env.Settings.With(value.NewDict().Set("conf_file", value.Str(filepath.Join(r.Dir, "minion"))))
	t.Cleanup(r.engine.Stop)
	return r
}

func (r *rig) Send(_ context.Context, tag string, data value.Value) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events.WriteString(strings.ReplaceAll(tag+" "+value.Repr(data)+"\n", r.Dir, "$D"))
	return nil
}

func (r *rig) count(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.events.String(), text)
}

// await runs a script until more events hold a text.
func (r *rig) await(script, text string, more int) {
	r.Helper()
	giveUp, want := time.Now().Add(90*time.Second), max(r.count(text)+more, 1)
	for ; r.count(text) < want; time.Sleep(minInterval) {
		if r.Shell(script); time.Now().After(giveUp) {
			r.Fatalf("no event has %q", text)
		}
	}
}

func (r *rig) setPillar(text string) {
	pillar, _ := parse(r.Site, text).(*value.Dict)
	r.pillar.Store(pillar)
	r.engine.Sync()
}

func (r *rig) expectRunning(want ...string) {
	r.Helper()
	r.engine.mu.Lock()
	defer r.engine.mu.Unlock()
	for _, name := range want {
		if _, ok := r.engine.running[name]; !ok {
			r.Errorf("%s does not run", name)
		}
	}
	if len(r.engine.running) != len(want) {
		r.Errorf("%d beacons run, want %q", len(r.engine.running), want)
	}
}

func TestBrokenBeaconsBlockNoOther(t *testing.T) {
	r := newRig(t, "{load: [averages: 3], stuck: [], crashes: [], fails: [], mem: [beacon_module: memusage, percent: 0]}")
	r.engine.Lookup = func(_ context.Context, name string) Opener {
		poll, ok := map[string]pollFunc{
			"stuck":   func(c *function.Call) ([]*value.Dict, error) { <-c.Ctx.Done(); return nil, nil },
			"crashes": func(*function.Call) ([]*value.Dict, error) { panic("oops") },
			"fails": func(*function.Call) ([]*value.Dict, error) {
				return []*value.Dict{value.NewDict().Set("tag", value.Str("a\nb"))}, errors.New("no luck")
			},
		}[name]
		if !ok {
			return nil
		}
		return func(*function.Call, []value.Value) (Watcher, error) { return poll, nil }
	}
	r.engine.Start(r.pillar.Load)
	r.await("", "salt/minion/web1/beacon/error {'beacon': 'load', 'error': 'the configuration needs averages", 0)
	r.await("", "it crashed: oops", 0)
	r.await("", "salt/beacon/web1/mem/ {'memusage': ", 3)
	r.await("", "salt/beacon/web1/fails/a?b {'id': 'web1'}", 3)
	if n := r.count("no luck"); n != 1 {
		t.Errorf("a lasting fault was reported %d times", n)
	}
}

func TestEngineFollowsThePillarAndTheTable(t *testing.T) {
	r := newRig(t, "{memusage: [percent: 0], load: [enabled: false]}")
	r.engine.Start(r.pillar.Load)
	r.expectRunning("memusage")
	r.setPillar("beacons: {diskusage: [/: 0], memusage: [percent: 200]}")
	r.await("", "/diskusage/", 1)
	r.await("", "/memusage/", 2)
	r.setPillar("_errors: [broken]")
	r.expectRunning("memusage", "diskusage")
	r.Call("beacons.disable")
	r.expectRunning()
	r.Call("beacons.enable")
	r.setPillar("{}")
	r.expectRunning("memusage")

	r.Call("beacons.add", "once", "[{beacon_module: memusage}, {percent: 0}, {run_once: true}]")
	for runs := 1; runs <= 2; runs++ {
		for !strings.Contains(value.Text(r.Call("beacons.list", "False").Value), "{'run_once': True}, {'enabled': False}") {
			r.await("", "/memusage/", 1)
		}
		if r.await("", "/memusage/", 3); r.count("/once/") != runs {
			t.Fatalf("run_once fired %d times, want %d", r.count("/once/"), runs)
		}
		r.Call("beacons.enable_beacon", "once")
	}
}

func TestIntervalHoldsAndCoalesces(t *testing.T) {
	r := newRig(t, "{memusage: [percent: 0, interval: 3600], inotify: [files: {$D: {mask: [attrib]}}, interval: 3600, coalesce: true]}")
	l := &loop{engine: r.engine, name: "inotify"}
	var err error
	l.beacon, err = r.engine.open(callOf(r.Site), l.name, r.engine.Configured.At(l.name))
	r.Must(err)
	for range 3 {
		l.attempt(t.Context(), l.poll)
		r.Shell("touch f")
	}
	if l.send(); r.count("IN_ATTRIB") != 1 {
		t.Errorf("%d events were sent for one repeated change", r.count("IN_ATTRIB"))
	}
	r.engine.Start(r.pillar.Load)
	r.setPillar("beacons: {diskusage: [/: 0]}")
	if r.await("touch f", "/diskusage/", 10); r.count("/memusage/")+r.count("/inotify/") != 1 {
		t.Error("a beacon fired before its interval")
	}
}

func TestStateRunsAreNotReported(t *testing.T) {
	r := newRig(t, "inotify: [files: {$D: {mask: [create]}}, disable_during_state_run: true]")
	l := &loop{engine: r.engine, name: "inotify"}
	var err error
	l.beacon, err = r.engine.open(callOf(r.Site), l.name, r.engine.Configured.At(l.name))
	r.Must(err)
	r.Must(l.poll(callOf(r.Site)))
	// The whole run falls between two polls.
	r.Apply("$D/by-state: file.touch", false)
	r.Must(l.poll(callOf(r.Site)))
	r.Shell("test -e by-state; touch by-hand")
	r.Must(l.poll(callOf(r.Site)))
	if l.send(); r.count("by-state") != 0 || r.count("by-hand") != 1 {
		t.Errorf("got %s", r.events.String())
	}
}

func TestStates(t *testing.T) {
	r := newRig(t, "")
	step := func(sls, want string) {
		t.Helper()
		before := value.Text(r.Call("beacons.list").Value)
		if r.Untouched(sls, true); value.Text(r.Call("beacons.list").Value) != before {
			t.Errorf("%s changed the table under test", sls)
		}
		for range 2 {
			outcome := r.Apply(sls, false)
			if got := value.Text(r.Call("beacons.list", "False").Value); outcome.Result != "True" || got != want {
				t.Errorf("%s: %+v left %s", sls, outcome, got)
			}
		}
		if outcome := r.Apply(sls, false); outcome.Changes != "{}" {
			t.Errorf("%s changes again: %+v", sls, outcome)
		}
	}
	step("memusage: {beacon.present: [percent: 90%]}", "{'memusage': [{'percent': '90%'}]}")
	step("memusage: {beacon.present: [percent: 80%, save: true]}", "{'memusage': [{'percent': '80%'}]}")
	r.Expect("cat minion.d/beacons.conf", "beacons:\n  memusage:\n  - percent: 80%")
	r.Refuse("memusage: {beacon.present: [percent: lots]}", "percent needs a percentage")
	step("memusage: beacon.disabled", "{'memusage': [{'percent': '80%'}, {'enabled': False}]}")
	step("memusage: beacon.enabled", "{'memusage': [{'percent': '80%'}, {'enabled': True}]}")
	step("memusage: {beacon.absent: [save: true]}", "{}")
	r.Expect("cat minion.d/beacons.conf", "")
}
