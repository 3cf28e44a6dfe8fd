package http

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/retry"
	"github.com/brinemesh/brine/internal/lang/value"
)

// lastAttemptTimeout is how long an attempt may go on after wait_for has passed.
const lastAttemptTimeout = 20 * time.Second

// repeat makes attempts, an interval apart, until one succeeds or the time has passed.
// A server that never answers does not hold it up for much longer.
func repeat(
	c *function.Call, waitFor, interval time.Duration, attempt func(*function.Call) (succeeded bool, err error),
) error {
	end := time.Now().Add(waitFor)
	ctx, cancel := context.WithDeadline(c.Ctx, end.Add(lastAttemptTimeout))
	defer cancel()
	bounded := *c
	bounded.Ctx = ctx

	for {
		succeeded, err := attempt(&bounded)
		if succeeded || err != nil || !time.Now().Before(end) {
			return err
		}
		if err := retry.Sleep(c.Ctx, min(interval, time.Until(end))); err != nil {
			return err
		}
	}
}

type waitArgs struct {
	URL      string        `arg:"url" doc:"the http:// or https:// address"`
	WaitFor  time.Duration `arg:"wait_for=300" doc:"seconds for which to keep trying"`
	_        function.KeywordsOnly
	Interval time.Duration `arg:"request_interval=1" doc:"seconds between two attempts"`
	Extra    *value.Dict   `arg:"**kwargs" doc:"are those of http.query"`
}

func waitForSuccess(c *function.Call, args waitArgs) (value.Value, error) {
	var result *value.Dict
	err := repeat(c, args.WaitFor, args.Interval, func(c *function.Call) (bool, error) {
		answer, err := c.Invoke("http.query", []value.Value{value.Str(args.URL)}, args.Extra)
		result, _ = answer.(*value.Dict)
		return !result.Has("error"), err
	})

	if result.Has("error") {
		c.Retcode = function.RetcodeSoftFailure
	}
	return result, err
}
