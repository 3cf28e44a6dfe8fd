//go:build unix

package cron

import (
	"slices"
	"testing"

	"github.com/brinemesh/brine/internal/host/passwd"
	"github.com/brinemesh/brine/internal/host/systool"
	"github.com/brinemesh/brine/internal/host/systool/systooltest"
)

func TestRunasDoesNotChangeWhoseCrontabIsMeant(t *testing.T) {
	ctx, tools := systooltest.New(t)
	tools.Answer("crontab", systool.Result{})
	self, err := passwd.Current(ctx)
	if err != nil {
		t.Fatal(err)
	}

	for _, runas := range []string{"", self.Name, "visitor"} {
		if _, err := readCrontab(systool.WithUser(ctx, runas), self.Name); err != nil {
			t.Fatal(err)
		}
	}

	want := []string{"crontab -l", "crontab -l", "crontab -u " + self.Name + " -l"}
	if got := tools.Lines(); !slices.Equal(got, want) {
		t.Errorf("ran %q, want %q", got, want)
	}
}
