package cron

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/linefile"
)

// job is one command of a crontab.
type job struct {
	// when holds five time fields, or one word such as @daily.
	when                []string
	command, identifier string
	// comment is nil for none. In an edit, nil keeps what is there.
	comment  *string
	disabled bool
}

func (j *job) isSpecial() bool { return len(j.when) == 1 }

// lines returns the job as a crontab has it, below its comment and identifier.
func (j *job) lines() []string {
	var note []string
	if j.comment != nil && *j.comment != "" {
		note = append(note, *j.comment)
	}
	if j.identifier != "" {
		note = append(note, identifierMark+j.identifier)
	}

	var lines []string
	for _, line := range linefile.SplitLines(strings.Join(note, " ")) {
		lines = append(lines, "# "+line)
	}

	line := strings.Join(j.when, " ") + " " + j.command
	if j.disabled {
		line = disabledMark + line
	}
	return append(lines, line)
}

// annotate reads the job's comment and identifier from the lines above it.
func (j *job) annotate(comments []string) {
	var texts []string
	for _, line := range comments {
		line = strings.TrimPrefix(strings.TrimRight(line[1:], "\r"), " ")
		text, identifier, found := strings.Cut(line, identifierMark)
		if found {
			text = strings.TrimRight(text, " ")
			j.identifier = strings.TrimSpace(identifier)
		}
		texts = append(texts, text)
	}

	if texts != nil {
		j.comment = new(strings.Join(texts, "\n"))
	}
}

// runsAt reports whether the job has some times. An empty field fits any, and nil fits any job.
func (j *job) runsAt(when []string) bool {
	return when == nil || slices.EqualFunc(when, j.when, func(wanted, has string) bool {
		return wanted == "" || wanted == has || wanted == random && has != "*"
	})
}

const random = "random"

// timeField is one of a job's five fields, with the range from which "random" draws.
type timeField struct {
	name      string
	low, high int
}

// The days of the month end at 28, which every month has.
var timeFields = [...]timeField{
	{"minute", 0, 59}, {"hour", 0, 23}, {"daymonth", 1, 28}, {"month", 1, 12}, {"dayweek", 0, 6},
}

// drawTimes returns a job's fields with numbers for those that ask for a random one. old may be nil.
func drawTimes(wanted, old []string) []string {
	if len(wanted) != len(timeFields) {
		return wanted
	}

	drawn := make([]string, len(timeFields))
	for i, field := range timeFields {
		current := "*"
		if len(old) == len(timeFields) {
			current = old[i]
		}
		drawn[i] = field.draw(wanted[i], current)
	}
	return drawn
}

// draw returns a number for "random" or for a range such as "10:20", and any other text as it is.
// It keeps a current field that fits, so that the job does not move at each run.
func (f timeField) draw(wanted, current string) string {
	low, high, isRange := parseRange(wanted)
	switch {
	case isRange:
		if number, err := strconv.Atoi(current); err == nil && low <= number && number <= high {
			return current
		}
		return drawBetween(low, high)
	case wanted != random:
		return wanted
	case current != "*":
		return current
	}
	return drawBetween(f.low, f.high)
}

func drawBetween(low, high int) string { return strconv.Itoa(low + rand.IntN(high-low+1)) }

func parseRange(text string) (low, high int, ok bool) {
	var a, b int
	count, _ := fmt.Sscanf(text, "%d:%d", &a, &b) // the count tells whether both were read
	low, high = min(a, b), max(a, b)
	return low, high, count == 2 && low >= 0 && high < 60
}
