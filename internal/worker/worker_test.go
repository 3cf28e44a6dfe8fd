package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The test binary is its own worker.
func TestMain(m *testing.M) {
	Main()
	m.Run()
}

func startWorker(t *testing.T, parts function.Env, rules Rules) *Worker {
	t.Helper()
	program, err := FindProgram(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}

	parts.ID, parts.CacheDir = "web1", t.TempDir()
	if parts.Functions == nil {
		parts.Functions = rules.Functions(nil)
	}
	job := &function.Job{ID: "1", Description: value.NewDict()}
	w, err := Start(t.Context(), program.Launch(), function.NewEnv(parts), job, rules)
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(func() {
		w.Close()
		<-w.child.Exited()
	})
	return w
}

func execute(t *testing.T, w *Worker, name string, args ...value.Value) function.Result {
	t.Helper()
	result, err := w.Execute(t.Context(), name, args, nil)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

type jobTable []*function.Job

func (j jobTable) Running() []*function.Job { return j }

func TestAWorkerGetsWhatItsJobNeedsFromTheAgent(t *testing.T) {
	other := &function.Job{ID: "2", Description: value.NewDict().Set("fun", value.Str("test.sleep"))}
	w := startWorker(t, function.Env{
		Grains: function.FixedGrains(value.NewDict().Set("role", value.Str("web")), errors.New("fixed by the test")),
		Jobs:   jobTable{other},
	}, Rules{Disabled: []string{"disk"}})

	for _, c := range []struct {
		function string
		args     []value.Value
		want     string
	}{
		{"grains.get", []value.Value{value.Str("role")}, "web"},
		{"saltutil.find_job", []value.Value{value.Str("2")}, "test.sleep"},
		{"grains.setval", []value.Value{value.Str("role"), value.Str("db")}, "fixed by the test"},
		{"disk.usage", nil, "disable_modules rules out"},
	} {
		if got := value.Text(execute(t, w, c.function, c.args...).Value); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.function, got, c.want)
		}
	}
}

// previewDevice is a driver whose every function says whether it was called in a preview.
type previewDevice struct{ function.Device }

func (previewDevice) Call(c *function.Call, _ string, _ []value.Value, _ *value.Dict) (value.Value, error) {
	return value.Str("preview is " + value.Text(value.Bool(c.Env.Settings.Test))), nil
}

func TestADriverKnowsOfAPreview(t *testing.T) {
	parts := function.Env{Device: previewDevice{}, Files: fileserver.NewClient(emptyTree{}, "")}
	w := startWorker(t, parts, Rules{Proxy: true})
	const text = "s: {test.succeed_without_changes: [name: {{ salt['device.call']('commit') }}]}"

	for _, preview := range []value.Bool{true, false} {
		kwargs := value.NewDict().Set("test", preview)
		result, err := w.Execute(t.Context(), "state.template_str", []value.Value{value.Str(text)}, kwargs)
		if got := value.Text(result.Value); err != nil || !strings.Contains(got, "preview is "+value.Text(preview)) {
			t.Errorf("with test=%v got %s, %v", preview, got, err)
		}
	}
}

type emptyTree struct{ fileserver.Source }

func (emptyTree) Manifest(context.Context, string) (*fileserver.Manifest, error) {
	return &fileserver.Manifest{}, nil
}

// siteCode has the one function shop.open.
type siteCode struct{ function.Custom }

func (siteCode) Find(name string, _ bool) (*function.Function, error) {
	if name == "shop.open" {
		return &function.Function{Name: name}, nil
	}
	return nil, nil
}

// shopBeacons checks a beacon as one of a site's own may, with another of the site's functions.
type shopBeacons struct{ function.Beacons }

func (shopBeacons) Edit(_ context.Context, edit func(*value.Dict) error) error {
	return edit(value.NewDict())
}

func (shopBeacons) Check(c *function.Call, _ string, _ value.Value) error {
	_, err := c.Env.Functions.Lookup("shop.open")
	return err
}

func TestWhatTheAgentRunsForAWorkerReachesTheSitesFunctions(t *testing.T) {
	w := startWorker(t, function.Env{Functions: Rules{}.Functions(siteCode{}), Beacons: shopBeacons{}}, Rules{})

	result := execute(t, w, "beacons.add", value.Str("shop"), value.NewList())
	if got := value.Text(result.Value); !strings.Contains(got, "Added beacon") {
		t.Errorf("got %s", got)
	}
}

func TestAKilledFunctionThatReturnsKeepsItsResult(t *testing.T) {
	w := startWorker(t, function.Env{}, Rules{})
	ctx, kill := context.WithCancel(t.Context())
	kill()

	_, err := w.Execute(ctx, "test.sleep", []value.Value{value.Int(3600)}, nil)
	if err != nil || w.Ended() {
		t.Errorf("the worker was ended, with %v", err)
	}
}

func TestADeadWorkerIsExplained(t *testing.T) {
	w := startWorker(t, function.Env{}, Rules{})
	w.child.KillAlone()

	_, err := w.Execute(t.Context(), "test.ping", nil, nil)
	if _, died := errors.AsType[*DeathError](err); !died || !w.Ended() {
		t.Errorf("got %v", err)
	}
}

func TestASpareServesOnlyWhileItIsAsGoodAsANewWorker(t *testing.T) {
	leaveSpare := func() *process.Child {
		startWorker(t, function.Env{}, Rules{}).Close()

		theSpare.mu.Lock()
		defer theSpare.mu.Unlock()
		return theSpare.child
	}
	variable := func() string {
		return value.Text(execute(t, startWorker(t, function.Env{}, Rules{}), "environ.get", value.Str("LATER")).Value)
	}

	if ahead := leaveSpare(); startWorker(t, function.Env{}, Rules{}).child != ahead {
		t.Error("the next job did not get the spare")
	}

	leaveSpare()
	t.Setenv("LATER", "set")
	if got := variable(); got != "set" {
		t.Errorf("a job after a change to the agent's variables sees %q", got)
	}

	dead := leaveSpare()
	dead.KillAlone()
	<-dead.Exited()
	if got := variable(); got != "set" {
		t.Errorf("a job after the spare's death sees %q", got)
	}
}

func TestDescribeExit(t *testing.T) {
	for _, c := range []struct {
		code         int
		memoryRanOut bool
		want         string
	}{
		{2, true, "it exited with status 2"},
		{-9, true, "it ran out of memory, and the kernel killed it"},
		{-9, false, "it got signal 9 (killed)"},
	} {
		if got := describeExit(c.code, c.memoryRanOut); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// Windows and macOS have no link to the running file.
func TestTheCopyOfAProgramOutlastsAnUpgrade(t *testing.T) {
	program, dir := filepath.Join(t.TempDir(), "brine.exe"), filepath.Join(t.TempDir(), "program")
	install := func(text string) {
		if err := os.WriteFile(program, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}

	install("old")
	old, err := keepCopy(program, dir)
	install("newer")
	if text, _ := os.ReadFile(old); err != nil || string(text) != "old" {
		t.Errorf("after an upgrade the copy holds %q, %v", text, err)
	}

	// The next start keeps only its own version.
	current, err := keepCopy(program, dir)
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	text, _ := os.ReadFile(current)
	if err != nil || string(text) != "newer" || !slices.Equal(left, []string{current}) {
		t.Errorf("the new copy holds %q among %q, %v", text, left, err)
	}
}
