package cron

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "cron.present", Plan: state.With(jobPresent, defaultTime(value.Str("*"))),
		Doc: "Keep a command in a user's crontab.\n\n" +
			"Give the job an identifier to be able to change its command. " +
			"A time field may be random, or a range such as '10:20' to draw from once.",
	},
	{Name: "cron.absent", Plan: state.With(jobAbsent), Doc: "Keep a job out of a user's crontab."},
	{Name: "cron.env_present", Plan: state.With(variablePresent), Doc: "Keep a variable in a user's crontab."},
	{Name: "cron.env_absent", Plan: state.With(variableAbsent), Doc: "Keep a variable out of a user's crontab."},
	{
		Name: "cron.file", Plan: state.With(file), Relays: true,
		Doc: "Keep a user's whole crontab the same as a source.",
	},
}

// planEdit tries an edit on a copy of a crontab, and returns the plan to make it. name is the job or the variable.
func planEdit(c *state.Call, user, name, participle string, change func(*tab) outcome) (state.Plan, error) {
	text, err := readOrEmpty(c.Ctx, user)
	if err != nil {
		return state.Plan{}, err
	}

	name = strings.TrimSpace(name)
	subject := fmt.Sprintf("In the crontab of %s, %s", user, name)
	unchanged := state.Unchanged(subject + " needs no change")
	if !change(parse(text)).changed() {
		return unchanged, nil
	}

	return state.Change(subject+" would be "+participle, nil, func() (state.Report, error) {
		result, err := editCrontab(&c.Call, user, change)
		if err != nil || !result.changed() {
			return unchanged.Report, err
		}
		return state.Done(subject+" was "+participle, value.NewDict().Set(user, value.Str(name))), nil
	}), nil
}

type ownerArgs struct {
	User string `arg:"user=root" doc:"whose crontab it is"`
}

type jobNameArgs struct {
	Name string `arg:"name" doc:"the job's command"`
	ownerArgs
}

type jobIdentifierArgs struct {
	Identifier value.Value `arg:"identifier=False" doc:"the job's name: False for its command, or None for no name"`
}

func (args jobIdentifierArgs) identifierOr(command string) string {
	switch {
	case args.Identifier == value.False:
		return command
	case value.IsNone(args.Identifier):
		return ""
	}
	return value.Text(args.Identifier)
}

type presentArgs struct {
	jobNameArgs
	timeArgs
	Comment   function.Opt[string] `arg:"comment=None" doc:"a comment above the job; None keeps what is there"`
	Commented bool                 `arg:"commented=False" doc:"comment the job out, so that it does not run"`
	jobIdentifierArgs
	Special function.Opt[string] `arg:"special=None" doc:"a time such as @daily or @reboot, in place of the fields"`
}

func jobPresent(c *state.Call, args presentArgs) (state.Plan, error) {
	when := args.fields()
	if args.Special.Set {
		when = []string{args.Special.Value}
	}
	wanted, err := checkedJob(newJob(when, args.Name, args.identifierOr(args.Name)), args.Comment, args.Commented)
	if err != nil {
		return state.Plan{}, err
	}

	return planEdit(c, args.User, args.Name, "set", func(t *tab) outcome { return t.setJob(wanted) })
}

type absentArgs struct {
	jobNameArgs
	jobIdentifierArgs
	Special function.Opt[string] `arg:"special=None" doc:"remove it only if it runs at this time, such as @daily"`

	// These let a state go from cron.present to cron.absent with no other change.
	_ function.KeywordsOnly
	_ function.NoEffect `arg:"minute=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"hour=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"daymonth=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"month=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"dayweek=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"comment=None" doc:"a job is known by its identifier or command"`
	_ function.NoEffect `arg:"commented=None" doc:"a job is known by its identifier or command"`
	_ function.IgnoredKeywords
}

func jobAbsent(c *state.Call, args absentArgs) (state.Plan, error) {
	unwanted := newJob(nil, args.Name, args.identifierOr(args.Name))
	if args.Special.Set {
		unwanted.when = []string{args.Special.Value}
	}
	return planEdit(c, args.User, args.Name, "removed", func(t *tab) outcome { return t.removeJobs(unwanted) })
}

type variablePresentArgs struct {
	Name  string `arg:"name" doc:"the variable, such as MAILTO"`
	Value string `arg:"value=None" doc:"its value, which is empty for None"`
	ownerArgs
}

func variablePresent(c *state.Call, args variablePresentArgs) (state.Plan, error) {
	if err := checkVariable(args.Name, args.Value); err != nil {
		return state.Plan{}, err
	}
	return planEdit(c, args.User, args.Name, "set", func(t *tab) outcome { return t.setVariable(args.Name, args.Value) })
}

type variableAbsentArgs struct {
	Name string `arg:"name" doc:"the variable, such as MAILTO"`
	ownerArgs
}

func variableAbsent(c *state.Call, args variableAbsentArgs) (state.Plan, error) {
	return planEdit(c, args.User, args.Name, "removed", func(t *tab) outcome { return t.removeVariable(args.Name) })
}
