package runners

import (
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
)

var placeholderNames = map[string]string{
	"us": "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud",
	"uk": "wibble wobble wubble flob",
}

func testRunners() []function.Function {
	return []function.Function{
		{Name: "test.arg", Run: function.With(echo), ReadOnly: true, Doc: "Return the arguments."},
		{
			Name: "test.raw_arg", Run: function.With(echoRaw), ReadOnly: true,
			Doc: "Return the arguments, with the job's own keywords.",
		},
		{Name: "test.metasyntactic", Run: function.With(metasyntactic), ReadOnly: true, Doc: "Return placeholder names."},
		{
			Name: "test.get_opts", Run: function.Plain(getOpts), ReadOnly: true,
			Doc: "Return the controller's settings, with passwords, secrets and tokens hidden.",
		},
		{Name: "test.stdout_print", Run: function.Plain(printFoo), ReadOnly: true, Doc: "Print foo, and return bar."},
		{Name: "test.sleep", Run: function.With(sleep), Doc: "Print a number of seconds, and wait that long."},
		{Name: "test.stream", Run: function.Plain(stream), ReadOnly: true, Doc: "Print progress for ten seconds."},
	}
}

type echoArgs struct {
	Args  []value.Value `arg:"*args" doc:"any values"`
	Extra *value.Dict   `arg:"**kwargs" doc:"are returned"`
}

func echo(_ *function.Call, a echoArgs) (value.Value, error) {
	return value.NewDict().Set("args", value.Tuple(a.Args)).Set("kwargs", a.Extra), nil
}

func echoRaw(c *function.Call, a echoArgs) (value.Value, error) {
	return value.NewDict().Set("args", value.Tuple(a.Args)).Set("kwargs", c.Keywords()), nil
}

type metasyntacticArgs struct {
	Locality string `arg:"locality=us" doc:"us or uk"`
}

func metasyntactic(_ *function.Call, a metasyntacticArgs) (value.Value, error) {
	if names, ok := placeholderNames[a.Locality]; ok {
		return value.StrList(strings.Fields(names)), nil
	}
	return value.None, nil
}

func getOpts(c *function.Call) (value.Value, error) {
	return wheel.WithoutSecrets(c.Env.Settings.Opts), nil
}

func printFoo(c *function.Call) (value.Value, error) {
	_, err := fmt.Fprintln(c.Job.Live, "foo")
	return value.Str("bar"), err
}

type sleepArgs struct {
	Time time.Duration `arg:"s_time=10" doc:"the seconds"`
}

func sleep(c *function.Call, a sleepArgs) (value.Value, error) {
	fmt.Fprintln(c.Job.Live, a.Time.Seconds())
	retry.Pause(c.Ctx, a.Time)
	return value.True, c.Ctx.Err()
}

func stream(c *function.Call) (value.Value, error) {
	for percent := 1; percent < 100 && retry.Pause(c.Ctx, 100*time.Millisecond); percent++ {
		fmt.Fprintf(c.Job.Live, "Runner is %d%% done\n", percent)
	}
	return value.True, c.Ctx.Err()
}
