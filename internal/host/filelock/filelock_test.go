package filelock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestHoldersOfOneNameTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		hold := func(name string) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return Hold(ctx, dir, name)
		}
		mustHold := func(name string) func() {
			release, err := hold(name)
			if err != nil {
				t.Fatal(err)
			}
			return release
		}

		release := mustHold("a")
		mustHold("b")()
		if _, err := hold("a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second holder got %v", err)
		}

		release()
		mustHold("a")()
	})
}
