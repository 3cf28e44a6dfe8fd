// Package proptest runs property tests that draw the same values in every run.
// To search further, give go test -rapid.seed=0 (a random one) and -rapid.checks.
package proptest

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed after this, so it overrides the seed.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// CheckFew is Check for a slow property, which gets only a few draws unless the command line asks for a number.
// It is not for parallel tests.
func CheckFew(t *testing.T, draws int, property func(*rapid.T)) {
	t.Helper()

	checks := flag.Lookup("rapid.checks")
	if checks.Value.String() == checks.DefValue {
		if err := checks.Value.Set(strconv.Itoa(draws)); err != nil {
			t.Fatal(err)
		}
		defer checks.Value.Set(checks.DefValue) //nolint:errcheck // it is the flag's own default
	}
	rapid.Check(t, property)
}

// Check fails t with the smallest values that it finds to break a property.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
