package statetest

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/internal/host/testenv"
)

// Require skips a test that lacks something, and in CI fails it.
func Require(tb testing.TB, have bool, what string) {
	tb.Helper()
	if !have {
		testenv.Missing(tb, "this test needs "+what)
	}
}

// RequireRoot is Require for a test that gives files to other users.
func RequireRoot(tb testing.TB) {
	tb.Helper()
	Require(tb, os.Geteuid() == 0, "root")
}

// HasOwnMounts reports whether a top-level test may mount without the machine seeing it. If not, it has run the test in
// a process that may, and the caller has only to return.
func HasOwnMounts(t *testing.T) bool {
	t.Helper()
	const marker = "BRINE_TEST_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	RequireRoot(t)

	arguments := []string{"-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"}
	for _, argument := range os.Args[1:] {
		if strings.HasPrefix(argument, "-rapid.") {
			arguments = append(arguments, argument)
		}
	}
	command := exec.CommandContext(t.Context(), "/proc/self/exe", arguments...)
	command.Env = append(os.Environ(), marker+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}

	output, err := command.CombinedOutput()
	Require(t, command.Process != nil, "a mount namespace")
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}
