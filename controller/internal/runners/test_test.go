package runners

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestGetOptsHidesTheSecretsOfLogins(t *testing.T) {
	opts := value.NewDict().Set("sharedsecret", value.Str("canary")).Set("auth.ldap.bindpw", value.Str("canary")).
		Set("interface", value.Str("shown"))
	call := &function.Call{Env: function.NewEnv(function.Env{
		Settings: config.SettingsOf(opts), Functions: function.NewRegistry(testRunners()),
	})}

	got, err := call.Run("test.get_opts", nil, nil)
	if text := value.Repr(got); err != nil || strings.Contains(text, "canary") || !strings.Contains(text, "shown") {
		t.Errorf("got %s, %v", text, err)
	}
}
