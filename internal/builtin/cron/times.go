package cron

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/function"
)

const random = "random"

// timeFields has the range of each field from which random draws. Every month has 28 days.
var timeFields = [...]struct {
	name      string
	low, high int
}{{"minute", 0, 59}, {"hour", 0, 23}, {"daymonth", 1, 28}, {"month", 1, 12}, {"dayweek", 0, 6}}

// settle draws a number for each field that is "random" or a range such as
// "10:20", unless the job's old field will do.
func settle(wanted, old []string) []string {
	if len(wanted) != len(timeFields) {
		return wanted
	}
	settled := slices.Clone(wanted)
	for i, field := range timeFields {
		has := "*"
		if len(old) == len(timeFields) {
			has = old[i]
		}
		low, high, keep := field.low, field.high, has != "*"
		if n, _ := fmt.Sscanf(wanted[i], "%d:%d", &low, &high); n == 2 && low >= 0 && high >= 0 && max(low, high) < 60 {
			low, high = min(low, high), max(low, high)
			number, err := strconv.Atoi(has)
			keep = err == nil && low <= number && number <= high
		} else if wanted[i] != random {
			continue
		}
		if settled[i] = has; !keep {
			settled[i] = strconv.Itoa(low + rand.IntN(high-low+1))
		}
	}
	return settled
}

// AnyTime returns a job without times, which RemoveJob takes to fit any, even one such as @daily.
func AnyTime(command, identifier string) Job {
	return Job{Command: strings.TrimSpace(command), Identifier: strings.TrimSpace(identifier)}
}

// JobOf reads a job's times and comment from those arguments that a function declares.
func JobOf(args *function.Args, command, identifier string) (Job, error) {
	job := AnyTime(command, identifier)
	job.When = make([]string, len(timeFields))
	for i, field := range timeFields {
		if args.Declares(field.name) {
			job.When[i] = strings.ToLower(args.Str(field.name))
		}
	}
	if args.Declares("special") && (args.Has("special") || !args.Declares("minute")) {
		job.When = []string{args.Str("special")}
	}
	if !args.Declares("comment") {
		return job, nil
	}
	if job.Disabled = args.Bool("commented"); args.Has("comment") {
		job.Comment = new(strings.TrimSpace(args.Str("comment")))
	}
	if job.Command == "" || job.special() != strings.HasPrefix(job.When[0], "@") {
		return job, function.BadArgument("a job needs a command, and only special may and must start with @")
	}
	if strings.Contains(strings.Join(job.When, ""), "=") {
		return job, function.BadArgument("a time field cannot hold =, which would make a variable of the job")
	}
	if strings.Contains(args.Str("comment"), identifierMark) {
		return job, function.BadArgument("a comment cannot hold %s, which would make the job another", identifierMark)
	}
	return job, cmp.Or(function.CheckWords("each time field", job.When...), function.CheckLine("the command", job.Command), function.CheckLine("identifier", job.Identifier))
}

// CheckVariable refuses a variable that a crontab cannot hold.
func CheckVariable(name, text string) error {
	if strings.Contains(name, "=") {
		return function.BadArgument("a variable's name cannot hold =")
	}
	return cmp.Or(function.CheckWords("name", name), function.CheckLine("value", text))
}
