package runners

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/value"
)

func TestGetOptsHidesTheSecretsOfLogins(t *testing.T) {
	opts := value.NewDict().Set("sharedsecret", value.Str("canary")).Set("auth.ldap.bindpw", value.Str("canary")).Set("interface", value.Str("shown"))
	functions := testRunners()
	getOpts := functions[slices.IndexFunc(functions, func(f module.Function) bool { return f.Name == "test.get_opts" })]
	got, err := getOpts.Run(&module.Call{Env: &module.Env{Opts: opts}})
	if text := value.Repr(got); err != nil || strings.Contains(text, "canary") || !strings.Contains(text, "shown") {
		t.Errorf("got %s, %v", text, err)
	}
}
