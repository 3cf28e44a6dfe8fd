package function_test

import (
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestHelpSaysWhatBecomesOfEachArgument(t *testing.T) {
	type args struct {
		Name  string            `arg:"name" doc:"the module"`
		Mode  string            `arg:"mode=fast" doc:"how to load it"`
		More  []string          `arg:"*more" doc:"further modules"`
		_     function.NoEffect `arg:"cache=None" doc:"nothing is cached"`
		_     function.Refused  `arg:"use_vt=False"`
		Extra *value.Dict       `arg:"**kwargs" doc:"go to the module"`
	}
	run := func(*function.Call, args) (value.Value, error) { return value.None, nil }
	f := function.Function{Name: "sample.load", Doc: "Load a module.", Run: function.With(run)}

	const want = "Load a module.\n\n" +
		"Arguments:\n  name: the module\n  mode='fast': how to load it\n  *more: further modules\n\n" +
		"`cache` has no effect: nothing is cached. Further keywords go to the module. Refuses `use_vt`."
	if got := f.Help(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
