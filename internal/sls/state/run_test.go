package state_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/cmd"
	moduletest "github.com/brinemesh/brine/internal/builtin/test"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/module"
	"github.com/brinemesh/brine/internal/sls/state"
	"github.com/brinemesh/brine/internal/sls/state/compile"
)

var testModule = moduletest.Module(&module.Catalog{})

func caller(ctx context.Context) *function.Call {
	env := function.NewEnv(function.Env{Functions: function.NewRegistry(cmd.Module.Functions, testModule.Functions)})
	return &function.Call{Ctx: ctx, Env: env, Job: &function.Job{}}
}

type doArgs struct {
	Name string           `arg:"name" doc:"goes into the changes"`
	_    function.Refused `arg:"fancy=False"`
}

// engine has the test states, and own.do, whose change is to call do.
func engine(do func(*state.Call)) *state.Engine {
	plan := func(c *state.Call, args doArgs) (state.Plan, error) {
		return state.Change("would", nil, func() (state.Report, error) {
			do(c)
			return state.Done("did", value.NewDict().Set("name", value.Str(args.Name))), nil
		}), nil
	}

	own := state.Function{Name: "own.do", Plan: state.With(plan)}
	return &state.Engine{Functions: state.NewRegistry(testModule.States, []state.Function{own})}
}

// lowstate compiles states that, having no order, run by module and then by name.
func lowstate(t testing.TB, text string) []*value.Dict {
	t.Helper()
	data, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return lower(t, data)
}

func lower(t testing.TB, data value.Value) []*value.Dict {
	t.Helper()
	high, err := compile.FromData(data)
	if err != nil {
		t.Fatal(err)
	}

	low, err := high.Low(value.None)
	if err != nil {
		t.Fatal(err)
	}
	return low
}

// summary gives each id in running order, then * for changes, ! for a failure, ? for pending and - for skipped.
func summary(outcome state.Outcome) string {
	var words []string
	for tag, v := range outcome.Results.All() {
		result, _ := v.(*value.Dict)
		word := strings.Split(value.Text(tag), "_|-")[1]
		if value.Truth(result.At("changes")) {
			word += "*"
		}
		if result.Has("skip_watch") || result.Has("__state_ran__") {
			word += "-"
		}
		words = append(words, word+[]string{"", "!", "?"}[state.ResultOf(result.At("result"))])
	}

	return strings.Join(words, " ")
}

