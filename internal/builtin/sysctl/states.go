package sysctl

import (
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/state"
)

var states = []state.Function{
	{
		Name: "sysctl.present", Plan: state.With(present),
		Doc: "Keep a kernel parameter at a value, now and in a file.\n\n" +
			"The file is /etc/sysctl.d/99-salt.conf under systemd, and else /etc/sysctl.conf.",
	},
}

type presentArgs struct {
	nameArgs
	Value  value.Value `arg:"value" doc:"the value that it should have"`
	Config string      `arg:"config=None" doc:"another file to keep it in"`
}

func present(c *state.Call, args presentArgs) (state.Plan, error) {
	text := value.Text(args.Value)
	needed, err := planChange(args.Name, text, args.Config)
	if err != nil {
		return state.Plan{}, err
	}

	subject := "The parameter " + args.Name
	if needed.isEmpty() {
		return state.Unchanged(subject + " needs no change"), nil
	}

	return state.Change(subject+" would be set to "+text, nil, func() (state.Report, error) {
		changed, err := needed.apply(&c.Call)
		if !changed {
			return state.Done(subject+" needs no change", nil), err
		}
		return state.Done(subject+" was set to "+text, value.NewDict().Set(args.Name, args.Value)), err
	}), nil
}
