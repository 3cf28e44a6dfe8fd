package saltext

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/jinja"
	"github.com/brinemesh/brine/internal/lang/value"
)

// listFunctions offers list.get(list, default), which returns the first item, and list.grow(list).
type listFunctions struct{}

func (listFunctions) Has(name string) bool { return name == "list.get" || name == "list.grow" }

func (listFunctions) Call(_ context.Context, name string, args []value.Value, _ *value.Dict) (value.Value, error) {
	list, ok := args[0].(*value.List)
	switch {
	case !ok:
		return nil, errors.New("not a plain list")
	case name == "list.grow":
		list.Append(value.True)
	case len(list.Items) == 0:
		return args[1], nil
	}
	return list.Items[0], nil
}

type whereLoader struct{}

func (whereLoader) Load(_ context.Context, name string) (string, error) {
	if name != "lib/where" {
		return "", jinja.ErrNotFound
	}
	return "{{ tpldir }} {{ tplfile }}", nil
}

func render(t *testing.T, source string) (string, error) {
	vars := value.NewDict().Set("salt", Salt(listFunctions{}))
	request := jinja.Request{Name: "app/conf", Source: source, Vars: vars, Loader: whereLoader{}}
	result, err := Render(t.Context(), request)
	if err != nil {
		return "", err
	}
	return result.Text, nil
}

// filters.out is what Salt 3006 renders from filters.jinja.
func TestFiltersAgreeWithSalt(t *testing.T) {
	source, err := os.ReadFile("testdata/filters.jinja")
	want, wantErr := os.ReadFile("testdata/filters.out")
	if err := errors.Join(err, wantErr); err != nil {
		t.Fatal(err)
	}

	if got, err := render(t, string(source)); got != string(want) {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"{{ salt['list.get'](range(3, 5)) }} {{ 'list.get' in salt }} {{ salt.list.nope is defined }}": "3 True False",
		"{% set l = [] %}{% do salt.list.grow(l) %}{{ l }}":                                            "[True]",
		"{{ salt.list.get([1], nope) }} {{ salt.list.get([], nope) is defined }}":                      "1 False",
		"{% import_text '../lib/where' as w %}{{ w }}, {% include 'lib/where' %}":                      "lib lib/where, lib lib/where",
		"{{ [{'n': 1}, {'n': 2}] | json_query('[?n > `1`].n') }}":                                      "[2]",
		"{{ 'testdata/filters.jinja' | is_text_file }} {{ 'testdata' | list_files | length }}":         "True 3",
		"a\r\nb\r\n": "a\nb\n",
	} {
		if got, err := render(t, source); got != want {
			t.Errorf("%s: got %q, %v", source, got, err)
		}
	}
}

func TestFailuresNameTheCause(t *testing.T) {
	for source, want := range map[string]string{
		"{{ salt['no.such']() }}":              "no.such",
		"{{ salt.list.grow([nope]) }}":         "nope is undefined",
		"{{ raise('st' ~ 'op') }}":             "stop",
		"{{ '' | http_query }}":                "http.query",
		"{% include '../../lib/where' %}":      "template not found",
		"{{ '10.0.0.0/8' | network_hosts }}":   "limit",
		"{{ range(20) | permutations | list}}": "limit",
	} {
		if _, err := render(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestConfigureKeepsSLSAndOtherSettingsApart(t *testing.T) {
	opts := value.NewDict().Set("jinja_sls_env", value.NewDict().Set("trim_blocks", value.True)).
		Set("jinja_env", value.NewDict().Set("block_start_string", value.Int(1)))

	settings := &config.SettingsOf(opts).Content

	var sls, other jinja.Request
	if err := Configure(&sls, settings, true); err != nil || !sls.Syntax.TrimBlocks {
		t.Errorf("SLS: %+v, %v", sls.Syntax, err)
	}
	if err := Configure(&other, settings, false); err == nil || other.Syntax.TrimBlocks {
		t.Errorf("other: %+v, %v", other.Syntax, err)
	}
}
