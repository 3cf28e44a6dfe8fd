package schedule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/schedule"
)

// An option is passed on as it is given. Package schedule checks it, as it does those in the settings.
type option = function.Opt[value.Value]

// jobArgs describe a job.
type jobArgs struct {
	nameArg
	_ function.KeywordsOnly

	Function          option `arg:"function=None" doc:"the function to run"`
	Seconds           option `arg:"seconds=None" doc:"seconds between runs, added to minutes, hours and days"`
	Minutes           option `arg:"minutes=None" doc:"minutes between runs"`
	Hours             option `arg:"hours=None" doc:"hours between runs"`
	Days              option `arg:"days=None" doc:"days between runs"`
	ReturnJob         option `arg:"return_job=None" doc:"False keeps each return from the controllers"`
	Metadata          option `arg:"metadata=None" doc:"a dictionary that goes with each return"`
	MaxRunning        option `arg:"maxrunning=None" doc:"skip a run while this many are unfinished; 1 unless given"`
	Enabled           option `arg:"enabled=None" doc:"False skips every run"`
	JIDInclude        option `arg:"jid_include=None" doc:"False lifts the limit of maxrunning"`
	Splay             option `arg:"splay=None" doc:"delay each run at random, by up to this many seconds or within {start, end}"`
	Range             option `arg:"range=None" doc:"run only within {start, end}, or with invert only outside"`
	When              option `arg:"when=None" doc:"a time at which to run, such as Monday 5:00pm, or a list of times"`
	Once              option `arg:"once=None" doc:"the date and time of its only run"`
	OnceFormat        option `arg:"once_fmt=None" doc:"the strptime format of once; %Y-%m-%dT%H:%M:%S unless given"`
	Cron              option `arg:"cron=None" doc:"when to run, as the five fields of a crontab line"`
	Returner          option `arg:"returner=None" doc:"returners that get each return too"`
	After             option `arg:"after=None" doc:"skip the runs before this time"`
	ReturnConfig      option `arg:"return_config=None" doc:"the name of the returner's alternative settings"`
	ReturnKwargs      option `arg:"return_kwargs=None" doc:"settings for the returner, for this job alone"`
	Until             option `arg:"until=None" doc:"skip the runs after this time"`
	RunOnStart        option `arg:"run_on_start=None" doc:"also run when the daemon starts or first sees the job"`
	SkipDuringRange   option `arg:"skip_during_range=None" doc:"skip the runs within {start, end}"`
	RunAfterSkipRange option `arg:"run_after_skip_range=None" doc:"make up for the runs that skip_during_range skips, with one afterwards"`
	JobArgs           option `arg:"job_args=None" doc:"the function's positional arguments, as a list"`
	JobKwargs         option `arg:"job_kwargs=None" doc:"the function's keyword arguments"`
}

// given returns the options that the call has, by their names in a job.
func (a jobArgs) given() *value.Dict {
	given := value.NewDict()
	for key, argument := range map[string]option{
		"function": a.Function, "args": a.JobArgs, "kwargs": a.JobKwargs, "enabled": a.Enabled,
		"seconds": a.Seconds, "minutes": a.Minutes, "hours": a.Hours, "days": a.Days,
		"when": a.When, "once": a.Once, "once_fmt": a.OnceFormat, "cron": a.Cron, "run_on_start": a.RunOnStart,
		"splay": a.Splay, "range": a.Range, "after": a.After, "until": a.Until,
		"skip_during_range": a.SkipDuringRange, "run_after_skip_range": a.RunAfterSkipRange,
		"maxrunning": a.MaxRunning, "jid_include": a.JIDInclude, "return_job": a.ReturnJob, "metadata": a.Metadata,
		"returner": a.Returner, "return_config": a.ReturnConfig, "return_kwargs": a.ReturnKwargs,
	} {
		if argument.Given {
			given.Set(key, argument.Value)
		}
	}
	return given
}

// shownOptions names the options of a job that Salt lists, in the order in which a new job has them.
var shownOptions = []string{
	"function", "seconds", "minutes", "hours", "days", "return_job", "metadata", "maxrunning", "name", "enabled",
	"jid_include", "splay", "range", "when", "once", "once_fmt", "cron", "returner", "after", "return_config",
	"return_kwargs", "until", "run_on_start", "skip_during_range", "run_after_skip_range", "args", "kwargs",
}

// build makes a job of the given options and Salt's defaults, and checks that it could run.
func build(book *schedule.Book, name string, given *value.Dict) (*value.Dict, error) {
	if name == "" {
		return nil, errors.New("a scheduled job needs a name")
	}
	if _, isList := value.Sequence(given.At("args")); !isList && !value.IsNone(given.At("args")) {
		return nil, fmt.Errorf("scheduled job %s: job_args must be a list", name)
	}

	all := value.NewDict().Set("maxrunning", value.Int(1)).Set("name", value.Str(name)).Set("jid_include", value.True)
	all.Update(given)

	ordered := value.NewDict()
	for _, key := range shownOptions {
		ordered.Set(key, all.At(key))
	}

	job, _ := show(name, ordered).(*value.Dict)
	_, err := book.Parse(name, job)
	return job, err
}

// show returns a copy of an entry, as Salt lists it.
func show(name string, entry value.Value) value.Value {
	options, ok := entry.(*value.Dict)
	if !ok || schedule.IsOption(name) {
		return value.Clone(entry)
	}

	shown := value.NewDict()
	for key, v := range options.All() {
		if v == value.Str("true") || v == value.Str("false") {
			v = value.Bool(v == value.Str("true"))
		}
		if !value.IsNone(v) && slices.Contains(shownOptions, value.Text(key)) {
			shown.Set(value.Text(key), value.Clone(v))
		}
	}

	if !shown.Has("name") {
		shown.Set("name", value.Str(name))
	}
	if !shown.Has("enabled") {
		shown.Set("enabled", value.True)
	}
	return shown
}
