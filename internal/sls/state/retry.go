package state

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

// retryPolicy is a state's retry option.
type retryPolicy struct {
	attempts int
	// until is the result that ends the attempts.
	until Result
	// A pause lasts for interval, and a random part of splay.
	interval, splay time.Duration
}

// parseRetry reads the retry option of low data. Without it, a state has one attempt.
func parseRetry(low *value.Dict, warn func(string)) (retryPolicy, error) {
	given, ok := low.Get("retry")
	if !ok || given == value.False {
		return retryPolicy{attempts: 1}, nil
	}

	parsed := retryPolicy{attempts: 2, interval: 30 * time.Second}
	// A list of pairs is a common slip; like any other value, it means the defaults in Salt.
	options, isDict := given.(*value.Dict)
	if !isDict && given != value.True {
		warn("retry takes True or a dictionary, so its defaults were used.")
	}
	if until, ok := options.At("until").(value.Bool); ok {
		parsed.until = ResultOf(until)
	}

	for key, v := range options.All() {
		name := value.Text(key)
		if name == "until" || value.IsNone(v) {
			continue
		}
		if name != "attempts" && name != "interval" && name != "splay" {
			warn(fmt.Sprintf("retry has no option '%s', and it was ignored.", name))
			continue
		}

		number, err := strconv.ParseFloat(value.Text(v), 64)
		inRange := number >= 0 && number < 1e9 // false for NaN
		if err != nil || !inRange {
			return parsed, fmt.Errorf("retry: %s must be a number that is not negative", name)
		}

		span := time.Duration(number * float64(time.Second))
		switch name {
		case "attempts":
			parsed.attempts = int(number)
		case "interval":
			parsed.interval = span
		default:
			parsed.splay = span
		}
	}

	return parsed, nil
}

// retrying attempts the state until it has the wanted result. The comment tells of the attempts before the last.
func (x *execution) retrying(planner Planner) Report {
	var history strings.Builder
	for attempt := 1; ; attempt++ {
		report := x.attempt(planner)
		if x.test && x.retry.attempts > 1 {
			report.Comment += fmt.Sprintf("\nThe state would be tried up to %d times, %v apart",
				x.retry.attempts, x.retry.interval)
		}

		isLast := x.test || report.Result == x.retry.until || attempt >= x.retry.attempts
		if isLast || !x.sleep(x.retry.interval+rand.N(x.retry.splay+1)) {
			report.Comment = history.String() + report.Comment
			return report
		}
		fmt.Fprintf(&history, "Attempt %d gave %s: %s\n", attempt, value.Text(report.Result.Value()), report.Comment)
	}
}

// sleep returns false if the job ends first.
func (x *execution) sleep(span time.Duration) bool {
	select {
	case <-time.After(span):
	case <-x.caller.Ctx.Done():
	}
	return x.caller.Ctx.Err() == nil
}
