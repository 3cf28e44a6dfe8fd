package jobs

import (
	"testing"
	"time"
)

func TestIDsRiseOverASmallStepBackAndFollowALargeOne(t *testing.T) {
	now := time.Now()
	if ahead, next := NewIDAt(now.Add(time.Second)), NewIDAt(now); next <= ahead {
		t.Errorf("%s follows %s", next, ahead)
	}

	NewIDAt(now.Add(48 * time.Hour))
	if id := NewIDAt(now); id.Time().Sub(now).Abs() > time.Millisecond {
		t.Errorf("once the clock is right again, the id is %s", id)
	}
}
