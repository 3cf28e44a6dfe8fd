package jinja

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
	"github.com/brinemesh/brine/internal/lang/value"
)

var plainJinja = sync.OnceValue(func() *Environment { return NewEnvironment(Extension{}) })

type files map[string]string

func (f files) Load(_ context.Context, name string) (string, error) {
	if text, ok := f[name]; ok {
		return text, nil
	}
	return "", ErrNotFound
}

func (f files) render(ctx context.Context, name string, vars *value.Dict) (*Result, error) {
	return plainJinja().Render(ctx, Request{Name: name, Source: f[name], Loader: f, Vars: vars})
}

// recorded returns pairs of a template and what Jinja2 made of it; see testdata/record.py.
func recorded(t testing.TB) (cases [][2]string) {
	data, err := os.ReadFile("testdata/jinja2.txt")
	if err != nil {
		t.Fatal(err)
	}

	for line := range strings.Lines(string(data)) {
		source, want, _ := strings.Cut(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "¶", "\n"), " => ")
		cases = append(cases, [2]string{source, want})
	}
	return cases
}

func recordedRequest(source string) Request {
	request := Request{Source: source, Lenient: strings.HasPrefix(source, "lenient:"), Loader: files{
		"base": "<{% block a %}A{% endblock %}|{% block b %}B{{ x | default('') }}{% endblock %}>",
		"lib":  "text{% set v = [y | default(0)] %}{% set _hidden = 1 %}{% macro m() %}{{ v }}{% endmacro %}",
	}}

	if strings.HasPrefix(source, "trim:") {
		request.Syntax = syntax.Options{
			TrimBlocks: true, LstripBlocks: true, LineStatementPrefix: "%%", LineCommentPrefix: "##",
		}
	}
	return request
}

func TestAgreesWithJinja2(t *testing.T) {
	for _, c := range recorded(t) {
		request := recordedRequest(c[0])
		for _, source := range []string{c[0], strings.ReplaceAll(c[0], "\n", "\r\n")} {
			request.Source = source
			got := "FAILS"
			result, err := plainJinja().Render(t.Context(), request)
			if err == nil {
				got = result.Text
			}
			if got != c[1] || errors.Is(err, errInternal) {
				t.Errorf("%q\n got %q (%v)\nwant %q", request.Source, got, err, c[1])
			}
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range recorded(f) {
		f.Add(c[0])
	}

	f.Fuzz(func(t *testing.T, source string) {
		request := recordedRequest(source)
		request.TimeLimit = 100 * time.Millisecond
		result, err := plainJinja().Render(t.Context(), request)
		if errors.Is(err, errInternal) {
			t.Fatal(err)
		} else if err == nil && result.Text != "" && result.Origin(2).Line < 1 {
			t.Fatal("output has no origin")
		}
	})
}

func TestErrorGivesPlaceAndChain(t *testing.T) {
	_, err := files{
		"app/init.sls":  "\n{% from './map.jinja' import x %}",
		"app/map.jinja": "{% from 'lib.jinja' import m %}\n\n{{ m({}) }}",
		"lib.jinja":     "{% macro m(d) %}\n{{ 1 +\n d.port }}{% endmacro %}",
	}.render(t.Context(), "app/init.sls", nil)

	const want = "lib.jinja:2: d.port is undefined\n" +
		"    in: 1 + d.port\n" +
		"    called from app/map.jinja:3\n" +
		"    imported from app/init.sls:2"
	if failure, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, ErrUndefined) || failure.Error() != want {
		t.Fatalf("got %v", err)
	}
}

func TestErrorsQuoteNoData(t *testing.T) {
	for _, x := range []string{
		"{}[s]", "{}.pop(s)", "[].remove(s)", "s + 1", "s.nope", "s.index('?')", "'%d' % s", "s | filesizeformat",
		"('{' ~ s ~ '}').format()", "'{:{}}'.format(1, s)", "[1] | map(s) | list", "s()", "s.encode(s)",
	} {
		_, err := files{"t": "{{ " + x + " }}"}.render(t.Context(), "t", value.NewDict().Set("s", value.Str("hunter2")))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", x, err)
		}
	}
}

