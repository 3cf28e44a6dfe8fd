package cron

import (
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

type fileArgs struct {
	Name           string `arg:"name" doc:"the source, such as salt://crontabs/backup"`
	SourceHash     string `arg:"source_hash=" doc:"the source's hash, or a file that lists it, as for file.managed"`
	SourceHashName string `arg:"source_hash_name=None" doc:"the source's name in that file"`
	ownerArgs
	Template value.Value      `arg:"template=None" doc:"the language in which to render the source, such as jinja"`
	Context  *value.Dict      `arg:"context=None" doc:"variables for the template"`
	Replace  bool             `arg:"replace=True" doc:"False leaves a crontab alone unless it is empty"`
	Defaults *value.Dict      `arg:"defaults=None" doc:"variables for the template, which context overrides"`
	_        function.Refused `arg:"backup="`
	Extra    *value.Dict      `arg:"**kwargs" doc:"go to file.managed"`
}

// forFileManaged returns the arguments with which file.managed puts the source at a path.
func (args fileArgs) forFileManaged(path string) *value.Dict {
	kwargs := args.Extra.Copy().
		Set("name", value.Str(path)).
		Set("source", value.Str(args.Name)).
		Set("source_hash", value.Str(args.SourceHash)).
		Set("template", args.Template)

	if args.SourceHashName != "" {
		kwargs.Set("source_hash_name", value.Str(args.SourceHashName))
	}
	if args.Context != nil {
		kwargs.Set("context", args.Context)
	}
	if args.Defaults != nil {
		kwargs.Set("defaults", args.Defaults)
	}
	return kwargs
}

// file has file.managed work on a copy of the crontab, and installs that.
func file(c *state.Call, args fileArgs) (state.Plan, error) {
	old, err := readOrEmpty(c.Ctx, args.User)
	if err != nil {
		return state.Plan{}, err
	}
	subject := "The crontab of " + args.User
	if old != "" && !args.Replace {
		return state.Unchanged(subject + " exists, and replace is off"), nil
	}

	draft, err := fileops.Spool("", "", strings.NewReader(old))
	if err != nil {
		return state.Plan{}, err
	}
	c.Defer(func() { _ = os.Remove(draft) })

	managed, err := c.PlanOf("file.managed", args.forFileManaged(draft))
	if err != nil {
		return state.Plan{}, err
	}
	unchanged := state.Unchanged(subject + " needs no change")
	if managed.Apply == nil {
		return unchanged, nil
	}

	return state.Change(subject+" would be replaced", nil, func() (state.Report, error) {
		report, err := managed.Apply()
		if err != nil {
			return state.Report{}, err
		}
		text, err := fileops.ReadText(draft)
		if err != nil {
			return state.Report{}, err
		}

		// An installed crontab always ends with a line break, which the source may lack.
		if text == old || text+"\n" == old {
			return unchanged.Report, nil
		}
		if err := replaceCrontab(&c.Call, args.User, text); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" was replaced", report.Changes), nil
	}), nil
}
