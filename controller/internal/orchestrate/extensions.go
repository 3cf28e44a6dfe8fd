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
	"github.com/brinemesh/brine/internal/sls/topfile"
)

// ForExtensions returns the mesh as a site's own code reaches it.
func (o *Orchestrator) ForExtensions() extension.Controller { return extensionAPI{o} }

type extensionAPI struct{ orchestrator *Orchestrator }

func (e extensionAPI) Fire(ctx context.Context, tag string, data value.Value) error {
	return announce.Sender{Ledger: e.orchestrator.Ledger}.Send(ctx, tag, data)
}

// callRequest is how a site's code asks for a function to be called.
type callRequest struct {
	_      function.NoEffect `arg:"type" doc:"it has marked the message as a question"`
	_      function.NoEffect `arg:"what" doc:"it has chosen the method"`
	Name   string            `arg:"name" doc:"the function"`
	Args   []value.Value     `arg:"args=None" doc:"its positional arguments"`
	Kwargs *value.Dict       `arg:"kwargs=None" doc:"its keyword arguments"`
}

type runRequest struct {
	callRequest
	Wheel      bool `arg:"wheel=False" doc:"it is a wheel function, not a runner"`
	FullReturn bool `arg:"full_return=False" doc:"return fun, jid and success beside the result"`
}

func (e extensionAPI) Run(c *function.Call, question *value.Dict) (value.Value, error) {
	q, err := function.Bind[runRequest](nil, question)
	if err != nil {
		return nil, err
	}

	order := function.Order{Place: function.AsRunner, Function: q.Name}
	order.Args, order.Kwargs = args.Split(q.Args, q.Kwargs, args.ParseValue)
	if q.Wheel {
		order.Place = function.AsWheel
	}

	finished, err := e.orchestrator.Run(c, "", order)
	if err != nil {
		return nil, err
	}

	answer := finished[0].Answers[0]
	switch {
	case answer.Missing != "":
		return nil, errors.New(order.Function + " did not return: " + answer.Missing)
	case !q.FullReturn:
		return answer.Value, nil
	}

	return value.NewDict().Set("fun", value.Str(order.Function)).Set("jid", value.Str(finished[0].JID)).
		Set("return", answer.Value).Set("success", value.Bool(answer.Retcode == 0)), nil
}

type publishRequest struct {
	callRequest
	Tgt       value.Value `arg:"tgt" doc:"the agents to run it on"`
	TgtType   string      `arg:"tgt_type=glob" doc:"how tgt is read"`
	Delimiter string      `arg:"delimiter=None" doc:"what separates the keys in a target by grain or pillar"`
	saltutil.JobArgs
}

func (e extensionAPI) Publish(c *function.Call, question *value.Dict) (value.Value, error) {
	q, err := function.Bind[publishRequest](nil, question)
	if err != nil {
		return nil, err
	}

	order := q.Order(c, topfile.Target(q.Tgt, q.TgtType), q.Name, q.Args, q.Kwargs)
	order.Target.Delimiter = q.Delimiter
	request, err := e.orchestrator.request(c, order)
	if err != nil {
		return nil, err
	}

	id, err := e.orchestrator.submit(c.Ctx, unrecorded{}, clock.NewID(), request)
	if errors.Is(err, jobs.ErrNoTargets) {
		return value.NewDict(), nil
	}
	if err != nil {
		return nil, err
	}

	job, err := e.orchestrator.Ledger.Job(c.Ctx, id)
	if err != nil {
		return nil, err
	}
	return value.NewDict().Set("jid", value.Str(id)).Set("minions", value.StrList(job.Targets)), nil
}

func (e extensionAPI) Returns(ctx context.Context, jid string, timeout time.Duration) iter.Seq2[*value.Dict, error] {
	options := jobs.WatchOptions{
		Timeout: cmp.Or(timeout, e.orchestrator.Settings.Timeout), Grace: e.orchestrator.Settings.GatherJobTimeout,
	}
	return func(yield func(*value.Dict, error) bool) {
		for update, err := range e.orchestrator.Client.Watch(ctx, jobs.ID(jid), options) {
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
	described.Set("ret", answer.Value).Set("retcode", value.Int(answer.Retcode))
	if answer.Outputter != "" {
		described.Set("out", value.Str(answer.Outputter))
	}
	return described
}

func (e extensionAPI) Events(c *function.Call, sinceJob bool) iter.Seq2[*value.Dict, error] {
	since := jobs.ID(c.Job.ID).Time()
	if !sinceJob || since.IsZero() {
		since = clock.Now()
	}

	return func(yield func(*value.Dict, error) bool) {
		for event, err := range e.orchestrator.Client.Events(c.Ctx, jobs.EventOptions{Since: since}) {
			if !yield(value.NewDict().Set("tag", value.Str(event.Tag)).Set("data", value.Readable(event.Data)), err) {
				return
			}
		}
	}
}
