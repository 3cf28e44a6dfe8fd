package locale

import (
	"github.com/brinemesh/brine/internal/host/linefile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{Name: "locale.present", Plan: state.With(present), Doc: "Keep a locale generated."},
	{Name: "locale.system", Plan: state.With(system), Doc: "Keep a locale as the machine's LANG."},
}

type stateArgs struct {
	Name string `arg:"name" doc:"the locale, such as en_GB.UTF-8"`
}

func present(c *state.Call, args stateArgs) (state.Plan, error) {
	found, err := isAvailable(c.Ctx, args.Name)
	if err != nil {
		return state.Plan{}, err
	}

	subject := "The locale " + args.Name
	if found {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be generated", nil, func() (state.Report, error) {
		if err := generate(&c.Call, args.Name); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" was generated", value.NewDict().Set("locale", value.Str(args.Name))), nil
	}), nil
}

func system(c *state.Call, args stateArgs) (state.Plan, error) {
	if err := checkName(args.Name); err != nil {
		return state.Plan{}, err
	}
	lines, err := linefile.Lines(settingsFile(&c.Call))
	if err != nil {
		return state.Plan{}, err
	}

	const subject = "The system's locale"
	if current, _ := findLanguage(lines); current == args.Name {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be set to "+args.Name, nil, func() (state.Report, error) {
		if err := setLanguage(&c.Call, args.Name); err != nil {
			return state.Report{}, err
		}
		return state.Done(subject+" was set to "+args.Name, value.NewDict().Set("locale", value.Str(args.Name))), nil
	}), nil
}
