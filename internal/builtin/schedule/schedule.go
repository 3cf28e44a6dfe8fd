// Package schedule shows and changes an agent's schedule.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/schedule"
)

var functions = []function.Function{
	{Name: "schedule.list", Run: reading(list), ReadOnly: true, Doc: "List the scheduled jobs."},
	{
		Name: "schedule.is_enabled", Run: reading(isEnabled), ReadOnly: true,
		Doc: "Return a job's options, or {} if there is no such job.",
	},
	{
		Name: "schedule.show_next_fire_time", Run: reading(showNextFireTime), ReadOnly: true,
		Doc: "Return when a job is next due.",
	},
	{
		Name: "schedule.job_status", ReadOnly: true,
		Run: reading(jobStatus, function.Default("time_fmt", value.Str(schedule.TimeFormat))),
		Doc: "Return a job's options, with its last and next run and why it was last skipped.",
	},
	{
		Name: "schedule.build_schedule_item", Run: reading(buildItem), ReadOnly: true,
		Doc: "Return the job that schedule.add would make of these options.",
	},

	{Name: "schedule.add", Run: changing(add), Doc: "Add a job."},
	{Name: "schedule.modify", Run: changing(modify), Doc: "Replace a job's options, keeping only its function."},
	{
		Name: "schedule.delete", Run: changing(remove),
		Doc: "Delete a job.\n\nOne from the settings comes back at the next start.",
	},
	{Name: "schedule.purge", Run: changing(purge), Doc: "Delete every job that is not the pillar's."},
	{Name: "schedule.enable", Run: switchAll(true), Doc: "Enable the schedule as a whole."},
	{Name: "schedule.disable", Run: switchAll(false), Doc: "Disable the schedule as a whole."},
	{Name: "schedule.enable_job", Run: switchJob(true), Doc: "Enable a job."},
	{Name: "schedule.disable_job", Run: switchJob(false), Doc: "Disable a job."},
	{Name: "schedule.save", Run: changing(save), Doc: "Save the changes that were made with persist=False."},
	{Name: "schedule.skip_job", Run: changing(skipJob), Doc: "Skip the run of a job that is due at a time."},
	{
		Name: "schedule.postpone_job", Run: changing(postponeJob),
		Doc: "Move the run of a job that is due at a time to another.",
	},

	{Name: "schedule.run_job", Run: reading(runJob), Doc: "Have the agent run a job now."},
	{
		Name: "schedule.reload", Run: reading(reload),
		Doc: "Have the agent read the schedule in its settings and its pillar again.",
	},
}

var errNoSchedule = errors.New("only an agent has a schedule that functions can reach")

// reading returns the Handler for code that works on its own copy of the schedule.
func reading[A any](
	run func(*function.Call, *schedule.Book, A) (value.Value, error), options ...function.Option,
) function.Handler {
	return function.With(func(c *function.Call, a A) (value.Value, error) {
		if !function.Present(c.Env.Schedule) {
			return nil, errNoSchedule
		}

		book, err := c.Env.Schedule.Book(c.Ctx)
		if err != nil {
			return nil, err
		}
		return run(c, book, a)
	}, options...)
}

func answer(result bool, format string, args ...any) *value.Dict {
	return value.NewDict().Set("comment", value.Str(fmt.Sprintf(format, args...))).Set("result", value.Bool(result))
}

func missing(name string) *value.Dict { return answer(false, "Job %s does not exist.", name) }

// isHidden reports whether a job is one of the agent's own, such as the one that updates the mine.
func isHidden(name string) bool { return strings.HasPrefix(name, "__") }

type nameArg struct {
	Name string `arg:"name" doc:"the job's name in the schedule"`
}

type listArgs struct {
	ShowAll      bool   `arg:"show_all=False" doc:"include the jobs whose names start with two underscores"`
	ShowDisabled bool   `arg:"show_disabled=True" doc:"include the disabled jobs"`
	Where        string `arg:"where=None" doc:"pillar or opts, for only the jobs from there"`
	ReturnYAML   bool   `arg:"return_yaml=True" doc:"return YAML text, which also says whether each job is saved"`
	Offline      bool   `arg:"offline=False" doc:"list only the saved jobs"`
}

