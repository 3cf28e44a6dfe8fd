package returner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/builtin/test"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/module"
)

const patience = 90 * time.Second

// rig is a Set with its own folder, for which $D stands in the texts that it takes.
type rig struct {
	*Set
	t   *testing.T
	dir string

	mu     sync.Mutex
	faults []string
}

type fixedGrains struct {
	function.Grains
	all *value.Dict
}

func (g fixedGrains) All() *value.Dict { return g.all }

type fixedPillar struct {
	function.Pillar
	all *value.Dict
}

func (p fixedPillar) Current(context.Context) (*value.Dict, error) { return p.all, nil }

func newRig(t *testing.T, settings string) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	env := function.NewEnv(function.Env{
		ID: "web1", Settings: config.SettingsOf(r.dict(settings)), Events: r, Functions: function.NewRegistry(test.Module(&module.Catalog{}).Functions),
		Grains: fixedGrains{all: r.dict(`{id: web1, host: "wéb\r\nBcc: x@example.com"}`)},
	})
	r.Set = New(Options{Env: env, Timeout: patience})
	return r
}

func (r *rig) parse(text string) value.Value {
	v, err := yaml.Load(strings.ReplaceAll(text, "$D", r.dir))
	if err != nil {
		r.t.Fatal(err)
	}
	return v
}

func (r *rig) dict(text string) *value.Dict {
	dict, _ := r.parse(text).(*value.Dict)
	return dict.Copy()
}

func (r *rig) encoded(text string) jobs.Value {
	data, err := value.EncodeCBOR(r.parse(text))
	if err != nil {
		r.t.Fatal(err)
	}
	return data
}

func (r *rig) Send(_ context.Context, _ string, data value.Value) error {
	fields, _ := data.(*value.Dict)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = append(r.faults, value.Text(fields.At("returner"))+": "+value.Text(fields.At("error")))
	return nil
}

func (r *rig) reported() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.faults, "\n")
}

func (r *rig) job(returners, kwargs string) *jobs.Job {
	return &jobs.Job{ID: "20260101000000000000", Request: jobs.Request{
		Calls: []jobs.Call{{Function: "state.apply"}}, Returners: []string{returners}, ReturnKwargs: r.encoded(kwargs),
	}}
}

// finish delivers one return, and returns the faults that were reported.
func (r *rig) finish(job *jobs.Job, result jobs.Result) string {
	r.faults = nil
	r.Submit(job, result)
	r.Wait(r.t.Context())
	return r.reported()
}

