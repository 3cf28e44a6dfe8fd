package extension

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

// Functions returns the site's execution functions.
func (s *Set) Functions() function.Custom { return functionView{view{s, kindModules}} }

// Runners returns the site's runners.
func (s *Set) Runners() function.Custom { return functionView{view{s, kindRunners}} }

// States implements state.Extender.
func (s *Set) States() state.Custom { return stateView{view{s, kindStates}} }

type functionView struct{ view }

func (v functionView) Find(name string, builtIn bool) (*function.Function, error) {
	f, err := v.set.find(v.kind, name, builtIn)
	if f == nil {
		return nil, err
	}
	run := func(c *function.Call, args *function.Args) (value.Value, error) {
		x, extra := &exchange{set: v.set, call: c, file: f.file}, args.Extra
		if v.kind == kindModules {
			extra = c.Keywords()
		}
		answer, err := x.run(f.request(args, extra).Set("direct", value.Bool(c.Direct)))
		c.Retcode = x.retcode
		secret.NoteAnswer(c.Ctx, f.name, answer)
		return answer, err
	}

	handler := function.Dynamic(f.signature, run)
	return &function.Function{Name: f.name, Doc: f.doc, Outputter: f.outputter, Run: handler}, nil
}

type stateView struct{ view }

func (v stateView) Find(name string, builtIn bool) (*state.Function, error) {
	f, err := v.set.find(v.kind, name, builtIn)
	if f == nil {
		return nil, err
	}

	declared := &state.Function{Name: f.name, Doc: f.doc, Plan: v.planner(f, false)}
	if f.watches {
		declared.OnWatch = v.planner(f, true)
	}
	return declared, nil
}

// planner makes one call: a site's state decides for itself what a test means.
func (v stateView) planner(f *siteFunction, watch bool) state.Planner {
	return state.Dynamic(f.signature, func(c *state.Call, args *function.Args) (state.Plan, error) {
		run := func() (state.Report, error) {
			request := f.request(args, args.Extra).Set("test", value.Bool(c.Test)).Set("watch", value.Bool(watch)).
				Set("saltenv", value.Str(c.Saltenv())).Set("low", c.Low)
			answer, err := (&exchange{set: v.set, call: &c.Call, file: f.file, state: c}).run(request)
			if err != nil {
				return state.Report{}, err
			}
			return readReport(f.name, answer)
		}

		if !c.Test {
			return state.Change("", nil, run), nil
		}

		report, err := run()
		return state.Plan{Report: report}, err
	})
}

func readReport(name string, answer value.Value) (state.Report, error) {
	fields, ok := answer.(*value.Dict)
	if !ok {
		return state.Report{}, fmt.Errorf("%s must return a dictionary, and returned a %s", name, answer.TypeName())
	}

	report := state.Report{
		Name: text(fields, "name"), Result: state.ResultOf(fields.At("result")), Changes: dict(fields, "changes"),
		Comment: strings.Join(value.Texts(fields.At("comment")), "\n"),
	}
	for _, key := range []string{"name", "result", "changes", "comment"} {
		if _, had := fields.Delete(value.Str(key)); !had {
			return report, fmt.Errorf("the return of %s lacks '%s'", name, key)
		}
	}
	if report.Changes == nil {
		return report, fmt.Errorf("the changes that %s returns must be a dictionary", name)
	}
	report.Extra = fields
	return report, nil
}
