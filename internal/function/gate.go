package function

import "fmt"

// Gate returns why a function may not be called, or
// nil. builtIn is false for a site's own function.
type Gate func(name string, builtIn bool) error

// Behind returns a registry of the same functions, less those that the gate refuses. Nil refuses none.
func (r *Registry) Behind(gate Gate) *Registry {
	gated := *r
	gated.gate = gate
	return &gated
}

func (r *Registry) refusal(name string, builtIn bool) error {
	if r.gate == nil {
		return nil
	}
	if why := r.gate(name, builtIn); why != nil {
		return fmt.Errorf("It is refused: %w.", why) //nolint:staticcheck,revive // a sentence of an UnknownError
	}
	return nil
}
