package builtin

import (
	"testing"

	"github.com/brinemesh/brine/internal/function"
)

func TestStateDeclarations(t *testing.T) {
	declared := States().Declarations()
	for _, name := range declared.Names() {
		if f, err := declared.Lookup(name); err != nil || f.Doc == "" {
			t.Errorf("%s lacks its documentation (%v)", name, err)
		}
		signature, err := declared.Signature(name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		params := map[string]function.Param{}
		for _, param := range signature.Params {
			params[param.Name] = param
		}
		if _, named := params["name"]; !named || len(params) != len(signature.Params) {
			t.Errorf("%s lacks the parameter name, or repeats one", name)
		}
	}
}
