// Package schedule shows and changes an agent's schedule.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/schedule"
)

const (
	offline = "~offline=False(no change needs the daemon)"
	// editing ends the parameters of a function that changes the schedule.
	editing = "test:bool=False, persist:bool=True, " + offline + ", **kwargs"
)

// jobParams are the options of a job.
var jobParams = "name:str, *, " + strings.Join(jobOptions, "=None, ") + "=None, "

var functions = []function.Function{
	{Name: "schedule.list", Params: "show_all:bool=False, show_disabled:bool=True, where:str=None, return_yaml:bool=True, offline:bool=False", OldRun: reading(list), ReadOnly: true,
		Doc: "List the scheduled jobs.\n\nwhere is 'pillar' or 'opts' for only those, and offline shows only the saved ones."},
	{Name: "schedule.is_enabled", Params: "name:str=None", OldRun: reading(isEnabled), ReadOnly: true,
		Doc: "Return a job's options, or {} if there is no such job.\n\nWith no name, report whether the schedule as a whole is enabled."},
	{Name: "schedule.show_next_fire_time", Params: "name:str, **kwargs", OldRun: reading(showNextFireTime), ReadOnly: true, Doc: "Return when a job is next due."},
	{Name: "schedule.job_status", Params: "name:str, time_fmt:str='" + schedule.TimeFormat + "'", OldRun: reading(jobStatus), ReadOnly: true,
		Doc: "Return a job's options, with its last and next run and why it was last skipped."},
	{Name: "schedule.build_schedule_item", Params: jobParams + "**kwargs", OldRun: reading(buildItem), ReadOnly: true, Doc: "Return the job that schedule.add would make of these options."},
	{Name: "schedule.add", Params: jobParams + editing, OldRun: changing(add), Doc: "Add a job.\n\nIts arguments are job_args and job_kwargs; other options are as in the settings."},
	{Name: "schedule.modify", Params: jobParams + editing, OldRun: changing(modify), Doc: "Replace a job's options, keeping only its function."},
	{Name: "schedule.delete", Params: "name:str, *, " + editing, OldRun: changing(remove), Doc: "Delete a job.\n\nOne from the settings comes back at the next start."},
	{Name: "schedule.purge", Params: "*, " + editing, OldRun: changing(purge), Doc: "Delete every job that is not the pillar's."},
	{Name: "schedule.enable", Params: "*, " + editing, OldRun: changing(switchAll(true)), Doc: "Enable the schedule as a whole."},
	{Name: "schedule.disable", Params: "*, " + editing, OldRun: changing(switchAll(false)), Doc: "Disable the schedule as a whole."},
	{Name: "schedule.enable_job", Params: "name:str, *, " + editing, OldRun: changing(switchJob(true)), Doc: "Enable a job."},
	{Name: "schedule.disable_job", Params: "name:str, *, " + editing, OldRun: changing(switchJob(false)), Doc: "Disable a job."},
	{Name: "schedule.save", Params: "*, test:bool=False, ~persist=True(it always saves), " + offline + ", **kwargs", OldRun: changing(save), Doc: "Save the changes that were made with persist=False."},
	{Name: "schedule.skip_job", Params: "name:str, current_time:str, *, time_fmt:str=None, test:bool=False, **kwargs", OldRun: changing(skipJob), Doc: "Skip the run of a job that is due at a time."},
	{Name: "schedule.postpone_job", Params: "name:str, current_time:str, new_time:str, *, time_fmt:str=None, test:bool=False, **kwargs", OldRun: changing(postponeJob),
		Doc: "Move the run of a job that is due at a time to another."},
	{Name: "schedule.run_job", Params: "name:str, force:bool=False", OldRun: reading(runJob), Doc: "Have the agent run a job now.\n\nA disabled job needs force."},
	{Name: "schedule.reload", OldRun: reading(reload), Doc: "Have the agent read the schedule in its settings and its pillar again."},
}

var errNoSchedule = errors.New("only an agent has a schedule that functions can reach")

func reading(run func(*function.Call, *schedule.Book) (value.Value, error)) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		if c.Env.Schedule == nil {
			return nil, errNoSchedule
		}
		book, err := c.Env.Schedule.Book(c.Ctx)
		if err != nil {
			return nil, err
		}
		return run(c, book)
	}
}

func answer(result bool, format string, args ...any) *value.Dict {
	return value.NewDict().Set("comment", value.Str(fmt.Sprintf(format, args...))).Set("result", value.Bool(result))
}

