package executor

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
)

const maxSplaytime = 365 * 24 * 60 * 60

func (c *Chain) splay(ctx context.Context) error {
	given, _ := value.DecodeCBORDict(c.Request.ExecutorOpts)
	var setting value.Value = value.Float(c.Env.Settings.Splaytime.Seconds())
	if given.Has("splaytime") {
		setting = given.At("splaytime")
	}

	seconds, err := strconv.ParseFloat(value.Text(setting), 64)
	inRange := seconds > 0 && seconds <= maxSplaytime
	if err != nil || !inRange {
		const format = "splaytime must be a number of seconds above 0 and up to a year, but is %s"
		return fmt.Errorf(format, value.Repr(setting))
	}

	retry.Pause(ctx, delay(c.Env.ID, seconds))
	return context.Cause(ctx)
}

// delay gives an agent the same whole second as Salt does, from Jenkins's one-at-a-time hash of its id.
func delay(id string, splaytime float64) time.Duration {
	const slots = 8192

	var hash uint32
	for _, b := range []byte(id) {
		hash += uint32(b)
		hash += hash << 10
		hash ^= hash >> 6
	}
	hash += hash << 3
	hash ^= hash >> 11
	hash += hash << 15

	return time.Duration(splaytime*float64(hash%slots)/slots) * time.Second
}
