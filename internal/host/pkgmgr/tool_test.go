package pkgmgr

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/host/systool/systooltest"
)

func TestToolsSpeakEnglishInTheMachinesCharacterSet(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	apt := &tool{ctx: t.Context(), machine: Machine{Kind: Apt, Env: []string{"RUNNING=1", "LC_ALL=de_DE.UTF-8"}}}

	got, err := apt.output("sh", "-c", `echo "$RUNNING $LANG [$LC_ALL] $LC_MESSAGES"`)
	if want := "1 de_DE.UTF-8 [] C\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestALockThatStaysIsNamedInTheError(t *testing.T) {
	ctx, fake := systooltest.New(t)
	fake.Answer("apt-get", systool.Result{Code: 100, Stderr: "E: Could not get lock /var/lib/apt/lists/lock"})

	_, err := New(systool.WithUser(ctx, "deploy"), Machine{Kind: Apt}, Options{}, &Cache{}).Refresh()
	if err == nil || !strings.Contains(err.Error(), "still holds the package manager's lock") {
		t.Errorf("got %v", err)
	}
	if calls := fake.Calls(); len(calls) != 1 || calls[0].User != "deploy" {
		t.Errorf("ran %+v, want one command as the context's user", calls)
	}
}
