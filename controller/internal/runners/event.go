package runners

import (
	"errors"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/admin"
)

func (r *Runners) eventRunners() []function.Function {
	return []function.Function{
		{Name: "event.send", Run: function.With(r.sendEvent), Doc: "Fire an event."},
		{
			Name: admin.EventRunner, ReadOnly: true,
			Run: function.Dynamic(function.ShapeOf[saltutil.EventRunnerArgs]().Signature(), refuseToPrintEvents),
			Doc: "Print the events whose tags match tagmatch as they happen, or the next count of them.",
		},
	}
}

type sendArgs struct {
	Tag  string      `arg:"tag" doc:"the event's tag"`
	Data *value.Dict `arg:"data=None" doc:"its data"`
}

func (r *Runners) sendEvent(c *function.Call, a sendArgs) (value.Value, error) {
	return value.True, announce.Sender{Ledger: r.Ledger}.Send(c.Ctx, a.Tag, a.Data.Copy())
}

// refuseToPrintEvents reads no argument: the command line does, and never asks a controller.
func refuseToPrintEvents(*function.Call, *function.Args) (value.Value, error) {
	return nil, errors.New("it prints to a terminal, so it runs only from the command line")
}