func list(_ *function.Call, book *schedule.Book, a listArgs) (value.Value, error) {
	entries, err := a.entries(book)
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for key, entry := range entries.All() {
		name := value.Text(key)
		shown := show(name, entry)

		// The entries that are not jobs are options of the whole schedule, and are always listed.
		if job, ok := shown.(*value.Dict); ok && !schedule.IsOption(name) {
			if isHidden(name) && !a.ShowAll || !value.Truth(job.At("enabled")) && !a.ShowDisabled {
				continue
			}
			if a.ReturnYAML {
				job.Set("saved", value.Bool(book.Saved.Has(name) && !book.Unsaved.Has(name)))
			}
		}
		listed.Set(name, shown)
	}

	if !a.ReturnYAML {
		return listed, nil
	}
	text, err := yaml.Dump(value.NewDict().Set("schedule", listed), yaml.Style{SortKeys: true})
	return value.Str(text), err
}

func (a listArgs) entries(book *schedule.Book) (*value.Dict, error) {
	switch {
	case a.Offline:
		return book.Saved, nil
	case a.Where == "pillar":
		return book.Pillar, nil
	case a.Where == "opts":
		return book.Local(), nil
	case a.Where != "":
		return nil, function.BadArgument("where must be 'pillar' or 'opts'")
	}
	return book.All(), nil
}

type isEnabledArgs struct {
	Name string `arg:"name=None" doc:"the job; without one, it reports whether the schedule as a whole is enabled"`
}

func isEnabled(_ *function.Call, book *schedule.Book, a isEnabledArgs) (value.Value, error) {
	name, otherwise := a.Name, value.Value(value.NewDict())
	if name == "" {
		name, otherwise = "enabled", value.True
	}

	if entry, ok := book.All().Get(name); ok {
		return show(name, entry), nil
	}
	return otherwise, nil
}

// progress returns a job's mark, and when it is next due. An unknown job has neither.
func progress(c *function.Call, book *schedule.Book, name string) (mark schedule.Mark, next time.Time, err error) {
	entry, ok := book.All().Get(name)
	if !ok {
		return mark, next, nil
	}
	job, err := book.Parse(name, entry)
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

type nextFireTimeArgs struct {
	nameArg
	_ function.IgnoredKeywords
}

func showNextFireTime(c *function.Call, book *schedule.Book, a nextFireTimeArgs) (value.Value, error) {
	_, next, err := progress(c, book, a.Name)
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("result", value.True).Set("next_fire_time", formatTime(schedule.TimeFormat, next)), nil
}

type jobStatusArgs struct {
	nameArg
	TimeFormat string `arg:"time_fmt" doc:"the strftime format of the times"`
}

func jobStatus(c *function.Call, book *schedule.Book, a jobStatusArgs) (value.Value, error) {
	mark, next, err := progress(c, book, a.Name)
	if err != nil {
		return nil, err
	}
	status, ok := show(a.Name, book.All().At(a.Name)).(*value.Dict)
	if !ok {
		return value.NewDict(), nil
	}

	status.Set("_next_fire_time", formatTime(a.TimeFormat, next))
	if !mark.LastRun.IsZero() {
		status.Set("_last_run", formatTime(a.TimeFormat, mark.LastRun))
	}
	if mark.Skipped != "" {
		status.Set("_skipped", value.True).Set("_skip_reason", value.Str(mark.Skipped))
	}
	return status, nil
}

type buildItemArgs struct {
	jobArgs
	_ function.IgnoredKeywords
}

func buildItem(_ *function.Call, book *schedule.Book, a buildItemArgs) (value.Value, error) {
	job, err := build(book, a.Name, a.given())
	if err != nil {
		return answer(false, "%v", err), nil
	}
	return job, nil
}

type runJobArgs struct {
	nameArg
	Force bool `arg:"force=False" doc:"run it even if it is disabled"`
}

func runJob(c *function.Call, book *schedule.Book, a runJobArgs) (value.Value, error) {
	entry, ok := book.All().Get(a.Name)
	if !ok {
		return missing(a.Name), nil
	}
	if _, err := book.Parse(a.Name, entry); err != nil {
		return answer(false, "%v", err), nil
	}
	if job, _ := show(a.Name, entry).(*value.Dict); !value.Truth(job.At("enabled")) && !a.Force {
		return answer(true, "Job %s is disabled.", a.Name), nil
	}

	if err := c.Env.Schedule.RunNow(c.Ctx, a.Name); err != nil {
		return answer(false, "Job %s was not run: %v.", a.Name, err), nil
	}
	return answer(true, "Scheduling Job %s on minion.", a.Name), nil
}

func reload(c *function.Call, _ *schedule.Book, _ struct{}) (value.Value, error) {
	if err := c.Env.Schedule.Reload(c.Ctx); err != nil {
		return nil, err
	}

	comments := value.NewList(value.Str("Reloading the schedule from the settings and the pillar."))
	return answer(true, "").Set("comment", comments), nil
}
