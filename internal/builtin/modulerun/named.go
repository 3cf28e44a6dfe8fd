package modulerun

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// planNamed serves the form in which name is the function.
func planNamed(c *state.Call, a runArgs) (state.Plan, error) {
	signature, err := c.Env.Functions.Signature(a.Name)
	if err != nil {
		return state.Plan{}, fmt.Errorf("the module function %w", err)
	}

	unused := a.Extra.Copy()
	args, kwargs, argumentsErr := takeArguments(signature, unused)
	if argumentsErr == nil {
		if err := function.RefusePreview(unused); err != nil {
			return state.Plan{}, err
		}
		for _, key := range unused.Keys() {
			c.Warn("The argument '%s' is not one of %s, and was ignored.", value.Text(key), a.Name)
		}
	}

	return state.Change("Module function "+a.Name+" is set to execute", nil, func() (state.Report, error) {
		// Faulty arguments fail only a real run.
		if argumentsErr != nil {
			return state.Report{}, argumentsErr
		}
		answer, failed, err := a.invoke(c, a.Name, args, kwargs)
		if err != nil {
			return state.Report{}, fmt.Errorf("the module function %s failed: %w", a.Name, err)
		}

		report := state.Done("Module function "+a.Name+" executed", value.NewDict().Set("ret", answer))
		if failed || holdsFailure(answer) {
			report.Result = state.Failed
		}
		return report, nil
	}), nil
}

// reserved are the keywords that a state takes for itself. With m_ before them, they go to the function.
var reserved = []string{"name", "names", "fun", "state", "saltenv"}

// takeArguments removes what the function declares from the state's arguments, and returns it.
func takeArguments(
	signature *function.Signature, given *value.Dict,
) (args []value.Value, kwargs *value.Dict, err error) {
	take := func(name string) (value.Value, bool) {
		if slices.Contains(reserved, name) {
			name = "m_" + name
		}
		return given.Delete(value.Str(name))
	}

	rest, hasRest := take(signature.Rest)
	more, isList := value.Sequence(rest)
	if hasRest && !isList {
		return nil, nil, function.BadArgument("argument '%s' must be a list", signature.Rest)
	}

	kwargs = value.NewDict()
	for _, param := range signature.Params {
		v, isGiven := take(param.Name)

		// Further positional arguments can only follow others.
		byPosition := hasRest && !param.KeywordOnly
		switch {
		case !isGiven && param.Default == nil:
			return nil, nil, function.BadArgument("the function's argument '%s' is missing", param.Name)
		case byPosition && isGiven:
			args = append(args, v)
		case byPosition:
			args = append(args, value.Clone(param.Default))
		case isGiven:
			kwargs.Set(param.Name, v)
		}
	}

	if extra, ok := given.Delete(value.Str(cmp.Or(signature.Extra, "kwargs"))); ok {
		keywords, isDict := extra.(*value.Dict)
		if !isDict {
			return nil, nil, function.BadArgument("argument 'kwargs' must be a dictionary")
		}
		kwargs.Update(keywords)
	}
	return append(args, more...), kwargs, nil
}

// holdsFailure looks for the outermost "result", as in the return of a state run.
func holdsFailure(answer value.Value) bool {
	dict, _ := answer.(*value.Dict)
	if result, ok := dict.At("result").(value.Bool); ok {
		return !bool(result)
	}

	for _, v := range dict.All() {
		if holdsFailure(v) {
			return true
		}
	}
	return false
}
