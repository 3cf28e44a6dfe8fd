package e2e

import (
	"os"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/conformance"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// TestConformance runs the cases that testdata/README.md describes.
func TestConformance(t *testing.T) {
	testenv.Long(t)
	cases, err := conformance.Load(os.DirFS("testdata"))
	if err != nil {
		t.Fatal(err)
	}
	if len(cases) == 0 {
		t.Fatal("testdata holds no cases")
	}

	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			box := sandbox.New(t, binary.Path(t))
			box.Require(c.Tools...)
			for _, fault := range c.Check(box) {
				t.Error(fault)
			}
		})
	}
}
