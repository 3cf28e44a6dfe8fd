package cron

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/builtin/internal/rehearse"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// unusedWhenAbsent lets a state go from cron.present to cron.absent with no other change.
const unusedWhenAbsent = "~minute=None" + knownBy + ", ~hour=None" + knownBy + ", ~daymonth=None" + knownBy +
	", ~month=None" + knownBy + ", ~dayweek=None" + knownBy + ", ~comment=None" + knownBy + ", ~commented=None" + knownBy

const knownBy = "(a job is known by its identifier or command)"

var stateFunctions = []state.Function{
	{Name: "cron.present", Platforms: function.Unix, OldPlan: jobPresent,
		Params: "name:str, user:str='root', minute:str='*', hour:str='*', daymonth:str='*', month:str='*', dayweek:str='*', comment:str=None, commented:bool=False, identifier=False, special:str=None",
		Doc: "Keep a command in a user's crontab.\n\nThe job is known by its identifier, which is the command unless given: give one to be able to change the command. " +
			"A time field may be random, or a range such as '10:20' to draw from once. special is a time such as @daily."},
	{Name: "cron.absent", Params: "name:str, user:str='root', identifier=False, special:str=None, *, " + unusedWhenAbsent + ", **kwargs", Platforms: function.Unix, OldPlan: jobAbsent,
		Doc: "Keep a job out of a user's crontab.\n\nWith special, such as @daily, only a job that runs at that time is removed."},
	{Name: "cron.env_present", Params: "name:str, value:str=None, user:str='root'", Platforms: function.Unix, OldPlan: variablePresent, Doc: "Keep a variable in a user's crontab."},
	{Name: "cron.env_absent", Params: "name:str, user:str='root'", Platforms: function.Unix, OldPlan: variableAbsent, Doc: "Keep a variable out of a user's crontab."},
	{Name: "cron.file", Platforms: function.Unix, Relays: true, OldPlan: file, Doc: "Keep a user's whole crontab the same as the source that is the state's name.",
		Params: "name:str, source_hash:str='', source_hash_name:str=None, user:str='root', template=None, context:dict=None, replace:bool=True, defaults:dict=None, !backup='', **kwargs(go to file.managed)"},
}

func editingState(c *state.Call, participle string, change func(*Tab) Outcome) (state.Plan, error) {
	name, user := strings.TrimSpace(c.Str("name")), c.Str("user")
	return rehearse.Plan(fmt.Sprintf("In the crontab of %s, %s", user, name), participle, func(dry bool) (*value.Dict, error) {
		outcome, err := Edit(c.Ctx, user, dry, change)
		return rehearse.Unless(err, rehearse.If(outcome.Changed(), user, value.Str(name)))
	})
}

func identifierOf(c *state.Call) string {
	switch given := c.Value("identifier"); {
	case given == value.False:
		return c.Str("name")
	case value.IsNone(given):
		return ""
	default:
		return value.Text(given)
	}
}

func jobPresent(c *state.Call) (state.Plan, error) {
	job, err := JobOf(&c.Args, c.Str("name"), identifierOf(c))
	if err != nil {
		return state.Plan{}, err
	}
	return editingState(c, "set", func(t *Tab) Outcome { return t.SetJob(job) })
}

func jobAbsent(c *state.Call) (state.Plan, error) {
	job := AnyTime(c.Str("name"), identifierOf(c))
	if c.Has("special") {
		job.When = []string{c.Str("special")}
	}
	return editingState(c, "removed", func(t *Tab) Outcome { return t.RemoveJobs(job) })
}

func variablePresent(c *state.Call) (state.Plan, error) {
	if err := CheckVariable(c.Str("name"), c.Str("value")); err != nil {
		return state.Plan{}, err
	}
	return editingState(c, "set", func(t *Tab) Outcome { return t.SetVariable(c.Str("name"), c.Str("value")) })
}

func variableAbsent(c *state.Call) (state.Plan, error) {
	return editingState(c, "removed", func(t *Tab) Outcome { return t.RemoveVariable(c.Str("name")) })
}

// file has file.managed work on a copy of the crontab, and installs that.
func file(c *state.Call) (state.Plan, error) {
	user := c.Str("user")
	subject := "The crontab of " + user
	old, err := Read(c.Ctx, user)
	if err != nil && !errors.Is(err, ErrNoUser) {
		return state.Plan{}, err
	}
	if old != "" && !c.Bool("replace") {
		return state.Unchanged(subject + " exists, and replace is off"), nil
	}
	draft, err := fileops.Spool("", "", strings.NewReader(old))
	if err != nil {
		return state.Plan{}, err
	}
	c.Defer(func() { _ = os.Remove(draft) })
	arguments := c.Extra.Copy().Set("name", value.Str(draft)).Set("source", c.Value("name"))
	for _, name := range []string{"source_hash", "source_hash_name", "template", "context", "defaults"} {
		arguments.Set(name, c.Value(name))
	}
	managed, err := c.PlanOf("file.managed", arguments)
	if err != nil || managed.Apply == nil {
		return state.Unchanged(subject + " needs no change"), err
	}
	return state.Change(subject+" would be replaced", nil, func() (state.Report, error) {
		report, err := managed.Apply()
		if err != nil {
			return state.Report{}, err
		}
		text, err := fileops.ReadText(draft)
		if err != nil || text == old || text+"\n" == old {
			return state.Done(subject+" needs no change", nil), err
		}
		changes, err := rehearse.Unless(Write(c.Ctx, user, text), report.Changes)
		return state.Done(subject+" was replaced", changes), err
	}), nil
}
