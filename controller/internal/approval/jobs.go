package approval

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/sls/reaction"
	"github.com/brinemesh/brine/targeting"
)

var builtIn = sync.OnceValue(builtin.Functions)

// grainJob is what an operator's job asks for that may change grains.
type grainJob struct {
	job *jobs.Job
	// edits stand in the job's arguments, and runs are its calls that apply SLS files.
	edits []edit
	runs  []stateRun
	// syncs says that the job copies the code of custom grains.
	syncs bool
}

// readGrainJob returns nil for a job that can approve nothing.
func readGrainJob(job *jobs.Job) *grainJob {
	if job.Runner || job.Refusal != "" {
		return nil
	}

	o := &grainJob{job: job}
	for _, call := range job.Calls {
		o.syncs = o.syncs || call.Function == "saltutil.sync_all" || call.Function == "saltutil.sync_grains"
		if !strings.HasPrefix(call.Function, "grains.") && !strings.HasPrefix(call.Function, "state.") {
			continue
		}
		// A call that cannot be read fails on the agent too.
		if args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs); err == nil {
			o.add(call.Function, args, kwargs)
		}
	}

	// A reaction, with all that it starts, follows an agent's event, so it is no operator's word.
	if job.User == reaction.User {
		o.edits, o.runs = nil, nil
	}
	if len(o.edits)+len(o.runs) == 0 && !o.syncs {
		return nil
	}
	return o
}

func (o *grainJob) add(name string, args []value.Value, kwargs *value.Dict) {
	declared, err := builtIn().Lookup(name)
	if err != nil {
		return
	}
	named, extra, err := byName(declared.Parameters(), args, kwargs)
	if err != nil {
		return
	}

	o.syncs = o.syncs || syncsCode(name, named)
	switch {
	case declared.ReadOnly:
	case name == "grains.append":
		options := value.NewDict().Set("convert", named.At("convert")).Set("delimiter", named.At("delimiter"))
		o.edits = append(o.edits, listEdits(name, named.At("key"), named.At("val"), options)...)
	case strings.HasPrefix(name, "grains."):
		o.edits = append(o.edits, edit{name, args, kwargs})
	default:
		o.addStates(name, named, extra)
	}
}

// byName binds the arguments of any function. named has an entry for each of its parameters, and extra holds the
// further keywords.
func byName(signature *function.Signature, args []value.Value, kwargs *value.Dict) (named, extra *value.Dict, _ error) {
	bound, err := signature.Bind(args, kwargs)
	if err != nil {
		return nil, nil, err
	}

	named = value.NewDict()
	for _, param := range signature.Params {
		named.Set(param.Name, bound.Value(param.Name))
	}
	return named, bound.Extra, nil
}

// grainJobsFor returns the unfinished jobs that may set an agent's grains, oldest first.
func (a *Approvals) grainJobsFor(ctx context.Context, agent string) (orders []*grainJob, err error) {
	unfinished, _, err := a.work.List(ctx)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	maps.DeleteFunc(a.grainJobs, func(id jobs.ID, _ *grainJob) bool { return unfinished[string(id)].Key == "" })
	a.mu.Unlock()

	for _, id := range slices.Sorted(maps.Keys(unfinished)) {
		o, err := a.grainJobOf(ctx, jobs.ID(id))
		if err != nil && bus.CodeOf(err) != bus.NotFound { // work is stored before its job
			return nil, err
		}
		if o != nil && o.job.IsFor(agent) {
			orders = append(orders, o)
		}
	}
	return orders, nil
}

func (a *Approvals) grainJobOf(ctx context.Context, id jobs.ID) (*grainJob, error) {
	a.mu.Lock()
	o, known := a.grainJobs[id]
	a.mu.Unlock()
	if known {
		return o, nil
	}

	job, err := a.ledger.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	o = readGrainJob(job)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.grainJobs[id] = o
	return o, nil
}

// acceptJobs approves those edits of an agent's unfinished jobs that its claimed grains show, and reports whether
// that changed anything. Without withStates it renders no SLS file, and leaves a note if there is one to look at.
func (a *Approvals) acceptJobs(
	ctx context.Context, id string, claimed *value.Dict, withStates bool,
) (accepted bool, err error) {
	orders, err := a.grainJobsFor(ctx, id)
	if err != nil {
		return false, err
	}

	// Each edit is kept with its job. One that the agent has yet to make, as in a batch, does not count yet.
	shown, unreviewed := map[jobs.ID][]edit{}, false
	for _, o := range orders {
		edits := slices.Clone(o.edits)
		for _, run := range o.runs {
			if !withStates {
				unreviewed = true
				break
			}
			edits = append(edits, a.editsOfRun(ctx, id, claimed, run)...)
		}

		shown[o.job.ID] = slices.DeleteFunc(edits, func(e edit) bool {
			return len(differing(claimed, e.apply(ctx, claimed))) > 0
		})
	}

	update := func(r *fleet.Record) bool {
		accepted = false
		for _, o := range orders {
			for _, e := range shown[o.job.ID] {
				accepted = approveEdit(r, o.job.ID, e.apply(ctx, r.ApprovedGrains())) || accepted
			}
		}

		wasUnreviewed := r.Approval.Unreviewed
		r.Approval.Unreviewed = unreviewed || wasUnreviewed && !withStates
		return accepted || r.Approval.Unreviewed != wasUnreviewed
	}

	if record := a.fleet.Record(id); !update(&record) {
		return false, nil
	}
	// Another request may have stored the same meanwhile, which is still news to this one.
	news := accepted
	err = a.fleet.ChangeApproval(ctx, id, update)
	return news || accepted, err
}

// approveEdit makes edited the approved grains, unless a later job has set one of those that it changes.
func approveEdit(r *fleet.Record, job jobs.ID, edited *value.Dict) bool {
	names := differing(r.ApprovedGrains(), edited)
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return r.Approval.SetBy[name] > job }) {
		return false
	}

	setBy := maps.Collect(maps.All(r.Approval.SetBy))
	for _, name := range names {
		setBy[name] = job
	}
	r.Approval.Grains, r.Approval.SetBy = (*targeting.Data)(edited), setBy
	return true
}

// edit is a call of a function of the grains module, which changes nothing if it is repeated.
type edit struct {
	function string
	args     []value.Value
	kwargs   *value.Dict
}

// listEdits adds or removes each of some items by itself.
func listEdits(function string, key, items value.Value, kwargs *value.Dict) (edits []edit) {
	each, several := value.Sequence(items)
	if !several {
		each = []value.Value{items}
	}
	for _, item := range each {
		edits = append(edits, edit{function, []value.Value{key, item}, kwargs})
	}
	return edits
}

// apply returns what the agent's own function would make of some grains.
func (e edit) apply(ctx context.Context, grains *value.Dict) *value.Dict {
	held := memoryGrains{value.Clone(grains.Copy())}
	env := function.NewEnv(function.Env{Functions: builtIn(), Grains: held})

	args := make([]value.Value, len(e.args))
	for i, arg := range e.args {
		args[i] = value.Clone(arg)
	}
	// An edit that fails leaves them as they were, as it does on the agent.
	function.Execute(ctx, env, &function.Job{}, e.function, args, value.Clone(e.kwargs.Copy()))
	return held.grains
}

type memoryGrains struct{ grains *value.Dict }

func (g memoryGrains) All() *value.Dict            { return g.grains }
func (memoryGrains) Refresh(context.Context) error { return nil }

func (g memoryGrains) EditStatic(_ context.Context, edit func(*value.Dict) error) error {
	return edit(g.grains)
}
