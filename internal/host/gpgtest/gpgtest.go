// Package gpgtest gives a test a keyring of its own, with the real gpg.
package gpgtest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/host/testenv"
)

// Keyring is a gpg home. It and its gpg-agent end with the test.
type Keyring struct {
	// Dir is the folder, as gpg_keydir takes it.
	Dir string

	t testing.TB
}

// New returns an empty keyring. Without gpg the test is skipped, or fails if CI=true.
func New(t testing.TB) Keyring {
	t.Helper()
	if _, err := exec.LookPath("gpg"); err != nil {
		testenv.Missing(t, "gpg is not installed")
	}

	dir, err := os.MkdirTemp("", "gpg") // short, for the agent's socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", dir, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(dir)
	})
	return Keyring{Dir: dir, t: t}
}

// AddKey makes a key without a passphrase, and returns a function that encrypts to it.
// The algorithm and the usage are those of gpg --quick-generate-key.
func (k Keyring) AddKey(address, algorithm, usage string) (encrypt func(text string) string) {
	k.t.Helper()
	k.run("", "--passphrase", "", "--quick-generate-key", address, algorithm, usage)
	return func(text string) string { return k.run(text, "--armor", "--encrypt", "--recipient", address) }
}

func (k Keyring) run(stdin string, words ...string) string {
	k.t.Helper()
	command := exec.Command("gpg", append([]string{"--homedir", k.Dir, "--batch"}, words...)...)
	command.Stdin = strings.NewReader(stdin)

	out, err := command.Output()
	if err != nil {
		k.t.Fatalf("gpg %q: %v", words, err)
	}
	return string(out)
}
