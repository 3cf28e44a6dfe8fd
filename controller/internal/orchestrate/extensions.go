package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/brinemesh/brine/controller/internal/announce"
	"github.com/brinemesh/brine/controller/internal/clock"
	"github.com/brinemesh/brine/internal/builtin/saltutil"
	"github.com/brinemesh/brine/internal/extension"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// ForExtensions returns the mesh as a site's own code reaches it.
func (m *Mesh) ForExtensions() extension.Mesh { return extensionMesh{m} }

type extensionMesh struct{ mesh *Mesh }

func (e extensionMesh) Fire(ctx context.Context, tag string, data value.Value) error {
	return announce.Sender{Ledger: e.mesh.Ledger}.Send(ctx, tag, data)
}

// bind reads a question as the arguments of a function with these parameters.
func bind(c *function.Call, params string, question *value.Dict) (*function.Call, error) {
	signature, err := function.ParseSignature("type, what, " + params)
	if err != nil {
		return nil, err
	}
	bound := &function.Call{Ctx: c.Ctx, Env: c.Env, Job: c.Job}
	bound.Args, err = signature.Bind(nil, question)
	return bound, err
}

const callParams = "name:str, args:list=None, kwargs:dict=None, "

func (e extensionMesh) Run(c *function.Call, question *value.Dict) (value.Value, error) {
	c, err := bind(c, callParams+"wheel:bool=False, full_return:bool=False", question)
	if err != nil {
		return nil, err
	}
	order := function.Order{Place: function.AsRunner, Function: c.Str("name")}
	order.Args, order.Kwargs = args.Split(c.List("args"), c.Dict("kwargs"), args.ParseValue)
	if c.Bool("wheel") {
		order.Place = function.AsWheel
	}
	finished, err := e.mesh.Run(c, "", order)
	if err != nil {
		return nil, err
	}
	answer := finished[0].Answers[0]
	switch {
	case answer.Missing != "":
		return nil, errors.New(order.Function + " did not return: " + answer.Missing)
	case !c.Bool("full_return"):
		return answer.Value, nil
	}
	return value.NewDict().Set("fun", value.Str(order.Function)).Set("jid", value.Str(finished[0].JID)).
		Set("return", answer.Value).Set("success", value.Bool(answer.Retcode == 0)), nil
}

func (e extensionMesh) Publish(c *function.Call, question *value.Dict) (value.Value, error) {
	c, err := bind(c, "tgt, "+callParams+"tgt_type:str='glob', delimiter:str=None, "+saltutil.JobParams, question)
	if err != nil {
		return nil, err
	}
	order := saltutil.AgentOrder(c, c.Str("name"), c.List("args"), c.Dict("kwargs"))
	order.Target.Delimiter = c.Str("delimiter")
	request, err := e.mesh.request(c, order)
	if err != nil {
		return nil, err
	}
	id, err := e.mesh.submit(c.Ctx, unrecorded{}, clock.NewID(), request)
	if errors.Is(err, jobs.ErrNoTargets) {
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	job, err := e.mesh.Ledger.Job(c.Ctx, id)
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("jid", value.Str(id)).Set("minions", value.StrList(job.Targets)), nil
}

func (e extensionMesh) Returns(ctx context.Context, jid string, timeout time.Duration) iter.Seq2[*value.Dict, error] {
	options := jobs.WatchOptions{Timeout: cmp.Or(timeout, e.mesh.Settings.Timeout), Grace: e.mesh.Settings.GatherJobTimeout}
	return func(yield func(*value.Dict, error) bool) {
		for update, err := range e.mesh.Client.Watch(ctx, jobs.ID(jid), options) {
			if err != nil {
				yield(nil, err)
				return
			}
			if update.Batch != nil && update.Batch.Stalled {
				yield(nil, errors.New("the batch has stalled; see `brine jobs show "+jid+"`"))
				return
			}
			if update.Result != nil && !yield(describeAnswer(answerOf(*update.Result)), nil) {
				return
			}
		}
	}
}

func describeAnswer(answer function.Answer) *value.Dict {
	described := value.NewDict().Set("id", value.Str(answer.Agent))
	if answer.Missing != "" {
		return described.Set("missing", value.Str(answer.Missing))
	}
	if described.Set("ret", answer.Value).Set("retcode", value.Int(answer.Retcode)); answer.Outputter != "" {
		described.Set("out", value.Str(answer.Outputter))
	}
	return described
}

func (e extensionMesh) Events(c *function.Call, sinceJob bool) iter.Seq2[*value.Dict, error] {
	since := jobs.ID(c.Job.ID).Time()
	if !sinceJob || since.IsZero() {
		since = clock.Now()
	}
	return func(yield func(*value.Dict, error) bool) {
		for event, err := range e.mesh.Client.Events(c.Ctx, jobs.EventOptions{Since: since}) {
			if !yield(value.NewDict().Set("tag", value.Str(event.Tag)).Set("data", value.Readable(event.Data)), err) {
				return
			}
		}
	}
}