func TestRequisites(t *testing.T) {
	const fixtures = "\nx: test.succeed_with_changes\ny: test.nop\nz: test.fail_without_changes"
	for _, test := range []struct{ states, want string }{
		{"a: {test.nop: [require: [y, x]]}", "y x* a z!"},
		{"a: {test.nop: [require: [test: '[yx]']]}", "x* y a z!"},
		{"a: {test.nop: [require: [z]]}\nb: {test.nop: [require: [a]]}", "z! a! b! x* y"},
		{"a: {test.nop: [require: [own: y]]}", "a! x* y z!"},
		{"a: {test.nop: [require_any: [z, y]]}", "z! y a x*"},
		{"a: {test.nop: [watch: [y]]}\nb: {test.nop: [watch: [x]]}", "y a x* b* z!"},
		{"a: {test.nop: [watch_any: [z, x]]}", "z! x* a* y"},
		{"a: {test.nop: [onchanges: [y]]}\nb: {test.nop: [onchanges: [y, x]]}", "y a- x* b z!"},
		{"a: {test.nop: [onchanges: [x, z]]}\nb: {test.nop: [onchanges_any: [x, z]]}", "x* z! a! b y"},
		{
			"a: {test.nop: [onfail: [y, z]]}\nb: {test.nop: [onfail_all: [y, z]]}\nc: {test.nop: [onfail_all: [z]]}",
			"y z! a b- c x*",
		},
		{"zz: {test.succeed_with_changes: [prereq: [x]]}", "zz* x* y z!"},
		{"zz: {test.succeed_with_changes: [prereq: ['[y]']]}", "x* zz y z!"},
		{"zz: {test.fail_without_changes: [prereq: [x]]}", "zz! x? y z!"},
		{
			"zz: {test.fail_without_changes: [prereq: [x]]}\na: {test.nop: [require: [x]]}\n" +
				"b: {test.nop: [onchanges: [x]]}\nc: {test.nop: [onfail: [x]]}",
			"zz! x? a! b- c y z!",
		},
		{
			"zz: {test.fail_without_changes: [prereq: [a, x]]}\na: {test.succeed_with_changes: [require: [x]]}",
			"zz! x? a? y z!",
		},
		{"a: {test.nop: [prereq: [x, b]]}\nb: {test.succeed_with_changes: [require: [x]]}", "a x* b* y z!"},
		{
			"zz: {test.succeed_with_changes: [prereq: [b, x]]}\nb: {test.nop: [require: [c]]}\n" +
				"c: {test.nop: [require: [y, x]]}",
			"y zz* x* c b z!",
		},
		{
			"zz: {test.succeed_with_changes: [prereq: [a, b]]}\na: test.nop\nb: {test.nop: [require: [a]]}",
			"zz a b x* y z!",
		},
		{
			"a: {test.nop: [prereq: [b]]}\nb: {test.nop: [require: [c]]}\nc: {test.nop: [require: [a]]}",
			"c! a! b! x* y z!",
		},
		{"a: {test.nop: [], require: [test: ghost]}", "a x* y z!"},
		{
			"a: {test.nop: [unless: true]}\nb: {test.nop: [unless: false]}\n" +
				"c: {test.nop: [onlyif: false]}\nd: {test.nop: [onlyif: [true, null]]}",
			"a- b c- d x* y z!",
		},
		{"a: {test.nop: [unless: 1]}\nb: {test.nop: [onlyif: [{grep x: file}]]}", "a! b! x* y z!"},
		{
			"a: {test.succeed_with_changes: [prereq: [b]]}\nb: {test.succeed_with_changes: [onchanges: [y]]}",
			"y a b- x* z!",
		},
		{"a: {test.nop: [listen: [x, test: x]]}\nb: {test.nop: [listen: [y]]}", "a b x* y z! listener_a*"},
		{
			"a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [c]]}\nc: {test.nop: [require: [a]]}",
			"c! b! a! x* y z!",
		},
		{"a: {test.nop: [require: [b, y]]}\nb: {test.fail_with_changes: [failhard: true]}", "b*!"},
		{"a: {test.nop: [unless: [{fun: test.true}]]}\nb: {test.nop: [onlyif: [{fun: no.such}]]}", "a- b! x* y z!"},
		{"a: {own.do: [fancy: true]}\nb: {own.do: [typo: 1]}\nc: {test.nop: [provider: x]}", "a! b! c! x* y z!"},
		{"a: {test.nop: [name: '__slot__:salt:no.such()']}", "a! x* y z!"},
	} {
		if got := summary(engine(nil).Run(caller(t.Context()), lowstate(t, test.states+fixtures))); got != test.want {
			t.Errorf("%s\ngave %q; want %q", test.states, got, test.want)
		}
	}
}

func TestTestModeAppliesNothing(t *testing.T) {
	e := engine(func(*state.Call) { t.Error("the plan was applied") })
	e.Test = true
	if got := summary(e.Run(caller(t.Context()), lowstate(t, "a: own.do"))); got != "a?" {
		t.Errorf("got %q", got)
	}
}

func TestPanicFailsOneState(t *testing.T) {
	outcome := engine(func(*state.Call) { panic("boom") }).Run(caller(t.Context()),
		lowstate(t, "a: own.do\nb: {own.do: [parallel: true]}\nc: {own.do: [umask: 22]}\nd: test.nop"))
	if got := summary(outcome); got != "a! b! c! d" || !outcome.Failed {
		t.Errorf("got %q, failed=%v", got, outcome.Failed)
	}
}

func TestKillStopsTheRun(t *testing.T) {
	ctx, kill := context.WithCancelCause(t.Context())
	killed := errors.New("killed")
	outcome := engine(func(*state.Call) { kill(killed) }).Run(caller(ctx),
		lowstate(t, "a: {own.do: [retry: {until: false, interval: 3600}]}\nb: {test.nop: [listen: [a]]}"))
	if got := summary(outcome); got != "a*" || !errors.Is(outcome.Stopped, killed) {
		t.Errorf("got %q, stopped by %v", got, outcome.Stopped)
	}
}

func TestParallelStatesOverlap(t *testing.T) {
	low := lowstate(t, "a: {own.do: [parallel: true]}\nb: {own.do: [parallel: true]}\nc: {test.nop: [onchanges: [a]]}")

	// Neither state ends until it has met the other.
	meeting := make(chan struct{})
	outcome := engine(func(*state.Call) {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		}
	}).Run(caller(t.Context()), low)

	if got := summary(outcome); got != "a* b* c" {
		t.Errorf("got %q", got)
	}
}