func TestLimits(t *testing.T) {
	// Each of n.a and n.b takes little memory, and has 2**99 items when it is written out.
	const doubled = "{% set n = namespace(a=(1,), b=(1,)) %}" +
		"{% for i in range(99) %}{% set n.a = (n.a, n.a) %}{% set n.b = (n.b, n.b) %}{% endfor %}"

	for _, source := range []string{
		// Values that are too large.
		"{{ 'x' * 10**10 }}", "{{ [1] * 10**30 }}", "{{ range(10**10) }}", "{{ 9 ** (9 ** 9) }}",
		"{{ 'x' | center(10**10) }}", "{{ range(999) | join('x' * 10**6) }}", "{{ '%9999999999d' % 1 }}",
		"{{ ('x' * 10**5).replace('x', 'y' * 10**5) }}",
		"{{ [1] | tojson(10**10) }}", "{% for i in range(99) %}{{ 'x' * 10**6 }}{% endfor %}",

		// Recursion without end.
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
		"{% include 't' %}", "{% import 't' as t %}", "{% extends 't' %}",
		"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "{% block a %}{{ self.a() }}{% endblock %}",

		// Values that contain themselves, or share their parts.
		"{% set n = namespace() %}{% set n.n = n %}{{ n }}", "{% set d = {} %}{% do d.update(v=d.values()) %}{{ d }}",
		doubled + "{{ n.a }}", doubled + "{{ n.a == n.b }}", doubled + "{{ {n.a: 1} }}",

		// Source that nests too deeply.
		"{{ " + strings.Repeat("(", 999) + strings.Repeat(")", 999) + " }}", strings.Repeat("{% if 1 %}", 999),
		"{{ 1" + strings.Repeat("+1", 20000) + " }}", "{{ " + strings.Repeat("-", 999) + "1 }}",
	} {
		if _, err := (files{"t": source}).render(t.Context(), "t", nil); !errors.Is(err, ErrLimit) {
			t.Errorf("%.80s: %v", source, err)
		}
	}
}

func TestRunawayLoopStops(t *testing.T) {
	const source = "{% set r = range(10**5) | list %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"
	request := Request{Source: source}

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()

	if _, err := plainJinja().Render(ctx, request); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with a deadline: %v", err)
	}

	request.TimeLimit = time.Millisecond
	if _, err := plainJinja().Render(t.Context(), request); !errors.Is(err, ErrLimit) {
		t.Errorf("with a time limit: %v", err)
	}
}

func TestOrigin(t *testing.T) {
	result, err := files{
		"t":    "a\n{% for i in [1, 2] -%}\nb\n{% endfor -%}\n{{ 'c\\nd' }}\n  {% include 'part' %}\ng",
		"part": "{# note #}e\nf",
	}.render(t.Context(), "t", nil)
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	for line := 1; line <= 9; line++ {
		got = append(got, result.Origin(line).String())
	}

	if want := strings.Fields("t:1 t:3 t:3 t:5 t:5 part:1 part:2 t:7 t:7"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestConcurrentRendersShareNothing(t *testing.T) {
	tree := files{"t": "{% from 'lib' import box %}{% do box.append(n) %}{{ box }}", "lib": "{% set box = [] %}"}
	var renders sync.WaitGroup
	for n := range 100 {
		renders.Go(func() {
			result, err := tree.render(t.Context(), "t", value.NewDict().Set("n", value.Int(n)))
			if err != nil || result.Text != fmt.Sprintf("[%d]", n) {
				t.Errorf("render %d: %v, %v", n, result, err)
			}
		})
	}
	renders.Wait()
}

func TestCacheKeepsWhatIsUsedAndDropsTheRest(t *testing.T) {
	var c cache
	used, idle := c.entry(cacheKey{source: "used"}), c.entry(cacheKey{source: "idle"})
	for i := range 20 {
		c.entry(cacheKey{source: strings.Repeat("x", cacheBytes/4+i)})
		if c.entry(cacheKey{source: "used"}) != used {
			t.Fatal("an entry in use was dropped")
		}
	}

	if c.entry(cacheKey{source: "idle"}) == idle {
		t.Error("an idle entry was kept")
	}
}

func BenchmarkRender(b *testing.B) {
	tree := files{"t": "{% for k, v in {'a': 1, 'b': [2], 'c': 'x'}.items() %}{{ k | upper }} = {{ v }}\n{% endfor %}"}
	for b.Loop() {
		if _, err := tree.render(b.Context(), "t", nil); err != nil {
			b.Fatal(err)
		}
	}
}
