package controller

import (
	"testing"

	"github.com/brinemesh/brine/controller/internal/runners"
	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/argtest"
	"github.com/brinemesh/brine/internal/module"
	"github.com/brinemesh/brine/internal/modules"
	"github.com/brinemesh/brine/internal/states"
)

// Every declared argument is read by its function's own code, refused, or marked as having no effect.
func TestNoArgumentIsIgnored(t *testing.T) {
	source, err := argtest.Load("..", "./internal/...", "./controller/...")
	if err != nil {
		t.Fatal(err)
	}

	c := &controller{} // its parts declare their functions without having started
	wheelFunctions := wheel.Registry(nil, nil, nil)
	for _, kind := range []struct {
		name, folder string
		registry     *module.Registry
	}{
		{"function", "/internal/modules/", modules.Registry()},
		{"state", "/internal/states/", states.Registry().Declarations()},
		{"runner", "/controller/internal/", c.builtInRunners(&runners.Mesh{}, wheelFunctions)},
		{"wheel", "/controller/internal/wheel", wheelFunctions},
	} {
		for _, f := range kind.registry.BuiltIn() {
			for _, fault := range source.Audit(kind.folder, f) {
				t.Errorf("%s %s: %s", kind.name, f.Name, fault)
			}
		}
	}
}
