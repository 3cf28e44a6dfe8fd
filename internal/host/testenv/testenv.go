// Package testenv decides which tests a run includes. There are three sizes of run:
//
//	go test -short ./...              leaves out what calls Slow or Long
//	go test ./...                     leaves out what calls Long
//	BRINE_TEST_LONG=1 go test ./...   leaves out nothing; nor does a run with CI=true
//
// A long test also runs when -run or -bench chooses among the tests, so one that is asked for by name is never skipped.
package testenv

import (
	"flag"
	"os"
	"testing"
)

const longVariable = "BRINE_TEST_LONG"

// Slow skips a test under -short. It is for one that takes more than about half a second, or builds the binary.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves this test out")
	}
}

// Long skips a test unless the long ones are wanted. It is for one that needs
// a sandbox, a cluster or a second binary, or that waits for many seconds.
func Long(tb testing.TB) {
	tb.Helper()
	if !LongWanted() {
		tb.Skip("a long test: name it with -run, or set " + longVariable + "=1")
	}
}

// LongWanted reports whether this run includes the long tests. A TestMain must call flag.Parse first.
func LongWanted() bool {
	if testing.Short() {
		return false
	}
	return os.Getenv(longVariable) == "1" || inCI() || flagGiven("test.run") || flagGiven("test.bench")
}

// Missing ends a test for want of a tool or a privilege. The test is skipped, or fails if CI=true.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if inCI() {
		tb.Fatalf("%s (with CI=true, nothing is skipped)", reason)
	}
	tb.Skip(reason)
}

func inCI() bool { return os.Getenv("CI") == "true" }

func flagGiven(name string) bool { return flag.Lookup(name).Value.String() != "" }
