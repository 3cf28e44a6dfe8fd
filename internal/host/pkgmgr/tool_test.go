package pkgmgr

import (
	"os/exec"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func TestToolsGetTheVariablesOfSystemEnvironment(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	setting, err := yaml.Load(`modules:
  pkg: {_: {RUNNING: 1, WHO: any, LC_ALL: de_DE.UTF-8}}
  aptpkg: {_: {WHO: apt}}
  yumpkg: {_: {WHO: yum}}`)
	if err != nil {
		t.Fatal(err)
	}
	env := &function.Env{Opts: value.NewDict().Set("system-environment", setting)}
	apt := &tool{kind: Apt, call: &function.Call{Ctx: t.Context(), Env: env, Job: &function.Job{}}}

	got, err := apt.ask("sh", "-c", `echo "$RUNNING $WHO $LANG [$LC_ALL] $LC_MESSAGES"`)
	if want := "1 apt de_DE.UTF-8 [] C\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
