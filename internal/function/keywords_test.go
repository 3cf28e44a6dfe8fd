package function

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestUndeclaredKeywords(t *testing.T) {
	ran := func(*Call) (value.Value, error) { return value.Str("ran"), nil }
	env := &Env{Functions: NewRegistry([]Function{
		{Name: "t.change", Params: "makedirs=False, **kwargs", OldRun: ran},
		{Name: "t.preview", Params: "test:bool=False, **kwargs", OldRun: ran},
		{Name: "t.read", Params: "**kwargs", ReadOnly: true, OldRun: ran},
		{Name: "t.render", Params: "mode=None, **kwargs(become variables)", OldRun: ran},
		{Name: "t.relay", Params: "**kwargs(go on)", Relays: true, OldRun: ran},
	})}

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

func TestMarkedArgumentsKeepTheirPlaces(t *testing.T) {
	signature, err := ParseSignature("!tty=False, ~size:int=1(it's read, whole), sep='(', context:dict=None, **kwargs(go on)")
	if err != nil {
		t.Fatal(err)
	}

	bound, err := signature.Bind([]value.Value{value.False, value.Int(9), value.Str("-"), value.Str("")}, nil)
	if err != nil || bound.Value("sep") != value.Str("-") || bound.Dict("context").Len() != 0 {
		t.Errorf("sep is %v, context is %v, and the error is %v", bound.Value("sep"), bound.Value("context"), err)
	}

	want := []string{"`size` has no effect: it's read, whole.", "Further keywords go on.", "Refuses `tty`."}
	if notes := signature.Notes(); !slices.Equal(notes, want) {
		t.Errorf("the notes are %q", notes)
	}
	for _, params := range []string{"~size=1", "size=1(why)", "~size=1()"} {
		if _, err := ParseSignature(params); err == nil {
			t.Errorf("%s was accepted", params)
		}
	}
}
