package cron

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

var functions = []function.Function{
	{
		Name: "cron.get_entry", Run: function.With(getEntry), ReadOnly: true,
		Doc: "Describe the managed job with an identifier or a command, or return False.",
	},
	{
		Name: "cron.list_tab", Run: function.With(listTab), ReadOnly: true,
		Doc: "Return a user's managed jobs and variables, and the lines above them.",
	},
	{Name: "cron.ls", Run: function.With(listTab), ReadOnly: true, Doc: "Do as cron.list_tab does."},
	{Name: "cron.raw_cron", Run: function.With(rawCron), ReadOnly: true, Doc: "Return the text of a user's crontab."},
	{Name: "cron.rm", Run: function.With(removeJob, defaultTime(value.None)), Doc: "Do as cron.rm_job does."},
	{Name: "cron.rm_env", Run: function.With(removeVariable), Doc: "Remove a variable, and return removed or absent."},
	{
		Name: "cron.rm_job", Run: function.With(removeJob, defaultTime(value.None)),
		Doc: "Remove a job, if it runs at the times given, and return removed or absent.",
	},
	{
		Name: "cron.rm_special", Run: function.With(removeSpecial),
		Doc: "Remove a job that runs at a time such as @daily.",
	},
	{Name: "cron.set_env", Run: function.With(setVariable), Doc: "Set a variable, and return new, updated or present."},
	{Name: "cron.set_job", Run: function.With(setJob), Doc: "Add or update a job, and return new, updated or present."},
	{
		Name: "cron.set_special", Run: function.With(setSpecial),
		Doc: "Add or update a job that runs at a time such as @daily or @reboot.",
	},
	{Name: "cron.write_cron_file", Run: function.With(writeFile), Doc: "Replace a user's crontab with a file."},
}

type userArgs struct {
	User string `arg:"user" doc:"whose crontab it is"`
}

// edit changes the user's crontab, and returns the outcome.
func (args userArgs) edit(c *function.Call, change func(*tab) outcome) (value.Value, error) {
	result, err := editCrontab(c, args.User, change)
	return value.Str(result), err
}

func rawCron(c *function.Call, args userArgs) (value.Value, error) {
	text, err := readCrontab(c.Ctx, args.User)
	return value.Str(text), err
}

func listTab(c *function.Call, args userArgs) (value.Value, error) {
	text, err := readCrontab(c.Ctx, args.User)
	if err != nil {
		return value.None, err
	}

	t := parse(text)
	timed, special, variables := value.NewList(), value.NewList(), value.NewList()
	for _, e := range t.entries {
		switch {
		case e.name != "":
			variables.Append(record.Of("name value", record.Text, e.name, e.value))
		case e.job == nil:
		case e.job.isSpecial():
			special.Append(describe(e.job))
		default:
			timed.Append(describe(e.job))
		}
	}

	return value.NewDict().
		Set("pre", value.StrList(t.above)).
		Set("crons", timed).
		Set("special", special).
		Set("env", variables), nil
}

func describe(j *job) *value.Dict {
	names, identifier, comment := "minute hour daymonth month dayweek", value.None, value.None
	if j.isSpecial() {
		names = "spec"
	}
	if j.identifier != "" {
		identifier = value.Str(j.identifier)
	}
	if j.comment != nil {
		comment = value.Str(*j.comment)
	}

	return record.Of(names, record.Text, j.when...).
		Set("identifier", identifier).
		Set("cmd", value.Str(j.command)).
		Set("comment", comment).
		Set("commented", value.Bool(j.disabled))
}

type identifierArgs struct {
	Identifier string `arg:"identifier=None" doc:"the name by which the job is known, in place of its command"`
}

type getEntryArgs struct {
	userArgs
	identifierArgs
	Cmd string `arg:"cmd=None" doc:"the job's command, if no identifier is given"`
}

func getEntry(c *function.Call, args getEntryArgs) (value.Value, error) {
	text, err := readCrontab(c.Ctx, args.User)
	if err != nil {
		return value.None, err
	}

	fits := func(j *job) bool {
		if args.Identifier != "" {
			return j.identifier == args.Identifier
		}
		return j.command == args.Cmd
	}
	for _, e := range parse(text).entries {
		if e.job != nil && fits(e.job) {
			return describe(e.job), nil
		}
	}
	return value.False, nil
}

type commandArgs struct {
	Cmd string `arg:"cmd" doc:"the job's command"`
}

// jobArgs follow the time of a job that is to be set.
type jobArgs struct {
	commandArgs
	Commented bool                 `arg:"commented=False" doc:"comment the job out, so that it does not run"`
	Comment   function.Opt[string] `arg:"comment=None" doc:"a comment above the job; None keeps what is there"`
	identifierArgs
}

func (args jobArgs) set(c *function.Call, user userArgs, when []string) (value.Value, error) {
	wanted, err := checkedJob(newJob(when, args.Cmd, args.Identifier), args.Comment, args.Commented)
	if err != nil {
		return value.None, err
	}
	return user.edit(c, func(t *tab) outcome { return t.setJob(wanted) })
}

type setJobArgs struct {
	userArgs
	timeArgs
	jobArgs
}

func setJob(c *function.Call, args setJobArgs) (value.Value, error) {
	return args.set(c, args.userArgs, args.fields())
}

type setSpecialArgs struct {
	userArgs
	Special string `arg:"special" doc:"the time, such as @daily or @reboot"`
	jobArgs
}

func setSpecial(c *function.Call, args setSpecialArgs) (value.Value, error) {
	return args.set(c, args.userArgs, []string{args.Special})
}

type removeJobArgs struct {
	userArgs
	commandArgs
	timeArgs
	identifierArgs
}

func removeJob(c *function.Call, args removeJobArgs) (value.Value, error) {
	unwanted := newJob(args.fields(), args.Cmd, args.Identifier)
	return args.edit(c, func(t *tab) outcome { return t.removeJob(unwanted) })
}

type removeSpecialArgs struct {
	userArgs
	commandArgs
	Special string `arg:"special=None" doc:"remove it only if it runs at this time, such as @daily"`
	identifierArgs
}

func removeSpecial(c *function.Call, args removeSpecialArgs) (value.Value, error) {
	unwanted := newJob([]string{args.Special}, args.Cmd, args.Identifier)
	return args.edit(c, func(t *tab) outcome { return t.removeJob(unwanted) })
}

type variableArgs struct {
	userArgs
	Name string `arg:"name" doc:"the variable, such as MAILTO"`
}

func removeVariable(c *function.Call, args variableArgs) (value.Value, error) {
	return args.edit(c, func(t *tab) outcome { return t.removeVariable(args.Name) })
}

type setVariableArgs struct {
	variableArgs
	Value string `arg:"value=None" doc:"its value, which is empty for None"`
}

func setVariable(c *function.Call, args setVariableArgs) (value.Value, error) {
	if err := checkVariable(args.Name, args.Value); err != nil {
		return value.None, err
	}
	return args.edit(c, func(t *tab) outcome { return t.setVariable(args.Name, args.Value) })
}

type writeFileArgs struct {
	userArgs
	Path string `arg:"path" doc:"the file, on this machine"`
}

func writeFile(c *function.Call, args writeFileArgs) (value.Value, error) {
	text, err := fileops.ReadText(args.Path)
	if err != nil {
		return value.None, err
	}
	return value.True, replaceCrontab(c, args.User, text)
}
