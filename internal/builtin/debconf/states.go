package debconf

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "debconf.set", Plan: state.With(planSet),
		Doc: "Answer a package's questions.\n\nIt needs the package debconf-utils.",
	},
	{
		Name: "debconf.set_file", Plan: state.With(planSetFile),
		Doc: "Load a file of answers, unless debconf holds them all.\n\nAs in Salt, it never reports changes.",
	},
}

const (
	// errorNotice is a type that debconf-get-selections prints and debconf-set-selections skips. It holds no answer.
	errorNotice = "error"

	alreadySet = "All specified answers are already set"
)

// missingAnswers returns those of the answers that debconf does not hold.
func missingAnswers(ctx context.Context, wanted []answer) ([]answer, error) {
	current, err := currentAnswers(ctx)
	if err != nil {
		return nil, err
	}
	isSettled := func(a answer) bool { return a.kind == errorNotice || slices.Contains(current, a) }
	return slices.DeleteFunc(slices.Clone(wanted), isSettled), nil
}

// confirm looks again, since debconf-set-selections only warns of a line that it skips, such as one of an unknown type.
func confirm(ctx context.Context, given []answer) error {
	current, err := currentAnswers(ctx)
	if err != nil {
		return err
	}
	answered := map[string]bool{}
	for _, a := range current {
		answered[a.question] = true
	}

	// debconf-get-selections never lists some types, so those cannot be checked.
	for _, a := range given {
		isListed := !slices.Contains([]string{"seen", "text", "title", errorNotice}, a.kind)
		if isListed && !answered[a.question] {
			return fmt.Errorf("debconf did not take the answer to %s, of the type %s", a.question, a.kind)
		}
	}
	return nil
}

type setStateArgs struct {
	Name string      `arg:"name" doc:"the package"`
	Data *value.Dict `arg:"data" doc:"maps each question to a dictionary of type and value"`
	_    function.IgnoredKeywords
}

func (a setStateArgs) answers() ([]answer, error) {
	var answers []answer
	for question, item := range a.Data.All() {
		fields, _ := item.(*value.Dict)
		if !fields.Has("type") || !fields.Has("value") {
			return nil, function.BadArgument("the question %s needs a type and a value", value.Text(question))
		}

		next, err := newAnswer(a.Name, value.Text(question), value.Text(fields.At("type")), fields.At("value"))
		if err != nil {
			return nil, err
		}
		answers = append(answers, next)
	}

	return answers, nil
}

func planSet(c *state.Call, a setStateArgs) (state.Plan, error) {
	wanted, err := a.answers()
	if err != nil {
		return state.Plan{}, err
	}
	missing, err := missingAnswers(c.Ctx, wanted)
	if err != nil {
		return state.Plan{}, err
	}
	if len(missing) == 0 {
		return state.Unchanged(alreadySet), nil
	}

	preview, changes := value.NewDict(), value.NewDict()
	for _, each := range missing {
		shown := each.text
		if each.kind == "password" {
			shown = "(password hidden)"
		}
		preview.Set(each.question, value.Str("New value: "+shown))
		changes.Set(each.question, value.Str(shown))
	}

	return state.Change("The answers would be set", preview, func() (state.Report, error) {
		if err := setAnswers(c.Ctx, missing...); err != nil {
			return state.Report{}, err
		}
		return state.Done("The answers were set", changes), confirm(c.Ctx, missing)
	}), nil
}

type setFileStateArgs struct {
	Name     string      `arg:"name" doc:"only a label"`
	Source   string      `arg:"source" doc:"the URL or absolute path of a file in the format of debconf-set-selections"`
	Template string      `arg:"template=None" doc:"the engine that renders the file, such as jinja"`
	Context  *value.Dict `arg:"context=None" doc:"the template's variables"`
	Defaults *value.Dict `arg:"defaults=None" doc:"variables that context overrides"`
	_        function.IgnoredKeywords
}

func planSetFile(c *state.Call, a setFileStateArgs) (state.Plan, error) {
	selections, err := readSelections(&c.Call, a.Source, c.Saltenv(), a.Template, a.Defaults.Copy().Update(a.Context))
	if err != nil {
		return state.Plan{}, err
	}

	// Where the answers cannot be compared, loading them again does no harm.
	wanted := parseAnswers(selections)
	missing, err := missingAnswers(c.Ctx, wanted)
	canCompare := err == nil
	if canCompare && len(wanted) > 0 && len(missing) == 0 {
		return state.Unchanged(alreadySet), nil
	}

	return state.Change("Debconf selections would have been set.", nil, func() (state.Report, error) {
		done := state.Done("Debconf selections were set.", nil)
		if err := loadSelections(c.Ctx, selections); err != nil || !canCompare {
			return done, err
		}
		return done, confirm(c.Ctx, wanted)
	}), nil
}
