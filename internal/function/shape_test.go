package function

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
)

type place struct {
	Cwd string `arg:"cwd=/" doc:"where it runs"`
}

type everyType struct {
	Count int `arg:"count=1"`
	place
	Wait  Opt[time.Duration] `arg:"wait=None"`
	Names []string           `arg:"names=None"`
	Any   value.Value        `arg:"any=text"`
	Vars  *value.Dict        `arg:"vars=None"`
	Rest  []string           `arg:"*rest" doc:"the others"`
	Flag  bool               `arg:"flag=True"`
}

func fillFrom(t *testing.T, line string, options ...Option) everyType {
	t.Helper()
	shape := ShapeOf[everyType](options...)
	bound, err := shape.Signature().Bind(args.Parse(strings.Fields(line), nil))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}

	var filled everyType
	shape.Fill(&bound, &filled)
	return filled
}

func TestArgumentsFillAStruct(t *testing.T) {
	for _, test := range []struct {
		line    string
		options []Option
		change  func(*everyType)
	}{
		{"", nil, func(*everyType) {}},
		{"3 1000 0.5 a", nil, func(a *everyType) {
			a.Count, a.Cwd, a.Wait, a.Names = 3, "1000", Some(time.Second/2), []string{"a"}
		}},
		{"wait=0 names=[a,1]", nil, func(a *everyType) { a.Wait, a.Names = Some(time.Duration(0)), []string{"a", "1"} }},
		{"cwd=None wait=None any=None flag=None", nil, func(a *everyType) {
			a.Cwd, a.Wait.Given, a.Any, a.Flag = "", true, value.None, false
		}},
		{"/srv 2 x y", []Option{Positional("cwd", "count")}, func(a *everyType) {
			a.Cwd, a.Count, a.Rest = "/srv", 2, []string{"x", "y"}
		}},
		{"", []Option{Default("count", value.Int(9))}, func(a *everyType) { a.Count = 9 }},
		{"/srv", []Option{Without("count", "any")}, func(a *everyType) { a.Count, a.Cwd, a.Any = 0, "/srv", value.None }},
	} {
		want := everyType{Count: 1, place: place{"/"}, Any: value.Str("text"), Flag: true}
		test.change(&want)

		if got := fillFrom(t, test.line, test.options...); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, want %+v", test.line, got, want)
		}
	}
}

func TestACallCannotChangeADefault(t *testing.T) {
	type varsArgs struct {
		Vars *value.Dict `arg:"vars={}"`
	}
	env := NewEnv(Env{Functions: NewRegistry([]Function{{Name: "t.add", Run: With(func(_ *Call, a varsArgs) (value.Value, error) {
		return value.Int(a.Vars.Set(fmt.Sprint(a.Vars.Len()), value.True).Len()), nil
	})}})})

	for range 2 {
		if got := Execute(t.Context(), env, &Job{}, "t.add", nil, nil).Value; got != value.Int(1) {
			t.Errorf("the dictionary has %v entries", got)
		}
	}
}

func TestMarkedArgumentsKeepTheirPlaces(t *testing.T) {
	type marked struct {
		_       Refused     `arg:"tty=False"`
		_       NoEffect    `arg:"size=1" doc:"it's read, whole"`
		Sep     string      `arg:"sep=("`
		Context *value.Dict `arg:"context=None"`
		extraArgs
	}

	bound, err := Bind[marked]([]value.Value{value.False, value.Int(9), value.Str("-"), value.Str("")}, nil)
	if err != nil || bound.Sep != "-" || bound.Context.Len() != 0 {
		t.Errorf("got %+v, %v", bound, err)
	}

	want := []string{"`size` has no effect: it's read, whole.", "Further keywords go on.", "Refuses `tty`."}
	if notes := ShapeOf[marked]().Signature().Notes(); !slices.Equal(notes, want) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestDocsComeFromTheFields(t *testing.T) {
	docs := maps.Collect(ShapeOf[everyType]().Signature().Docs())
	if !maps.Equal(docs, map[string]string{"cwd": "where it runs", "*rest": "the others"}) {
		t.Errorf("the docs are %q", docs)
	}
}

func TestFaultyDeclarationsPanic(t *testing.T) {
	type repeated struct {
		place
		Again string `arg:"cwd"`
	}
	type untyped struct {
		Mode uint8 `arg:"mode"`
	}

	for want, declare := range map[string]func(){
		"cwd is declared twice":   func() { ShapeOf[repeated]().Signature() },
		"cannot be a uint8":       func() { ShapeOf[untyped]().Signature() },
		"Name has no arg tag":     func() { ShapeOf[struct{ Name string }]().Signature() },
		"no parameter is named x": func() { ShapeOf[place](Without("x")).Signature() },
		"t.a is declared twice":   func() { NewRegistry([]Function{{Name: "t.a"}}, []Function{{Name: "t.a"}}) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %s", got)
				}
			}()
			declare()
		})
	}
}
