package jobs

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Amount is a number of agents: a count such as "3", or a percentage such as "25%".
type Amount string

// ParseAmount checks a count or a percentage. As in Salt, the sign may also come first.
func ParseAmount(text string) (Amount, error) {
	_, _, err := Amount(text).parse()
	return Amount(text), err
}

func (a Amount) parse() (number float64, percent bool, err error) {
	digits, percent := strings.CutSuffix(string(a), "%")
	if !percent {
		digits, percent = strings.CutPrefix(digits, "%")
	}

	number, err = strconv.ParseFloat(digits, 64)
	if err != nil || strings.Trim(digits, "0123456789.") != "" || !percent && strings.Contains(digits, ".") {
		return 0, false, fmt.Errorf("%.40q is neither a count such as 3 nor a percentage such as 25%%", string(a))
	}
	return number, percent, nil
}

// Of returns the count, or the percentage of total, rounded down.
func (a Amount) Of(total int) int {
	number, percent, _ := a.parse()
	if percent {
		number = number * float64(total) / 100
	}
	return int(min(number, math.MaxInt32))
}

// Batch makes a job roll through its targets, a few at a time. Its percentages
// are of the targets that were up when the job was made.
type Batch struct {
	// Size is how many agents work at once. A percentage comes to one at least.
	Size Amount `json:"size"`
	// Wait keeps a slot empty this long after its agent has finished.
	Wait time.Duration `json:"wait,omitempty"`
	// Failhard stops the batch at the first failure. A lost agent is a failure too.
	Failhard bool `json:"failhard,omitempty"`
	// MaxFailures, if not empty, stops the batch once more than that many have failed.
	MaxFailures Amount `json:"max_failures,omitempty"`
	// Canary is how many agents must succeed before any other starts. If one fails, the batch stops.
	Canary int `json:"canary,omitempty"`
	// SkipLost frees the slot of an agent that is lost, and lets the batch go on without one that did not restart.
	SkipLost bool `json:"skip_lost,omitempty"`
	// RestartTimeout is how long an agent that the job restarts has to come back.
	// Zero means lost_after, or ten times that for a whole machine.
	RestartTimeout time.Duration `json:"restart_timeout,omitempty"`
	// FalseFails takes a return of False for a failure, whatever its retcode.
	FalseFails bool `json:"false_fails,omitempty"`
}

func (b *Batch) check() error {
	switch size, _, err := b.Size.parse(); {
	case err != nil:
		return fmt.Errorf("the size of the batch: %w", err)
	case size == 0:
		return errors.New("the size of a batch cannot be 0")
	case b.Wait < 0 || b.Canary < 0 || b.RestartTimeout < 0:
		return errors.New("a batch's wait, its restart timeout and its number of canaries cannot be negative")
	}

	if _, _, err := b.MaxFailures.parse(); err != nil && b.MaxFailures != "" {
		return fmt.Errorf("the most failures of the batch: %w", err)
	}
	return nil
}

// BatchState is where a batch stands. Its five counts add up to the job's targets.
type BatchState struct {
	// Done have succeeded. Failed have returned a failure, or are lost.
	Done    int `json:"done"`
	Running int `json:"running"`
	Failed  int `json:"failed"`
	// Waiting have not had their turn, and may be offline. Skipped never ran, and never will.
	Waiting int `json:"waiting"`
	Skipped int `json:"skipped"`
	// Window is how many may work at once.
	Window int `json:"window"`
	// Paused says why no agent starts until the job is resumed, or is empty.
	Paused string `json:"paused,omitempty"`
	// Stalled says that the batch paused itself, since lost agents held all its slots.
	Stalled bool `json:"stalled,omitempty"`
	// Stopped says why no agent will start any more, or is empty.
	Stopped string `json:"stopped,omitempty"`
}
