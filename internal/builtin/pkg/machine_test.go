package pkg

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/host/pkgmgr"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
)

func TestToolsGetTheVariablesOfSystemEnvironment(t *testing.T) {
	settings, err := yaml.Load(`system-environment:
  modules:
    pkg: {_: {RUNNING: 1, WHO: any}}
    aptpkg: {_: {WHO: apt}}
    yumpkg: {_: {WHO: yum}}`)
	if err != nil {
		t.Fatal(err)
	}

	dict, _ := settings.(*value.Dict)
	got, want := siteVariables(dict, pkgmgr.Apt), []string{"RUNNING=1", "WHO=apt"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
