package controller

import (
	"testing"

	"github.com/brinemesh/brine/controller/internal/runners"
	"github.com/brinemesh/brine/controller/internal/wheel"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/function/argtest"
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
		registry     *function.Registry
	}{
		{"function", "/internal/modules/", builtin.Functions()},
		{"state", "/internal/states/", builtin.States().Declarations()},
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
