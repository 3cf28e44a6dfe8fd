package function

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/lang/value"
)

func answering(name, answer string) Function {
	return Function{Name: name, Run: Plain(func(*Call) (value.Value, error) { return value.Str(answer), nil })}
}

// siteFunctions are a site's own, each of which answers with its name.
type siteFunctions []string

func (s siteFunctions) Names() []string { return s }

func (s siteFunctions) Claims(name string, _ bool) bool {
	module, _, _ := strings.Cut(name, ".")
	return slices.ContainsFunc(s, func(own string) bool { return strings.HasPrefix(own, module+".") })
}

func (s siteFunctions) Find(name string, _ bool) (*Function, error) {
	if !slices.Contains(s, name) {
		return nil, nil
	}
	return new(answering(name, "own "+name)), nil
}

func TestOverrides(t *testing.T) {
	builtIn := NewRegistry([]Function{answering("service.stop", "built in")})
	provided := map[string]string{"service": "tiny"}

	for _, test := range []struct {
		site             siteFunctions
		providers        map[string]string
		answer, override string
	}{
		{siteFunctions{"other.stop"}, nil, "built in", ""},
		{siteFunctions{"service.extra"}, nil, "built in", ""},
		{siteFunctions{"service.stop"}, nil, "own service.stop", "the site's own service.stop"},
		{siteFunctions{"tiny.stop"}, provided, "own tiny.stop", "the provider tiny"},
		{siteFunctions{"tiny.start"}, provided, "built in", "the provider tiny"},
		{siteFunctions{"service.stop"}, provided, "own service.stop", "the provider tiny"},
		{siteFunctions{}, provided, "the site has no such module", "the provider tiny"},
	} {
		registry := builtIn.With(test.site).WithProviders(test.providers)

		answer := value.Text(Execute(t.Context(), NewEnv(Env{Functions: registry}), &Job{}, "service.stop", nil, nil).Value)
		if override := registry.Override("service"); !strings.Contains(answer, test.answer) || override != test.override {
			t.Errorf("with %v and %v the answer is %q, and the override %q", test.site, test.providers, answer, override)
		}
	}
}