// expect checks that a return is delivered, or else fails with a text.
func (r *rig) expect(returners, kwargs, returned, fault string) {
	r.t.Helper()
	got := r.finish(r.job(returners, kwargs), jobs.Result{Value: r.encoded(returned)})
	if !strings.Contains(got, fault) || fault == "" && got != "" || strings.Contains(got, "hunter2") {
		r.t.Errorf("with %s: reported %q, want %q", kwargs, got, fault)
	}
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(text)
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func TestOptionsAreFoundAsInSalt(t *testing.T) {
	for name, c := range map[string]struct{ settings, pillar, config, kwargs string }{
		"dotted":                {settings: "rawfile_json.filename: $D/right", pillar: "rawfile_json.filename: $D/wrong"},
		"grouped beats dotted":  {settings: "{rawfile_json.filename: $D/wrong, rawfile_json: {filename: $D/right}}"},
		"pillar":                {pillar: "rawfile_json: {filename: $D/right}"},
		"alternative":           {settings: "{rawfile_json.filename: $D/wrong, b.rawfile_json.filename: $D/right}", config: "b"},
		"alternative in pillar": {settings: "rawfile_json.filename: $D/wrong", pillar: "b.rawfile_json: {filename: $D/right}", config: "b"},
		"alternative lacks it":  {settings: "{rawfile_json.filename: $D/right, b.rawfile_json: {other: 1}}", config: "b"},
		"kwargs":                {settings: "b.rawfile_json.filename: $D/wrong", config: "b", kwargs: "filename: $D/right"},
	} {
		r := newRig(t, c.settings)
		r.Env.Pillar = fixedPillar{all: r.dict(c.pillar)}
		job := r.job("rawfile_json", c.kwargs)
		job.ReturnConfig = c.config

		// Only what is sure to stay in the test's folder is delivered.
		ret := value.NewDict().Set("ret_kwargs", r.dict(c.kwargs))
		if c.config != "" {
			ret.Set("ret_config", value.Str(c.config))
		}
		if got := optionsOf(&function.Call{Env: r.Env}, "rawfile_json", ret).text("filename", ""); got != r.dir+"/right" {
			t.Fatalf("%s: found %q", name, got)
		}

		r.finish(job, jobs.Result{Value: jobs.Text("hi")})
		mustHave(t, r.read("right"), `"return": "hi"`, `"id": "web1"`)
	}
}

func TestFaultsAreReportedAndSpareTheOthers(t *testing.T) {
	r := newRig(t, "rawfile_json.filename: $D/new/returns")
	r.Always = []string{"rawfile_json"}
	r.Lookup = func(name string) (Func, error) {
		return map[string]Func{
			"syslog":  func(*function.Call, *value.Dict) error { return errors.New("not the built-in one") },
			"crashes": func(*function.Call, *value.Dict) error { panic("hunter2") },
		}[name], nil
	}

	r.expect("rawfile_jsno", "", "1", "rawfile_jsno: there is no such returner. Did you mean rawfile_json?")
	r.expect("crashes", "", "2", "crashes: it crashed")
	r.expect("syslog, rawfile_json", "address: $D/socket", "3", "syslog: not the built-in one")
	r.expect("", "filename: $D", "4", "is a directory")
	scheduled := r.job("", "")
	scheduled.Schedule = "nightly"
	r.finish(scheduled, jobs.Result{})
	if lines := strings.Count(r.read("new/returns"), "\n"); lines != 3 {
		t.Errorf("the file has %d lines, want one for each of 3 returns", lines)
	}
}

func TestStuckReturnerIsBounded(t *testing.T) {
	r := newRig(t, "")
	r.Timeout = time.Millisecond
	entered, release := make(chan struct{}), make(chan struct{})
	var got []string
	r.Lookup = func(string) (Func, error) {
		return func(_ *function.Call, ret *value.Dict) error {
			got = append(got, value.Text(ret.At("return")))
			if len(got) == 1 {
				close(entered)
				<-release
			}
			return nil
		}, nil
	}

	var want []string
	for i := range 1 + maxQueued + 5 {
		want = append(want, fmt.Sprint(i))
		r.Submit(r.job("stuck", ""), jobs.Result{Value: jobs.Text(want[i])})
		<-entered
	}

	for giveUp := time.Now().Add(patience); !strings.Contains(r.reported(), "returner_timeout") && time.Now().Before(giveUp); {
		time.Sleep(time.Millisecond)
	}

	ended, end := context.WithCancel(t.Context())
	end()
	r.Wait(ended)
	mustHave(t, r.reported(), "within returner_timeout", "new returns are dropped", "with 1000 more returns queued")
	done := r.queues[route{name: "stuck"}].done
	close(release)
	<-done
	mustHave(t, r.reported(), "after 5 returns were dropped")
	if !slices.Equal(got, want[:1+maxQueued]) {
		t.Errorf("it got %d returns, or not in order", len(got))
	}
}

func TestUnknownReturnerIsFoundBeforeAndAfter(t *testing.T) {
	r := newRig(t, "rawfile_json.filename: $D/out")
	if err := r.Check(r.job("rawfile_json", "")); err != nil {
		t.Error(err)
	}
	mustHave(t, fmt.Sprint(r.Check(r.job("rawfile_json,sislog", ""))), "sislog", "no such returner")

	r.expect("rawfile_json", "", "1", "")
	if r.Failed() {
		t.Error("a delivery counts as a failure")
	}
	r.expect("sislog", "", "1", "no such returner")
	if !r.Failed() {
		t.Error("the failure is forgotten")
	}
}
