package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsDoubleUpToTheLongest(t *testing.T) {
	waits := NewBackoff(time.Second, 5*time.Second)
	for range 100 {
		for _, seconds := range []int{1, 2, 4, 5, 5} {
			most := time.Duration(seconds) * time.Second
			if got := waits.Next(); got < most/2-time.Millisecond || got > most+time.Millisecond {
				t.Fatalf("waited %v, want between half of %v and all of it", got, most)
			}
		}
		waits.Reset()
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		killed, began := errors.New("killed"), time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, killed)
		defer cancel()

		if err := Sleep(ctx, time.Second); err != nil {
			t.Errorf("a short sleep gave %v", err)
		}
		if err := Sleep(ctx, time.Hour); !errors.Is(err, killed) || time.Since(began) != time.Minute {
			t.Errorf("a long sleep gave %v after %v", err, time.Since(began))
		}
	})
}
