package trees_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

func TestAReadWaitsForAnElectionAndForNothingElse(t *testing.T) {
	t.Parallel()
	away, missing := errors.New("JetStream system temporarily unavailable"), bus.Errorf(bus.NotFound, "no such chunk")

	for _, c := range []struct {
		name          string
		failure, want error
		lasts         time.Duration
	}{
		{"an election", away, nil, 10 * time.Second},
		{"a store that stays away", away, away, time.Minute},
		{"a missing chunk", missing, missing, time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			_, err := trees.ThroughOutage(t.Context(), func() (string, error) {
				if time.Since(began) < c.lasts {
					return "", c.failure
				}
				return "content", nil
			})

			if !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", c.name, err, c.want)
			}
		})
	}
}
