package executor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/worker"
)

func chainOf(t *testing.T, settings string, request jobs.Request) *Chain {
	opts, err := yaml.Load("{" + settings + "}")
	if err != nil {
		t.Fatal(err)
	}
	run := function.Plain(func(*function.Call) (value.Value, error) { return value.Str("ran"), nil })
	functions := function.NewRegistry([]function.Function{
		{Name: "test.ping", Run: run}, {Name: "saltutil.find_job", Run: run, Immediate: true},
	})
	dict, _ := opts.(*value.Dict)
	env := function.NewEnv(function.Env{ID: "web1", Settings: config.SettingsOf(dict), Functions: functions})
	return &Chain{Env: env, Job: &function.Job{}, Request: &request}
}

func TestWhichExecutorsRun(t *testing.T) {
	for _, c := range []struct{ settings, asked, want string }{
		{"", "", "direct_call"},
		{"module_executors: splay", "", "splay direct_call"},
		{"module_executors: [splay, direct_call]", "direct_call", "direct_call"},
		{"sudo_user: root", "splay direct_call", "splay sudo"},
		{"sudo_user: root", "direct_call sudo", "sudo"},
		{"sudo_user: root, __cli: salt-call", "", "direct_call"},
		{"sudo_user: root, __cli: salt-call", "sudo", "sudo"},
		{"", "sudo", "the executor 'sudo' needs the agent's sudo_user setting"},
		{"", "docker", "the executor 'docker' is not available; brine has direct_call, splay and sudo"},
	} {
		names, err := chainOf(t, c.settings, jobs.Request{Executors: strings.Fields(c.asked)}).names()
		if err != nil {
			names = []string{err.Error()}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAFunctionThatIsNotAvailableFailsWithoutAWorker(t *testing.T) {
	chain := chainOf(t, "", jobs.Request{})
	chain.Workers.Program = &worker.Program{}

	result := chain.Execute(t.Context(), "no.such", []value.Value{value.Str("an argument")}, nil)
	if _, unknown := errors.AsType[*function.UnknownError](result.Err); !unknown || chain.worker.Load() != nil {
		t.Errorf("got %+v", result)
	}
}

func TestSplay(t *testing.T) {
	if got := delay("web1", 300); got != 234*time.Second {
		t.Errorf("web1 waits %s, which is not what Salt has it wait", got)
	}
	ctx, kill := context.WithCancel(t.Context())
	kill()
	const settings = "module_executors: [splay], splaytime: 1000000"
	result := chainOf(t, settings, jobs.Request{}).Execute(ctx, "test.ping", nil, nil)
	if !errors.Is(result.Err, context.Canceled) {
		t.Errorf("a job that was killed while it waited gave %+v", result)
	}
	brief, _ := value.EncodeCBOR(value.NewDict().Set("splaytime", value.Int(1)))
	requests := map[string]jobs.Request{"saltutil.find_job": {}, "test.ping": {ExecutorOpts: brief}}
	for function, request := range requests {
		result := chainOf(t, settings, request).Execute(t.Context(), function, nil, nil)
		if result.Value != value.Str("ran") {
			t.Errorf("%s gave %+v", function, result)
		}
	}
	invalid := chainOf(t, "module_executors: [splay], splaytime: 0", jobs.Request{})
	if result := invalid.Execute(t.Context(), "test.ping", nil, nil); result.Err == nil {
		t.Error("a splaytime of 0 was taken")
	}
}

func TestAJobWithExecutorsNamesTheFeature(t *testing.T) {
	sent := string(bus.Encode(&jobs.Job{Request: jobs.Request{Executors: []string{splay}}}))
	// An older agent knows the feature no better than this one knows the altered name.
	_, err := bus.Decode[jobs.Job]([]byte(strings.Replace(sent, bus.FeatureExecutors, "executorz", 1)))
	if err == nil || !strings.Contains(err.Error(), "lacks executorz") {
		t.Errorf("got %v", err)
	}
}
