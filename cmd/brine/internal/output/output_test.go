package output

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func render(t *testing.T, name, source string, o Options) string {
	t.Helper()
	data, err := yaml.Load(source)
	if err != nil {
		t.Fatal(err)
	}

	before := value.Repr(data)
	outputter, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}

	text, err := outputter(data, o)
	if err != nil || value.Repr(data) != before {
		t.Fatalf("%s failed or changed its data: %v", name, err)
	}
	return text
}

func TestOutputters(t *testing.T) {
	const data = `web1: {z: [1, "a\nb", {k: ~}, [é]], a: ''}`
	long := strings.Repeat("word ", 9)
	for _, c := range []struct {
		name, source string
		options      Options
		want         string
	}{
		{"nested", data, Options{}, `web1:
    ----------
    a:
    z:
        - 1
        - a
          b
        |_
          ----------
          k:
              None
        |_
          - é
`},
		{"nested", "{b: 1, a: 2}", Options{KeepOrder: true}, "b:\n    1\na:\n    2\n"},
		{"nested", "a: x", Options{Color: true, Retcode: 1}, "\x1b[0;31ma\x1b[0;0m:\n    \x1b[0;32mx\x1b[0;0m\n"},
		{"json", data, Options{Indent: new(-1)}, `{"web1": {"z": [1, "a\nb", {"k": null}, ["é"]], "a": ""}}` + "\n"},
		{"json", "a: [1]", Options{}, "{\n    \"a\": [\n        1\n    ]\n}\n"},
		{"yaml", "w: {z: [1], a: '80'}", Options{}, "w:\n  a: '80'\n  z:\n  - 1\n"},
		{"yaml", "w: {z: {y: 1, b: 2}, a: 1}", Options{}.Masterless("pillar.items"), "w:\n  a: 1\n  z:\n    y: 1\n    b: 2\n"},
		{"yaml", "w: {y: 1, b: 2}", Options{}.Masterless("pillar.get"), "w:\n  y: 1\n  b: 2\n"},
		{"yaml", "w: [1]", Options{Indent: new(-1)}, "{w: [1]}\n"},
		{"txt", `{w: "a\r\nb", v: [~], u: ''}`, Options{}, "w: a\nw: b\nv: [None]\n"},
		{"raw", "w: {b: yes, a: x}", Options{}, "{'w': {'b': True, 'a': 'x'}}\n"},
		{"pprint", "{b: [1], a: " + long + long + "}", Options{}, "{'a': '" + strings.Repeat("word ", 14) + "'\n      'word word word word',\n 'b': [1]}\n"},
		{"quiet", data, Options{}, ""},
		{"newline_values_only", "{w: [one, 2], v: x}", Options{}, "one\n2\nx\n"},
		{"key", "{minions_pre: {c: 'aa:bb'}, minions: [b, a], minions_denied: []}", Options{}, "Accepted Keys:\na\nb\nDenied Keys:\nUnaccepted Keys:\nc:  aa:bb\n"},
		{"key", "w: 1", Options{}, "w:\n    1\n"},
		{"highstate", "w: [No such SLS]", Options{}, "w:\n    Data failed to compile:\n----------\n    No such SLS\n"},
		{"highstate", "w: {a: 1}", Options{}, "w:\n    ----------\n    a:\n        1\n"},
		{"highstate", "w: true", Options{}, "w:\n    True\n"},
	} {
		if got := render(t, c.name, c.source, c.options); got != c.want {
			t.Errorf("%s of %s:\n got %q\nwant %q", c.name, c.source, got, c.want)
		}
	}
}

const run = `{
  test_|-broken_|-broken_|-nop: {__run_num__: 2, result: false, changes: {}, comment: "one\ntwo"},
  test_|-steady_|-steady_|-nop: {__run_num__: 0, result: true, changes: {}, comment: fine},
  test_|-altered_|-other_|-nop: {__run_num__: 1, result: true, changes: {old: 1, new: 2}, comment: done,
    start_time: '10:00:00', duration: 1500.5, warnings: [one, two]}}`

