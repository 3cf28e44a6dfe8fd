package function

import (
	"errors"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

type showArgs struct {
	Name  string  `arg:"name"`
	Count int     `arg:"count=2"`
	_     Refused `arg:"tty=False"`
	_     KeywordsOnly
	Sep   string `arg:"sep=, "`
}

type extraArgs struct {
	Extra *value.Dict `arg:"**kwargs" doc:"go on"`
}

func TestExecute(t *testing.T) {
	env := NewEnv(Env{Functions: NewRegistry([]Function{
		{Name: "t.show", Run: With(func(_ *Call, args showArgs) (value.Value, error) {
			return value.Tuple{value.Str(args.Name), value.Int(args.Count), value.Str(args.Sep)}, nil
		})},
		{Name: "t.extra", Run: With(func(_ *Call, args extraArgs) (value.Value, error) { return args.Extra, nil })},
		{Name: "t.fail", Run: Plain(func(*Call) (value.Value, error) { return nil, errors.New("no luck") })},
		{Name: "t.panic", Run: Plain(func(*Call) (value.Value, error) { panic("boom") })},
	})})

	for _, test := range []struct {
		name, args, kwargs, want string
		retcode                  int
	}{
		{"t.show", `[7]`, `{"__pub_jid": "1"}`, "('7', 2, ', ')", 0},
		{"t.show", `["a", "3"]`, `{"sep": "-", "tty": false}`, "('a', 3, '-')", 0},
		{"t.show", `[]`, `{}`, "ERROR executing 't.show': argument 'name' is missing", 1},
		{"t.show", `["a", 1, false, 2]`, `{}`, "ERROR executing 't.show': it takes at most 3 positional arguments, and got 4", 1},
		{"t.show", `["a"]`, `{"name": "b"}`, "ERROR executing 't.show': argument 'name' is given twice", 1},
		{"t.show", `["a", "many"]`, `{}`, "ERROR executing 't.show': argument 'count' must be a whole number, not this str", 1},
		{"t.show", `["a"]`, `{"cont": 1}`, "ERROR executing 't.show': it has no argument 'cont'. Did you mean count?", 1},
		{"t.show", `["a"]`, `{"tty": true}`, "ERROR executing 't.show': brine does not implement the argument 'tty'", 1},
		{"t.extra", `[]`, `{"result": false}`, "{'result': False}", 1},
		{"t.fail", `[]`, `{}`, "ERROR: no luck", 1},
		{"t.panic", `[]`, `{}`, "The minion function caused an exception: t.panic: boom", 1},
		{"t.shw", `[]`, `{}`, "'t.shw' is not available. Did you mean t.show?", 254},
	} {
		parsed, err := value.DecodeJSON([]byte("[" + test.args + "," + test.kwargs + "]"))
		if err != nil {
			t.Fatal(err)
		}

		both, _ := value.Sequence(parsed)
		args, _ := value.Sequence(both[0])
		kwargs, _ := both[1].(*value.Dict)
		result := Execute(t.Context(), env, &Job{}, test.name, args, kwargs)
		if got := value.Text(result.Value); got != test.want || result.Retcode != test.retcode {
			t.Errorf("%s %s %s gave %q, %d; want %q, %d", test.name, test.args, test.kwargs, got, result.Retcode, test.want, test.retcode)
		}
	}
}