func missing(name string) *value.Dict { return answer(false, "Job %s does not exist.", name) }

// show returns an entry as Salt lists it, for the caller to keep.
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
		if option := value.Text(key); !value.IsNone(v) && (slices.Contains(passedOn, option) || option == "args" || option == "kwargs") {
			shown.Set(option, value.Clone(v))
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

func list(c *function.Call, book *schedule.Book) (value.Value, error) {
	entries := book.All()
	switch where := c.Str("where"); {
	case c.Bool("offline"):
		entries = book.Saved
	case where == "pillar":
		entries = book.Pillar
	case where == "opts":
		entries = book.Local()
	case where != "":
		return nil, function.BadArgument("where must be 'pillar' or 'opts'")
	}
	listed := value.NewDict()
	for key, entry := range entries.All() {
		name := value.Text(key)
		shown := show(name, entry)
		if options, ok := shown.(*value.Dict); ok && !schedule.IsOption(name) {
			if strings.HasPrefix(name, "__") && !c.Bool("show_all") || !value.Truth(options.At("enabled")) && !c.Bool("show_disabled") {
				continue
			}
			if c.Bool("return_yaml") {
				options.Set("saved", value.Bool(book.Saved.Has(name) && !book.Unsaved.Has(name)))
			}
		}
		listed.Set(name, shown)
	}
	if !c.Bool("return_yaml") {
		return listed, nil
	}
	text, err := yaml.Dump(value.NewDict().Set("schedule", listed), yaml.Style{SortKeys: true})
	return value.Str(text), err
}

func isEnabled(c *function.Call, book *schedule.Book) (value.Value, error) {
	name, otherwise := c.Str("name"), value.Value(value.NewDict())
	if name == "" {
		name, otherwise = "enabled", value.True
	}
	if entry, ok := book.All().Get(name); ok {
		return show(name, entry), nil
	}
	return otherwise, nil
}

// progress returns a job's mark, and when it is next due. An unknown job has neither.
func progress(c *function.Call, book *schedule.Book) (mark schedule.Mark, next time.Time, err error) {
	entry, ok := book.All().Get(c.Str("name"))
	if !ok {
		return mark, next, nil
	}
	job, err := book.Parse(c.Str("name"), entry)
	if err != nil {
		return mark, next, err
	}
	mark, err = c.Env.Schedule.Mark(c.Ctx, job)
	return mark, job.Next(mark, time.Now()), err
}

func formatTime(format string, t time.Time) value.Value {
	if t.IsZero() {
		return value.None
	}
	return value.Str(strftime.Format(format, t.Local()))
}

func showNextFireTime(c *function.Call, book *schedule.Book) (value.Value, error) {
	_, next, err := progress(c, book)
	return value.NewDict().Set("result", value.True).Set("next_fire_time", formatTime(schedule.TimeFormat, next)), err
}

func jobStatus(c *function.Call, book *schedule.Book) (value.Value, error) {
	mark, next, err := progress(c, book)
	status, ok := show(c.Str("name"), book.All().At(c.Str("name"))).(*value.Dict)
	if !ok || err != nil {
		return value.NewDict(), err
	}
	status.Set("_next_fire_time", formatTime(c.Str("time_fmt"), next))
	if !mark.LastRun.IsZero() {
		status.Set("_last_run", formatTime(c.Str("time_fmt"), mark.LastRun))
	}
	if mark.Skipped != "" {
		status.Set("_skipped", value.True).Set("_skip_reason", value.Str(mark.Skipped))
	}
	return status, nil
}

func runJob(c *function.Call, book *schedule.Book) (value.Value, error) {
	name := c.Str("name")
	entry, ok := book.All().Get(name)
	if !ok {
		return missing(name), nil
	}
	if _, err := book.Parse(name, entry); err != nil {
		return answer(false, "%v", err), nil
	}
	if options, _ := show(name, entry).(*value.Dict); !value.Truth(options.At("enabled")) && !c.Bool("force") {
		return answer(true, "Job %s is disabled.", name), nil
	}
	if err := c.Env.Schedule.RunNow(c.Ctx, name); err != nil {
		return answer(false, "Job %s was not run: %v.", name, err), nil
	}
	return answer(true, "Scheduling Job %s on minion.", name), nil
}

func reload(c *function.Call, _ *schedule.Book) (value.Value, error) {
	comments := value.NewList(value.Str("Reloading the schedule from the settings and the pillar."))
	return answer(true, "").Set("comment", comments), c.Env.Schedule.Reload(c.Ctx)
}
