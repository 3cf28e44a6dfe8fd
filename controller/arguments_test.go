package controller

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/function/argtest"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Every declared argument is read by its function's own code, refused, or marked as having no effect.
func TestNoArgumentIsIgnored(t *testing.T) {
	testenv.Slow(t)

	source, err := argtest.Load("..", "./internal/builtin/...", "./controller/...")
	if err != nil {
		t.Fatal(err)
	}

	audit := source.Audit(func(name string) bool {
		return name == "name" || state.IsKeyword(name) && !slices.Contains([]string{"check_cmd", "umask"}, name)
	})
	for _, line := range audit.Unread {
		t.Error(line)
	}

	for _, page := range referencePages() {
		for _, f := range page.registry.BuiltIn() {
			args := f.Run.Shape.Struct
			if args != nil && args.Name() != "" && !audit.Structs[args.PkgPath()+"."+args.Name()] {
				t.Errorf("the declaration of %s, with %v, was not found", f.Name, args)
			}
		}
	}
}
