// Package proptest runs property tests that draw the same values in every run.
// To search further, give go test -rapid.seed=0 (a random one) and -rapid.checks.
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed after this, so it overrides the seed.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check fails t with the smallest values that it finds to break a property.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
