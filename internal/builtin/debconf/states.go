package debconf

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// errorNotice is a type that debconf-get-selections prints and debconf-set-selections skips. It holds no answer.
const errorNotice = "error"

var stateFunctions = []state.Function{
	{Name: "debconf.set", Params: "name:str, data:dict, **kwargs", Platforms: function.Linux, OldPlan: setState,
		Doc: "Answer a package's questions.\n\ndata maps each question to a dictionary of type and value. It needs the package debconf-utils."},
	{Name: "debconf.set_file", Params: "name:str, source:str, template:str=None, context:dict=None, defaults:dict=None, **kwargs", Platforms: function.Linux, OldPlan: setFileState,
		Doc: "Load a file of answers, unless debconf holds them all.\n\nAs in Salt, it never reports changes."},
}

const settled = "All specified answers are already set"

func missing(c *state.Call, wanted []Answer) ([]Answer, error) {
	current, err := Current(c.Ctx)
	return slices.DeleteFunc(wanted, func(a Answer) bool { return a.Type == errorNotice || slices.Contains(current, a) }), err
}

// confirm looks again, since debconf-set-selections only warns of a line that it skips, such as one of an unknown type.
func confirm(c *state.Call, given []Answer) error {
	current, err := Current(c.Ctx)
	if err != nil {
		return err
	}
	held := map[string]bool{}
	for _, answer := range current {
		held[answer.Question] = true
	}

	for _, answer := range given {
		isListed := !slices.Contains([]string{"seen", "text", "title", errorNotice}, answer.Type)
		if isListed && !held[answer.Question] {
			return fmt.Errorf("debconf did not take the answer to %s, of the type %s", answer.Question, answer.Type)
		}
	}
	return nil
}

func setState(c *state.Call) (state.Plan, error) {
	var wanted []Answer
	for question, item := range c.Dict("data").All() {
		fields, _ := item.(*value.Dict)
		if !fields.Has("type") || !fields.Has("value") {
			return state.Plan{}, function.BadArgument("the question %s needs a type and a value", value.Text(question))
		}
		answer, err := NewAnswer(c.Str("name"), value.Text(question), value.Text(fields.At("type")), fields.At("value"))
		if err != nil {
			return state.Plan{}, err
		}
		wanted = append(wanted, answer)
	}
	wanted, err := missing(c, wanted)
	if err != nil || len(wanted) == 0 {
		return state.Unchanged(settled), err
	}
	preview, changes := value.NewDict(), value.NewDict()
	for _, answer := range wanted {
		if answer.Type == "password" {
			answer.Value = "(password hidden)"
		}
		preview.Set(answer.Question, value.Str("New value: "+answer.Value))
		changes.Set(answer.Question, value.Str(answer.Value))
	}
	return state.Change("The answers would be set", preview, func() (state.Report, error) {
		if err := Set(c.Ctx, wanted...); err != nil {
			return state.Report{}, err
		}
		return state.Done("The answers were set", changes), confirm(c, wanted)
	}), nil
}

func setFileState(c *state.Call) (state.Plan, error) {
	text, err := ReadFile(&c.Call, c.Str("source"), c.Saltenv())
	if err != nil {
		return state.Plan{}, err
	}
	// Where the answers cannot be compared, loading them again does no harm.
	answers := Parse(text)
	wanted, err := missing(c, slices.Clone(answers))
	canCompare := err == nil
	if canCompare && len(answers) > 0 && len(wanted) == 0 {
		return state.Unchanged(settled), nil
	}
	return state.Change("Debconf selections would have been set.", nil, func() (state.Report, error) {
		err := Load(c.Ctx, text)
		if err == nil && canCompare {
			err = confirm(c, answers)
		}
		return state.Done("Debconf selections were set.", nil), err
	}), nil
}
