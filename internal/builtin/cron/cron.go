// Package cron reads and edits users' crontabs, through the crontab program.
package cron

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/record"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	noteParams   = "commented:bool=False, comment:str=None, identifier:str=None"
	removeParams = "user:str, cmd:str, minute:str=None, hour:str=None, daymonth:str=None, month:str=None, dayweek:str=None, identifier:str=None"
)

var functions = []function.Function{
	{Name: "cron.get_entry", Params: "user:str, identifier:str=None, cmd:str=None", Platforms: function.Unix, ReadOnly: true, OldRun: getEntry, Doc: "Describe the managed job with an identifier or a command, or return False."},
	{Name: "cron.list_tab", Params: "user:str", Platforms: function.Unix, ReadOnly: true, OldRun: listTab, Doc: "Return a user's managed jobs and variables, and the lines above them."},
	{Name: "cron.ls", Params: "user:str", Platforms: function.Unix, ReadOnly: true, OldRun: listTab, Doc: "Do as cron.list_tab does."},
	{Name: "cron.raw_cron", Params: "user:str", Platforms: function.Unix, ReadOnly: true, OldRun: rawCron, Doc: "Return the text of a user's crontab."},
	{Name: "cron.rm", Params: removeParams, Platforms: function.Unix, OldRun: onJob((*Tab).RemoveJob), Doc: "Do as cron.rm_job does."},
	{Name: "cron.rm_env", Params: "user:str, name:str", Platforms: function.Unix, OldRun: removeVariable, Doc: "Remove a variable, and return removed or absent."},
	{Name: "cron.rm_job", Params: removeParams, Platforms: function.Unix, OldRun: onJob((*Tab).RemoveJob), Doc: "Remove a job, if it runs at the times given, and return removed or absent."},
	{Name: "cron.rm_special", Params: "user:str, cmd:str, special:str=None, identifier:str=None", Platforms: function.Unix, OldRun: onJob((*Tab).RemoveJob), Doc: "Remove a job that runs at a time such as @daily."},
	{Name: "cron.set_env", Params: "user:str, name:str, value:str=None", Platforms: function.Unix, OldRun: setVariable, Doc: "Set a variable, and return new, updated or present."},
	{Name: "cron.set_job", Params: "user:str, minute:str, hour:str, daymonth:str, month:str, dayweek:str, cmd:str, " + noteParams, Platforms: function.Unix, OldRun: onJob((*Tab).SetJob),
		Doc: "Add or update a job, and return new, updated or present."},
	{Name: "cron.set_special", Params: "user:str, special:str, cmd:str, " + noteParams, Platforms: function.Unix, OldRun: onJob((*Tab).SetJob), Doc: "Add or update a job that runs at a time such as @daily or @reboot."},
	{Name: "cron.write_cron_file", Params: "user:str, path:str", Platforms: function.Unix, OldRun: writeFile, Doc: "Replace a user's crontab with a file."},
}

func edit(c *function.Call, change func(*Tab) Outcome) (value.Value, error) {
	outcome, err := Edit(c.Ctx, c.Str("user"), false, change)
	return value.Str(outcome), err
}

func onJob(act func(*Tab, Job) Outcome) func(*function.Call) (value.Value, error) {
	return func(c *function.Call) (value.Value, error) {
		job, err := JobOf(&c.Args, c.Str("cmd"), c.Str("identifier"))
		if err != nil {
			return value.None, err
		}
		return edit(c, func(t *Tab) Outcome { return act(t, job) })
	}
}

func setVariable(c *function.Call) (value.Value, error) {
	if err := CheckVariable(c.Str("name"), c.Str("value")); err != nil {
		return value.None, err
	}
	return edit(c, func(t *Tab) Outcome { return t.SetVariable(c.Str("name"), c.Str("value")) })
}

func removeVariable(c *function.Call) (value.Value, error) {
	return edit(c, func(t *Tab) Outcome { return t.RemoveVariable(c.Str("name")) })
}

func rawCron(c *function.Call) (value.Value, error) {
	text, err := Read(c.Ctx, c.Str("user"))
	return value.Str(text), err
}

func writeFile(c *function.Call) (value.Value, error) {
	text, err := fileops.ReadText(c.Str("path"))
	if err != nil {
		return value.None, err
	}
	return value.True, Write(c.Ctx, c.Str("user"), text)
}

func (j *Job) describe() *value.Dict {
	names, identifier, comment := "minute hour daymonth month dayweek", value.None, value.None
	if j.special() {
		names = "spec"
	}
	if j.Identifier != "" {
		identifier = value.Str(j.Identifier)
	}
	if j.Comment != nil {
		comment = value.Str(*j.Comment)
	}
	return record.Of(names, record.Text, j.When...).Set("identifier", identifier).Set("cmd", value.Str(j.Command)).
		Set("comment", comment).Set("commented", value.Bool(j.Disabled))
}

func listTab(c *function.Call) (value.Value, error) {
	text, err := Read(c.Ctx, c.Str("user"))
	tab, timed, special, variables := parse(text), value.NewList(), value.NewList(), value.NewList()
	for _, e := range tab.entries {
		switch {
		case e.name != "":
			variables.Append(record.Of("name value", record.Text, e.name, e.value))
		case e.job == nil:
		case e.job.special():
			special.Append(e.job.describe())
		default:
			timed.Append(e.job.describe())
		}
	}
	return value.NewDict().Set("pre", value.StrList(tab.above)).Set("crons", timed).Set("special", special).Set("env", variables), err
}

func getEntry(c *function.Call) (value.Value, error) {
	text, err := Read(c.Ctx, c.Str("user"))
	identifier := c.Str("identifier")
	for _, e := range parse(text).entries {
		if e.job != nil && (identifier != "" && e.job.Identifier == identifier || identifier == "" && e.job.Command == c.Str("cmd")) {
			return e.job.describe(), err
		}
	}
	return value.False, err
}
