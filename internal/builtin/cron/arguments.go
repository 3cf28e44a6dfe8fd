package cron

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
)

// timeArgs are a job's time fields. They are required, unless defaultTime says otherwise.
type timeArgs struct {
	Minute   string `arg:"minute" doc:"the minute, from 0 to 59, in crontab's notation"`
	Hour     string `arg:"hour" doc:"the hour, from 0 to 23"`
	DayMonth string `arg:"daymonth" doc:"the day of the month, from 1 to 31"`
	Month    string `arg:"month" doc:"the month, by number or name"`
	DayWeek  string `arg:"dayweek" doc:"the day of the week, by name or from 0 for Sunday"`
}

// defaultTime gives each of the timeArgs a default.
func defaultTime(v value.Value) function.Option {
	return func(signature *function.Signature) {
		for _, field := range timeFields {
			function.Default(field.name, v)(signature)
		}
	}
}

func (args timeArgs) fields() []string {
	fields := []string{args.Minute, args.Hour, args.DayMonth, args.Month, args.DayWeek}
	for i, field := range fields {
		fields[i] = strings.ToLower(field)
	}
	return fields
}

// newJob returns a job without a comment.
func newJob(when []string, command, identifier string) job {
	return job{when: when, command: strings.TrimSpace(command), identifier: strings.TrimSpace(identifier)}
}

// checkedJob completes a job that is to be written, and refuses one that would not read back as it is.
func checkedJob(j job, comment function.Opt[string], disabled bool) (job, error) {
	j.disabled = disabled
	if comment.Set {
		j.comment = new(strings.TrimSpace(comment.Value))
	}

	switch {
	case j.command == "" || j.isSpecial() != strings.HasPrefix(j.when[0], "@"):
		return job{}, function.BadArgument("a job needs a command, and only special may and must start with @")
	case strings.Contains(strings.Join(j.when, ""), "="):
		return job{}, function.BadArgument("a time field cannot hold =, which would make a variable of the job")
	case strings.Contains(comment.Value, identifierMark):
		return job{}, function.BadArgument("a comment cannot hold %s, which would make the job another", identifierMark)
	}
	return j, cmp.Or(
		function.CheckWords("each time field", j.when...),
		function.CheckLine("the command", j.command),
		function.CheckLine("identifier", j.identifier),
	)
}

// checkVariable refuses a variable that a crontab cannot hold.
func checkVariable(name, text string) error {
	if strings.Contains(name, "=") {
		return function.BadArgument("a variable's name cannot hold =")
	}
	return cmp.Or(function.CheckWords("name", name), function.CheckLine("value", text))
}
