package runners

import (
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

var placeholderNames = map[string]string{
	"us": "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud",
	"uk": "wibble wobble wubble flob",
}

func testRunners() []function.Function {
	return []function.Function{
		{Name: "test.arg", Params: "*args, **kwargs(are returned)", ReadOnly: true, Doc: "Return the arguments.", OldRun: func(c *function.Call) (value.Value, error) {
			return value.NewDict().Set("args", value.Tuple(c.Rest)).Set("kwargs", c.Extra), nil
		}},
		{Name: "test.raw_arg", Params: "*args, **kwargs(are returned)", ReadOnly: true, Doc: "Return the arguments, with the job's own keywords.", OldRun: func(c *function.Call) (value.Value, error) {
			return value.NewDict().Set("args", value.Tuple(c.Rest)).Set("kwargs", c.Keywords()), nil
		}},
		{Name: "test.metasyntactic", Params: "locality:str='us'", ReadOnly: true, Doc: "Return placeholder names: us or uk.", OldRun: func(c *function.Call) (value.Value, error) {
			if names, ok := placeholderNames[c.Str("locality")]; ok {
				return value.StrList(strings.Fields(names)), nil
			}
			return value.None, nil
		}},
		{Name: "test.get_opts", ReadOnly: true, Doc: "Return the controller's settings, with passwords, secrets and tokens hidden.", OldRun: func(c *function.Call) (value.Value, error) {
			return wheel.WithoutSecrets(c.Env.Opts), nil
		}},
		{Name: "test.stdout_print", ReadOnly: true, Doc: "Print foo, and return bar.", OldRun: func(c *function.Call) (value.Value, error) {
			_, err := fmt.Fprintln(c.Job.Live, "foo")
			return value.Str("bar"), err
		}},
		{Name: "test.sleep", Params: "s_time:float=10", Doc: "Print a number of seconds, and wait that long.", OldRun: func(c *function.Call) (value.Value, error) {
			fmt.Fprintln(c.Job.Live, c.Float("s_time"))
			bus.Pause(c.Ctx, c.Seconds("s_time"))
			return value.True, c.Ctx.Err()
		}},
		{Name: "test.stream", ReadOnly: true, Doc: "Print progress for ten seconds.", OldRun: func(c *function.Call) (value.Value, error) {
			for percent := 1; percent < 100 && bus.Pause(c.Ctx, 100*time.Millisecond); percent++ {
				fmt.Fprintf(c.Job.Live, "Runner is %d%% done\n", percent)
			}
			return value.True, c.Ctx.Err()
		}},
	}
}