func TestHighstate(t *testing.T) {
	want := `local:
----------
          ID: altered
    Function: test.nop
        Name: other
      Result: True
     Comment: done
     Started: 10:00:00
    Duration: 1500.5 ms
     Changes:` + "   " + `
              ----------
              new:
                  2
              old:
                  1
    Warnings: one two
----------
          ID: broken
    Function: test.nop
      Result: False
     Comment: one
              two
     Changes:` + "   " + `

Summary for local
------------
Succeeded: 2 (changed=1)
Failed:    1
Warnings:  1
------------
Total states run:     3
Total run time:   1.500 s
`

	if got := render(t, "highstate", "local: "+run, Options{}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestStateModes(t *testing.T) {
	for _, c := range []struct {
		options Options
		blocks  int
		line    string
	}{
		{Options{StateOutput: "full"}, 3, "Name: other"},
		{Options{StateOutputDiff: true}, 2, "Total states run:     3"},
		{Options{StateOutput: "terse"}, 0, "\n  Name: broken - Function: test.nop - Result: Failed\n"},
		{Options{StateOutput: "Terse_id"}, 0, "Name: altered - Function: test.nop - Result: Changed - Started: 10:00:00 - Duration: 1500.5 ms\n"},
		{Options{StateOutput: "terse", StateTabular: true}, 0, "\n      test.nop        Clean     Name: steady\n"},
		{Options{StateOutput: "mixed"}, 1, "ID: broken"},
		{Options{StateOutput: "changes"}, 2, "Result: Clean"},
		{Options{StateOutput: "filter", StateTerse: []string{"False"}, StateExclude: []string{"True"}}, 0, "Result: Failed"},
	} {
		c.options.StateVerbose = true
		if got := render(t, "highstate", "data: "+run, c.options); strings.Count(got, " ID: ") != c.blocks || !strings.Contains(got, c.line) {
			t.Errorf("%+v:\n%s", c.options, got)
		}
	}

	if _, err := highstate(value.None, Options{StateOutput: "short"}); err == nil {
		t.Error("an unknown mode was accepted")
	}
}

func TestOrchestration(t *testing.T) {
	got := render(t, "highstate", `{outputter: highstate, retcode: 0, data: {boss_master: {salt_|-step_|-step_|-state:
  {result: true, comment: ran, changes: {out: highstate, ret: {web1: `+run+`}}}}}}`, Options{})
	for _, want := range []string{"boss_master:\n----------\n", "\n              web1:\n", "\n              Summary for web1\n", "\nSucceeded: 1 (changed=1)\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestLookupSuggests(t *testing.T) {
	if _, err := Lookup("jsom"); err == nil || !strings.Contains(err.Error(), "Did you mean json?") {
		t.Errorf("got %v", err)
	}
}

func FuzzNoControlCharacterGetsThrough(f *testing.F) {
	for _, seed := range []string{"\x1b]0;title\a", "a\rb\b\x00\x7f", "\u009b2J\u0085", "\x9b\xff"} {
		f.Add(seed)
	}

	f.Fuzz(func(t *testing.T, text string) {
		v := value.Str(text)
		pair := value.NewDict().Set(text, v)
		result := value.NewDict().Set("changes", pair)
		for _, key := range []string{"result", "comment", "start_time", "duration", "warnings", "data"} {
			result.Set(key, v)
		}

		states := value.NewDict().Set(strings.Repeat(text+"_|-", 3)+text, result)
		for _, returned := range []value.Value{v, value.Bytes(text), value.NewList(v), pair, states} {
			for _, data := range []value.Value{returned, value.NewDict().Set(text, returned), value.NewDict().Set("minions", returned)} {
				for name, outputter := range outputters() {
					for _, mode := range []string{"full", "terse"} {
						got, err := outputter(data, Options{StateOutput: mode})
						unsafe := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
						if err != nil || !utf8.ValidString(got) || strings.ContainsFunc(got, unsafe) {
							t.Fatalf("%s gave %q, %v", name, got, err)
						}
					}
				}
			}
		}
	})
}
