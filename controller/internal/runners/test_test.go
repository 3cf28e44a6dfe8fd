package runners

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestGetOptsHidesTheSecretsOfLogins(t *testing.T) {
	opts := value.NewDict().Set("sharedsecret", value.Str("canary")).Set("auth.ldap.bindpw", value.Str("canary")).Set("interface", value.Str("shown"))
	functions := testRunners()
	getOpts := functions[slices.IndexFunc(functions, func(f function.Function) bool { return f.Name == "test.get_opts" })]
	got, err := getOpts.OldRun(&function.Call{Env: &function.Env{Opts: opts}})
	if text := value.Repr(got); err != nil || strings.Contains(text, "canary") || !strings.Contains(text, "shown") {
		t.Errorf("got %s, %v", text, err)
	}
}
