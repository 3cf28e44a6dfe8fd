package state_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	modulestate "github.com/brinemesh/brine/internal/builtin/state"
	statetest "github.com/brinemesh/brine/internal/builtin/test"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
)

type agent struct{ env *function.Env }

// newAgent serves files, and has the test states and own.do, which calls do.
func newAgent(t *testing.T, files map[string]string, do func(*state.Call)) agent {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		if err := fileserver.Store(filepath.Join(root, name), strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}

	roots := value.NewDict().Set("base", value.NewList(value.Str(root)))
	server, err := fileserver.NewServer(fileserver.Options{Roots: roots})
	if err != nil {
		t.Fatal(err)
	}

	type doArgs struct {
		Name string `arg:"name"`
	}
	plan := state.With(func(c *state.Call, _ doArgs) (state.Plan, error) {
		do(c)
		return state.Unchanged(""), nil
	})
	own := module.Module{Name: "own", States: []state.Function{{Name: "own.do", Plan: plan}}}
	catalog := &module.Catalog{}
	catalog.Add(own, statetest.Module(catalog), modulestate.Module(catalog))

	return agent{function.NewEnv(function.Env{
		ID: "web1", CacheDir: t.TempDir(),
		Files: fileserver.NewClient(server, ""), Functions: catalog.Functions(),
	})}
}

func (a agent) callIn(ctx context.Context, job *function.Job, name string, words ...string) function.Result {
	positional, keywords := args.Parse(words, nil)
	job.Description = value.NewDict().Set("fun", value.Str(name))
	return function.Execute(ctx, a.env, job, name, positional, keywords)
}

func (a agent) call(t *testing.T, name string, words ...string) function.Result {
	return a.callIn(t.Context(), &function.Job{ID: "1"}, name, words...)
}

func (a agent) awaitRuns(t *testing.T, count int) {
	for {
		result := a.call(t, "state.running")
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		if runs, _ := value.Sequence(result.Value); len(runs) == count {
			return
		}
		runtime.Gosched()
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"a: test.nop\nb:\n  test.nop:\n":                     "ID 'b' in SLS 'base:s' (s.sls, line 2) has a colon after 'test.nop'",
		"include: [lib]\n'shared': test.nop":                 "in SLS 'base:s' (s.sls, line 2) and in SLS 'base:lib' (lib/init.sls, line 1)",
		"\ninclude: [ghost]":                                 "(s.sls, line 2) includes 'ghost'",
		"include: [..up]":                                    "beyond the top of the tree",
		"extend:\n  ghost:\n    test: [x: 1]":                "ID 'ghost' in SLS 'base:s' (s.sls, line 2) cannot be extended",
		"a: {test.nop: [require_in: [test: ghost]]}":         "names 'test: ghost' in require_in",
		"a: {test.nop: [require: [test.nop: b]]}":            "write only 'test'",
		"a: {test.nop: [require: b]}":                        "must give 'require' as a list",
		"a: {test.nop: [{require: [], y: 2}]}":               "several keys in the argument 'require'",
		"a: {test.nop: [name x]}":                            "lacks a colon",
		"a: {test.nop: [names: [b: [c]]]}":                   "under each of its names",
		"80: test.nop":                                       "put it in quotes",
		"a: 1":                                               "is not a dictionary",
		"a: {{ ghost.x }}":                                   "Rendering SLS 'base:s' failed",
		"{% for i in [1] %}n{{ i }}: {test: []}{% endfor %}": "ID 'n1' in SLS 'base:s' (s.sls) declares no function",
	} {
		a := newAgent(t, map[string]string{"s.sls": text, "lib/init.sls": "shared: test.nop"}, nil)
		result := a.call(t, "state.apply", "s")

		messages, _ := value.Sequence(result.Value)
		if result.Retcode != 1 || len(messages) == 0 || !strings.Contains(value.Text(messages[0]), want) {
			t.Errorf("%q gave %s, %d; want %q", text, value.Text(result.Value), result.Retcode, want)
		}
	}
}

type brokenPillar struct{ function.Pillar }

func (brokenPillar) Compile(context.Context, function.PillarOptions) (*value.Dict, error) {
	return nil, &function.PillarError{Messages: []string{"bad file"}}
}

func TestBrokenPillarRunsNothing(t *testing.T) {
	files := map[string]string{"s.sls": "a: own.do", "top.sls": "base: {'*': [s]}"}
	a := newAgent(t, files, func(*state.Call) { t.Error("a state ran") })
	a.env.Pillar = brokenPillar{}

	for _, words := range [][]string{{"state.apply"}, {"state.sls", "s"}, {"state.single", "own.do", "a"}} {
		if result := a.call(t, words[0], words[1:]...); result.Retcode != 5 || !strings.Contains(value.Text(result.Value), "bad file") {
			t.Errorf("%s gave %s, %d", words, value.Text(result.Value), result.Retcode)
		}
	}
}

type eventLog []string

func (l *eventLog) Send(_ context.Context, tag string, _ value.Value) error {
	*l = append(*l, tag)
	return nil
}

