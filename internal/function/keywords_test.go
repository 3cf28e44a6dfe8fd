package function

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

// ran returns the Handler of a function that takes an A.
func ran[A any]() Handler {
	return With(func(*Call, A) (value.Value, error) { return value.Str("ran"), nil })
}

func TestUndeclaredKeywords(t *testing.T) {
	type changeArgs struct {
		Makedirs bool `arg:"makedirs=False"`
		_        IgnoredKeywords
	}
	type previewArgs struct {
		Test bool `arg:"test=False"`
		_    IgnoredKeywords
	}
	type renderArgs struct {
		Mode value.Value `arg:"mode=None"`
		extraArgs
	}
	env := NewEnv(Env{Functions: NewRegistry([]Function{
		{Name: "t.change", Run: ran[changeArgs]()},
		{Name: "t.preview", Run: ran[previewArgs]()},
		{Name: "t.read", ReadOnly: true, Run: ran[struct{ _ IgnoredKeywords }]()},
		{Name: "t.render", Run: ran[renderArgs]()},
		{Name: "t.relay", Relays: true, Run: ran[extraArgs]()},
	})})

	for _, test := range []struct{ line, answer, warning string }{
		{"t.change colour=red", "ran", "'colour' is unknown"},
		{"t.change __env__=base", "ran", ""},
		{"t.change makedir=True", "Did you mean makedirs?", ""},
		{"t.change test=True", "cannot honour test=True", ""},
		{"t.change test=False", "ran", "'test' is unknown"},
		{"t.change dry-run=True", "no argument 'dry-run'", ""},
		{"t.preview test=True", "ran", ""},
		{"t.preview Test=True", "no argument 'Test'", ""},
		{"t.preview tset=False", "Did you mean test?", ""},
		{"t.preview dry_run=True", "no argument 'dry_run'", ""},
		{"t.read test=True", "ran", "'test' is unknown"},
		{"t.render model=1 text=hello", "ran", ""},
		{"t.render test=True", "cannot honour test=True", ""},
		{"t.relay test=True", "ran", ""},
	} {
		warned := ""
		ctx := WithWarnings(t.Context(), func(warning string) { warned += warning })
		words := strings.Fields(test.line)
		_, kwargs := args.Parse(words[1:], nil)

		answer := value.Text(Execute(ctx, env, &Job{}, words[0], nil, kwargs).Value)
		if !strings.Contains(answer, test.answer) || !strings.Contains(warned, test.warning) || warned != "" && test.warning == "" {
			t.Errorf("%s gave %q and warned %q; want %q and %q", test.line, answer, warned, test.answer, test.warning)
		}
	}
}