func TestResumeRepeatsNothing(t *testing.T) {
	var ran []string
	e := engine(func(c *state.Call) { ran = append(ran, c.ID()) })
	low := lowstate(t, "a: own.do\nb: own.do\nc: {own.do: [onchanges: [a]]}")
	stored, deposed := value.NewDict(), errors.New("deposed")
	e.After = func(tag string, _, result *value.Dict) error {
		stored.Set(tag, result)
		return nil
	}

	e.Before = func(_ string, low *value.Dict) error {
		if low.At("__id__") == value.Str("c") {
			return deposed
		}
		return nil
	}

	if outcome := e.Run(caller(t.Context()), low); !errors.Is(outcome.Stopped, deposed) || summary(outcome) != "a* b*" {
		t.Fatalf("the first attempt gave %q, stopped by %v", summary(outcome), outcome.Stopped)
	}

	encoded, err := value.EncodeCBOR(stored)
	if err != nil {
		t.Fatal(err)
	}
	e.Known, err = value.DecodeCBORDict(encoded)
	if err != nil {
		t.Fatal(err)
	}

	e.Before = nil
	if got := summary(e.Run(caller(t.Context()), low)); got != "a* b* c*" || strings.Join(ran, "") != "abc" {
		t.Errorf("the second attempt gave %q, and %q ran", got, ran)
	}
}

func TestUmaskLastsForOneState(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no umask")
	}

	dir, modes := t.TempDir(), map[string]os.FileMode{}
	engine(func(c *state.Call) {
		path := filepath.Join(dir, c.ID())
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			t.Error(err)
		} else if info, err := os.Stat(path); err == nil {
			modes[c.ID()] = info.Mode()
		}
	}).Run(caller(t.Context()), lowstate(t, "a: own.do\nb: {own.do: [umask: '0267']}\nc: own.do"))

	if modes["b"] != 0o400 || modes["a"] != modes["c"] {
		t.Errorf("the modes are %v", modes)
	}
}

// chain makes each state require the next by a glob, and hand itself to the one before by name.
func chain(length int) *value.Dict {
	high := value.NewDict()
	requisite := func(kind, target string) value.Value {
		return value.NewDict().Set(kind, value.NewList(value.NewDict().Set("test", value.Str(target))))
	}
	for i := range length {
		name := value.NewDict().Set("name", value.Str(fmt.Sprintf("name-%06d", i)))
		arguments := value.NewList(value.Str("nop"), name)
		if i+1 < length {
			arguments.Append(requisite("require", fmt.Sprintf("id-%06d*", i+1)))
		}
		if i > 0 {
			arguments.Append(requisite("watch_in", fmt.Sprintf("name-%06d", i-1)))
		}
		high.Set(fmt.Sprintf("id-%06d", i), value.NewDict().Set("test", arguments))
	}

	return high
}

func TestLongChainRunsBackwards(t *testing.T) {
	got := strings.Fields(summary(engine(nil).Run(caller(t.Context()), lower(t, chain(5000)))))
	if len(got) != 5000 || got[0] != "id-004999" || got[4999] != "id-000000" {
		t.Errorf("%d states ran, from %s to %s", len(got), got[0], got[len(got)-1])
	}
}

func BenchmarkChain(b *testing.B) {
	for _, length := range []int{500, 5000} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			high, e := chain(length), engine(nil)
			for b.Loop() {
				if e.Run(caller(b.Context()), lower(b, high)).Failed {
					b.Fatal("a state failed")
				}
			}
		})
	}
}

func TestPrereqOnALongChain(t *testing.T) {
	const length = 20000
	data := value.NewDict()
	declare := func(id, requisite, target string) {
		argument := value.NewDict().Set(requisite, value.NewList(value.Str(target)))
		data.Set(id, value.NewDict().Set("test.succeed_with_changes", value.NewList(argument)))
	}
	declare("drain", "prereq", "step*")
	// The first to be previewed needs all the others.
	for i := range length {
		declare(fmt.Sprintf("step%05d", i), "require", fmt.Sprintf("step%05d", i+1))
	}
	data.Set(fmt.Sprintf("step%05d", length), value.Str("test.nop"))

	outcome := engine(nil).Run(caller(t.Context()), lower(t, data))
	if got := summary(outcome); outcome.Failed || !strings.HasPrefix(got, "drain* step20000 step19999*") {
		t.Errorf("the run began with %.60q", got)
	}
}