func TestProgressAndEvents(t *testing.T) {
	a := newAgent(t, map[string]string{"s.sls": "a: test.nop\nb: {test.nop: [fire_event: done]}"}, nil)
	log := &eventLog{}
	a.env.Events = log

	a.callIn(t.Context(), &function.Job{ID: "7", Progress: func(step int, data *value.Dict) {
		id, _ := value.Traverse(data, "ret:__id__", ":")
		*log = append(*log, fmt.Sprintf("%d/%v:%v", step, data.At("len"), id))
	}}, "state.apply", "s")
	if got := strings.Join(*log, " "); got != "0/2:a 1/2:b salt/state_result/7/web1/done" {
		t.Errorf("got %q", got)
	}
}

func TestKilledRunReportsWhatWasDone(t *testing.T) {
	ctx, kill := context.WithCancel(t.Context())
	a := newAgent(t, map[string]string{"s.sls": "a: own.do\nb: test.nop"}, func(*state.Call) { kill() })
	result := a.callIn(ctx, &function.Job{}, "state.apply", "s")

	results, _ := result.Value.(*value.Dict)
	got := value.Text(value.NewList(results.Keys()...))
	if got != "['own_|-a_|-a_|-do', 'state_|-stopped_|-stopped_|-run']" || result.Retcode != 2 {
		t.Errorf("got %s, %d", got, result.Retcode)
	}
}

func TestQueuedRunsGoInOrder(t *testing.T) {
	var mu sync.Mutex
	var order string
	entered, release := make(chan struct{}), make(chan struct{})
	a := newAgent(t, nil, func(c *state.Call) {
		if c.ID() == "a" {
			close(entered)
			<-release
		}
		mu.Lock()
		defer mu.Unlock()
		order += c.ID()
	})

	// The first run holds the lock, and the others line up behind it.
	var runs sync.WaitGroup
	for i, name := range []string{"a", "b", "c", "d"} {
		runs.Go(func() { a.call(t, "state.single", "own.do", name, "queue=True") })
		a.awaitRuns(t, i+1)
	}
	<-entered

	// A run that will not wait is refused, as is one for which the queue is too long.
	for _, option := range []string{"queue=False", "queue=4"} {
		result := a.call(t, "state.single", "own.do", "x", option)
		if result.Retcode != 1 || !strings.Contains(value.Text(result.Value), "is running as PID") {
			t.Errorf("%s gave %s, %d", option, value.Text(result.Value), result.Retcode)
		}
	}

	a.call(t, "state.single", "own.do", "k", "concurrent=True")
	close(release)
	runs.Wait()

	if order != "kabcd" {
		t.Errorf("the runs went %q", order)
	}
}

func TestAnotherProcessHoldsTheLockUntilItDies(t *testing.T) {
	const cacheVariable = "STATE_TEST_CACHE"
	a := newAgent(t, nil, func(*state.Call) {
		fmt.Println("holding")
		_, _ = io.ReadAll(os.Stdin) // blocks until the parent ends
	})

	// The child is this same test, which only holds the lock.
	if dir := os.Getenv(cacheVariable); dir != "" {
		a.env.CacheDir = dir
		a.call(t, "state.single", "own.do", "a")
		return
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), cacheVariable+"="+a.env.CacheDir, "TMPDIR="+t.TempDir())
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}

	if line, err := bufio.NewReader(output).ReadString('\n'); line != "holding\n" {
		t.Fatalf("the child said %q (%v)", line, err)
	}
	got := value.Text(a.call(t, "state.single", "test.nop", "b").Value)
	if !strings.Contains(got, fmt.Sprint("PID ", child.Process.Pid)) {
		t.Errorf("beside the child, a run gave %s", got)
	}

	if err := child.Process.Kill(); err != nil || child.Wait() == nil {
		t.Fatalf("the child was not killed (%v)", err)
	}
	if result := a.call(t, "state.single", "test.nop", "b"); result.Retcode != 0 {
		t.Errorf("after the child died, a run gave %s", value.Text(result.Value))
	}
}

func TestStartup(t *testing.T) {
	for choice, want := range map[string]string{
		"":          " []",
		"sls":       "state.sls [['a']]",
		"top":       "state.top ['t.sls']",
		"highstate": "state.highstate []",
	} {
		name, arguments := modulestate.Startup(config.SettingsOf(value.NewDict().Set("startup_states", value.Str(choice)).
			Set("sls_list", value.NewList(value.Str("a"))).Set("top_file", value.Str("t.sls"))))
		if got := name + " " + value.Text(value.NewList(arguments...)); got != want {
			t.Errorf("%q gave %q; want %q", choice, got, want)
		}
	}
}

func TestRunWithoutACacheFolderWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	a := newAgent(t, nil, nil)
	a.env.CacheDir = ""
	result := a.call(t, "state.single", "test.nop", "x")
	if left, err := os.ReadDir("."); result.Err == nil || err != nil || len(left) > 0 {
		t.Errorf("the run gave %v and left %v (%v)", result.Err, left, err)
	}
}
