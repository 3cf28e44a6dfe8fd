package reaction

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/render"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// react renders a file for an event from web1 whose data has x.
func react(t *testing.T, path string, x value.Value) ([]Reaction, error) {
	env := function.NewEnv(function.Env{})
	return Render(t.Context(), env, path, "a/b", value.NewDict().Set("id", value.Str("web1")).Set("x", x))
}

func show(reactions []Reaction) string {
	var lines []string
	for _, r := range reactions {
		call := r.Request.Calls[0]
		args, kwargs, _ := function.DecodeArguments(call.Args, call.Kwargs)
		target := strings.Join(append(r.Request.Target.IDs, r.Request.Target.Expr), " ")
		line := fmt.Sprintln(r.Kind, target, call.Function, value.Repr(value.NewList(args...)), value.Repr(kwargs))
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "; ")
}

func load(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := yaml.Load(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestSchemas(t *testing.T) {
	for text, want := range map[string]string{
		"a: {local.cmd.run: [tgt: w, args: [cmd: ls, cwd: /]]}":                        "local w cmd.run [] {'cmd': 'ls', 'cwd': '/'}",
		"a: {cmd.state.sls: [tgt: w, arg: [x, test=True], kwarg: {q: 1}]}":             "local w state.sls ['x'] {'test': True, 'q': 1}",
		"a: {local.test: [ping, tgt: [v, w], tgt_type: list]}":                         "local v w test.ping [] {}",
		"a: {runner.state.orch: [mods: m, pillar: {k: v}]}":                            "runner state.orch [] {'mods': 'm', 'pillar': {'k': 'v'}}",
		"a: {wheel.key.delete: [args: {match: w}]}":                                    "wheel key.delete [] {'match': 'w'}",
		"a: {caller.file.touch: [args: [/x]]}":                                         "caller file.touch ['/x'] {}",
		"a: {caller.file.touch: [args: [name: /x]]}":                                   "caller file.touch [] {'name': '/x'}",
		"{a: {runner.r.a: [order: last]}, b: runner.r.b, c: {runner.r.c: [order: 2]}}": "runner r.c [] {}; runner r.b [] {}; runner r.a [] {}",
		"{% if false %}a{% endif %}":                                                   "",
		"a: {local.cmd.run: [args: [cmd: ls]]}":                                        "error: tgt",
		"a: {local.cmd.run: [tgt: w, cmd: ls]}":                                        "error: go under args",
		"a: {local.cmd.run: [tgt: w, args: [ls]]}":                                     "error: args must be a mapping",
		"a: {local.cmd.run: [tgt: w, batch: many]}":                                    "error: size of the batch",
		"a: {pkg.installed: []}":                                                       "error: does not start with local",
		"[a]":                                                                          "error: renders to a list",
	} {
		reactions, err := react(t, write(t, filepath.Join(t.TempDir(), "r.sls"), text), value.None)

		asWanted := err == nil && show(reactions) == want
		if fault, fails := strings.CutPrefix(want, "error: "); fails {
			asWanted = err != nil && strings.Contains(err.Error(), fault)
		}
		if !asWanted {
			t.Errorf("%s\n got %s, %v\nwant %s", text, show(reactions), err, want)
		}
	}
}

const head = "a:\n  runner.r.f:\n    - v: "

func TestOrdinaryHabitsWork(t *testing.T) {
	for _, c := range []struct{ template, x, want string }{
		{head + "{{ data.x }}", `"a b, [c] it's #"`, ""},
		{head + "{{ data.x }}", `"a b, [c] it's http://x#y"`, `"a b, [c] it's http://x#y"`},
		{head + "{{ data.x }}", `[a, "b: c", {d: 1}]`, `[a, "b: c", {d: 1}]`},
		{head + "{{ data.x | json }}", `{z: "a\n- b", a: ["'\"", {1: x}]}`, `{a: ["'\"", {"1": x}], z: "a\n- b"}`},
		{head + "{{ data.x | json }}", `"\L--- \P \N\x7f\ufeff\ufffe\uffff"`, `"\L--- \P \N\x7f\ufeff\ufffe\uffff"`},
		{head + "{{ data.x | yaml }}", `{z: "a: b", a: [1]}`, `{a: [1], z: "a: b"}`},
		{head + "\n        {{ data.x | yaml(False) | indent(8) }}", `{a: [1], z: "a: b"}`, `{a: [1], z: "a: b"}`},
		{head + "{{ data.x | yaml_dquote }}", `"a\"\n#"`, `"a\"\n#"`},
		{head + "{{ data.x | yaml_encode }}", `"[a]"`, `"[a]"`},
		{head + "'say {{ data.x }}'", `"a: #b"`, `"say a: #b"`},
		{head + "'{{ data.x | json }}'", `{a: b}`, `'{"a": "b"}'`},
		{head + "|-\n        {{ data.x | indent(8) }}", `"a: b\n# c"`, `"a: b\n# c"`},
		{head + "[{{ data.x | join(', ') }}]", `[a, b c]`, `[a, b c]`},
		{head + "{{ data.x.split(',') }}", `"a,b"`, `[a, b]`},
		{head + "{{ '[1, 2]' if data.x == 'a: b' else 0 }}", `"a: b"`, `[1, 2]`},
		{head + "{% for h in data.x %}\n      - {{ h }}{% endfor %}", `[a b, c]`, `[a b, c]`},
		{"{% macro m(y) %}\nk: {{ y }}{% endmacro %}" + head + "{{ m(data.x) | indent(8) }}", `a b`, `{k: a b}`},
		{"{% set p = data.x | json %}" + head + "{{ p }}", `[a]`, `[a]`},
	} {
		reactions, err := react(t, write(t, filepath.Join(t.TempDir(), "r.sls"), c.template), load(t, c.x))
		if c.want == "" {
			if !errors.Is(err, render.ErrInjection) {
				t.Errorf("%s with %s: %v", c.template, c.x, err)
			}
			continue
		}

		want := "runner r.f [] " + value.Repr(value.NewDict().Set("v", load(t, c.want)))
		if err != nil || show(reactions) != want {
			t.Errorf("%s with %s\n got %s, %v\nwant %s", c.template, c.x, show(reactions), err, want)
		}
	}
}

func TestTextCannotChangeTheStructure(t *testing.T) {
	const added = "1\nb:\n  wheel.key.delete:\n    - match: w"
	for _, c := range []struct{ template, x string }{
		{head + "{{ data.x }}", added},
		{head + "{{ data.x }}", "1\n    - other: 2"},
		{head + "{{ data.x }}", "[a, b]"},
		{head + "{{ data.x }}", "{a: b}"},
		{head + "{{ data.x }}", "&a b"},
		{head + "{{ data.x }}", "!!binary aGk="},
		{head + "{{ data.x }} --dry-run", "rm #"},
		{head + "'{{ data.x }} --dry-run'", "rm' #"},
		{head + `"{{ data.x }}"`, "1\"\n    - other: \"2"},
		{head + "[{{ data.x }}]", "a, b"},
		{head + "[{{ [data.x] | join(',') }}]", "a, b"},
		{head + "[{{ ['a', 'b'] | join(data.x) }}]", ", c, "},
		{head + "{{ [data.x] }}", `a', "b`},
		{head + "{{ data.x | upper | trim }}", "[a]"},
		{head + "{{ data.x | base64_decode }}", "W2EsIGJd"},
		{head + "|\n        {{ data.x }}", added},
		{head + "1 # {{ data.x }}", added},
		{head + "{ {{ data.x }}: {a: b} }", "<<"},
		{"# {{ data.x }}", added},
		{"{{ data.x }}", "a: runner.r.f"},
		{"{% set own = '[a]' %}" + head + "{{ data.x }}", "[a]"},
		{"{% macro m() %}" + head + "{{ data.x }}{% endmacro %}{{ m() }}", added},
		{"{% load_yaml as y %}k: {{ data.x }}{% endload %}" + head + "{{ y | json }}", "1\nother: 2"},
		{"a: {local.cmd.run: [tgt: w, arg: [ls, '{{ data.x }}']]}", "runas=root"},
	} {
		reactions, err := react(t, write(t, filepath.Join(t.TempDir(), "r.sls"), c.template), value.Str(c.x))
		if !errors.Is(err, render.ErrInjection) || !strings.Contains(err.Error(), "r.sls:") {
			t.Errorf("%s with %q: %s, %v", c.template, c.x, show(reactions), err)
		}
	}
}

func TestAnyTextIsRefusedOrStaysOneValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "    ", "- ", ": ", "'", `"`, `\`, " #", "[", "]", "{", "}", ",", "&a ", "*a", "!", "|", "?", "---",
		"k", "runner.r.f", "\u2028", "\r",
	})
	for _, place := range []string{
		"{{ data.x }}", "x {{ data.x }} y", "'{{ data.x }}'", `"{{ data.x }}"`,
		"|\n        {{ data.x }}", "{{ data.x | json }}",
	} {
		path := write(t, filepath.Join(t.TempDir(), "r.sls"), head+place+"\n    - w: end")
		proptest.Check(t, func(r *rapid.T) {
			text := strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(r, "text"), "")
			reactions, err := react(t, path, value.Str(text))
			if err != nil && !strings.Contains(place, "json") {
				return
			}
			if err != nil || len(reactions) != 1 {
				r.Fatalf("%s: %s, %v", place, show(reactions), err)
			}

			kwargs, _ := value.DecodeCBORDict(reactions[0].Request.Calls[0].Kwargs)
			kind := kwargs.At("v").TypeName()
			if kwargs.Len() != 2 || kwargs.At("w") != value.Str("end") || kind == "list" || kind == "dict" {
				r.Fatalf("%s: %s", place, show(reactions))
			}
		})
	}
}

func TestRules(t *testing.T) {
	dir := t.TempDir()
	a, b := write(t, filepath.Join(dir, "a.sls"), ""), write(t, filepath.Join(dir, "b.sls"), "")
	write(t, filepath.Join(dir, ".a.sls"), "")
	setting := fmt.Sprintf("- 'x/*': '%s'\n- x/y/z: ['%s', salt://r.sls]\n- other: salt://no.sls",
		b, filepath.Join(dir, "*.sls"))

	rules, err := ReadRules(value.Str(write(t, filepath.Join(dir, "rules"), setting)))
	if got := rules.Files("x/y/z"); err != nil || !slices.Equal(got, []string{b, a, "salt://r.sls"}) {
		t.Errorf("%q, %v", got, err)
	}

	for _, bad := range []string{"{a: b}", "[a]", "[{a: relative.sls}]", "[{a: salt://a, b: salt://b}]", "absent"} {
		if _, err := ReadRules(load(t, bad)); err == nil {
			t.Errorf("%s is taken", bad)
		}
	}
}
