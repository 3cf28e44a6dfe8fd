package module

import (
	"maps"
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

func sample() *Catalog {
	catalog := &Catalog{}
	catalog.Add(Module{
		Name: "service", SaltFiles: []string{"systemd_service"}, StatesUse: "service",
		Platforms: function.Linux, Where: function.InAgent, OnProxy: true,
		Functions: []function.Function{
			{Name: "service.plain"},
			{
				Name:      "service.special",
				Platforms: function.Windows, Where: function.OnlyInAgent, Proxy: function.ProxyRefused,
			},
		},
		States: []state.Function{{Name: "daemon.running"}},
	})
	return catalog
}

func TestFunctionsTakeWhatTheyLeaveOutFromTheirModule(t *testing.T) {
	catalog := sample()
	functions := catalog.Functions().BuiltIn()
	plain, special, running := functions[0], functions[1], catalog.States().BuiltIn("daemon.running")

	if !slices.Equal(plain.Platforms, function.Linux) ||
		plain.Where != function.InAgent || plain.Proxy != function.ProxyAllowed {
		t.Errorf("got %+v", plain)
	}
	if !slices.Equal(special.Platforms, function.Windows) ||
		special.Where != function.OnlyInAgent || special.Proxy != function.ProxyRefused {
		t.Errorf("got %+v", special)
	}
	if !slices.Equal(running.Platforms, function.Linux) ||
		running.Uses != "service" || catalog.OfState(running.Name).Name != "service" {
		t.Errorf("got %+v", running)
	}
}

func TestOnlyASitesModuleIsASiteProvider(t *testing.T) {
	for provider, want := range map[value.Value]map[string]string{
		value.Str("systemd_service"): nil,
		value.Str("systemd"):         nil,
		value.None:                   nil,
		value.Str("tiny"):            {"service": "tiny"},
	} {
		if got := sample().SiteProviders(value.NewDict().Set("service", provider)); !maps.Equal(got, want) {
			t.Errorf("%v gave %v", provider, got)
		}
	}
}

func TestARepeatedModulePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was accepted")
		}
	}()
	sample().Add(Module{Name: "service"})
}
