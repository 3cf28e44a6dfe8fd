package runners

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/history"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/glob"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

const startTimeLayout = "2006, Jan 02 15:04:05.000000"

func (r *Runners) jobsRunners() []function.Function {
	functions := []function.Function{
		{Name: "jobs.active", Run: function.With(r.active), Doc: "Return the jobs that agents are running now."},
		{Name: "jobs.master", Run: function.Plain(r.runningHere), Doc: "Return the runners that are running now."},
		{Name: "jobs.lookup_jid", Run: function.With(r.lookupJID), Doc: "Return what each agent returned to a job."},
		{Name: "jobs.list_job", Run: function.With(r.listJob), Doc: "Return a job with its results."},
		{Name: "jobs.print_job", Run: function.With(r.printJob), Doc: "Return a job with its results, under its id."},
		{
			Name: "jobs.exit_success", Run: function.With(r.exitSuccess),
			Doc: "Return whether a job succeeded on each of its targets.",
		},
		{Name: "jobs.list_jobs", Run: function.With(r.listJobs), Doc: "List the jobs in the history."},
		{Name: "jobs.list_jobs_filter", Run: function.With(r.listLatest), Doc: "List the latest count jobs."},
		{
			Name: "jobs.last_run", Run: function.With(r.lastRun),
			Doc: "Return the latest job that matches, with its results.",
		},
	}

	for i := range functions {
		functions[i].ReadOnly = true
	}
	return functions
}

// The arguments that several of these runners share.
type (
	jidArgs struct {
		JID jobs.ID          `arg:"jid" doc:"the job's id"`
		_   function.Refused `arg:"ext_source=None"`
	}
	listingArgs struct {
		_         function.Refused `arg:"ext_source=None"`
		Outputter string           `arg:"outputter=None" doc:"the outputter that shows the result"`
	}
	progressArgs struct {
		DisplayProgress function.NoEffect `arg:"display_progress=False" doc:"the answer comes at once, so there is no progress to show"`
	}
)

// listing turns a job's description into the form of Salt's job cache.
func listing(id jobs.ID, description value.Value) *value.Dict {
	fields, _ := description.(*value.Dict)
	listed := value.NewDict().Set("Function", fields.At("fun")).Set("Arguments", fields.At("arg")).
		Set("Target", fields.At("tgt")).Set("Target-type", fields.At("tgt_type")).Set("User", fields.At("user"))
	if metadata, ok := fields.Get("metadata"); ok {
		listed.Set("Metadata", metadata)
	}
	return listed.Set("StartTime", startTime(id))
}

func startTime(id jobs.ID) value.Value {
	if started := id[:min(len(id), 20)].Time(); !started.IsZero() {
		return value.Str(started.Format(startTimeLayout))
	}
	return value.Str("")
}

// report returns nil for a job that is not in the history, or that the runner's user may not know of.
func (r *Runners) report(c *function.Call, id jobs.ID) (*jobs.Report, error) {
	reader, err := r.asker(c)
	if err != nil {
		return nil, err
	}

	report, err := r.Client.Lookup(c.Ctx, id)
	if isMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return access.Shown(reader, report), nil
}

func (r *Runners) withResults(c *function.Call, id jobs.ID) (*value.Dict, error) {
	report, err := r.report(c, id)
	results := value.NewDict()
	if report == nil {
		c.Retcode = function.RetcodeSoftFailure
		return value.NewDict().Set("Error", value.Str("Cannot contact returner or no job with this jid")).
			Set("StartTime", startTime(id)).Set("Result", results), err
	}

	var lastReturn time.Time
	for _, result := range report.Results {
		if result.Outcome != jobs.Returned || result.Discarded {
			continue
		}
		results.Set(result.Agent, value.Readable(report.Job.DescribeResult(result)))
		if result.Time.After(lastReturn) {
			lastReturn = result.Time
		}
	}

	described := listing(id, value.Readable(report.Job.Describe()))
	described.Set("Minions", value.StrList(report.Job.Targets)).Set("Result", results)
	if r.Settings.ShowEndTime && !lastReturn.IsZero() {
		described.Set("EndTime", value.Str(lastReturn.UTC().Format(startTimeLayout)))
	}
	return described, nil
}

type listJobArgs struct {
	jidArgs
	progressArgs
}

func (r *Runners) listJob(c *function.Call, a listJobArgs) (value.Value, error) {
	job, err := r.withResults(c, a.JID)
	return value.NewDict().Set("jid", value.Str(a.JID)).Update(job), err
}

func (r *Runners) printJob(c *function.Call, a jidArgs) (value.Value, error) {
	job, err := r.withResults(c, a.JID)
	return value.NewDict().Set(string(a.JID), job), err
}

func shownWith(outputter string, data value.Value) value.Value {
	if outputter == "" {
		return data
	}
	return value.NewDict().Set("outputter", value.Str(outputter)).Set("data", data)
}

type lookupArgs struct {
	jidArgs
	Returned bool `arg:"returned=True" doc:"include the agents that have returned"`
	Missing  bool `arg:"missing=False" doc:"include those that have not"`
	progressArgs
}

func (r *Runners) lookupJID(c *function.Call, a lookupArgs) (value.Value, error) {
	report, err := r.report(c, a.JID)
	returns, outputter := value.NewDict(), ""
	if report == nil {
		c.Retcode = function.RetcodeSoftFailure
		return returns, err
	}

	for _, result := range report.Results {
		if result.Outcome == jobs.Returned && !result.Discarded && a.Returned {
			returns.Set(result.Agent, value.Readable(result.Value))
			outputter = cmp.Or(outputter, result.Outputter)
		} else if result.Outcome != jobs.Returned && a.Missing {
			returns.Set(result.Agent, value.Str("Minion did not return"))
		}
	}
	return shownWith(outputter, returns), nil
}

func (r *Runners) exitSuccess(c *function.Call, a jidArgs) (value.Value, error) {
	report, err := r.report(c, a.JID)
	succeeded := value.NewDict()
	if report != nil {
		for _, result := range report.Results {
			succeeded.Set(result.Agent, value.Bool(result.Succeeded()))
		}
	}
	return succeeded, err
}

// search selects jobs. Its zero value selects all.
type search struct {
	metadata           *value.Dict
	functions, targets []string
	from, to           time.Time
}

func (s search) matches(row *history.Row) bool {
	if !s.from.IsZero() && row.Summary.Created.Before(s.from) || !s.to.IsZero() && row.Summary.Created.After(s.to) {
		return false
	}

	fields, _ := value.DecodeCBORDict(row.Description)
	metadata, _ := fields.At("metadata").(*value.Dict)
	shares := s.metadata.Len() == 0
	for key, wanted := range s.metadata.All() {
		found, ok := metadata.Lookup(key)
		shares = shares || ok && value.Equal(found, wanted)
	}
	return shares && matchesAny(s.functions, fields.At("fun")) && matchesAny(s.targets, fields.At("tgt"))
}

func matchesAny(patterns []string, names value.Value) bool {
	texts := value.Texts(names)
	for pattern := range strings.SplitSeq(strings.Join(patterns, ","), ",") {
		if slices.ContainsFunc(texts, func(name string) bool { return glob.Match(strings.TrimSpace(pattern), name) }) {
			return true
		}
	}
	return len(patterns) == 0
}

// latest leaves out the runner that asks.
func (r *Runners) latest(c *function.Call, limit int, match func(*history.Row) bool) ([]history.Row, error) {
	reader, err := r.asker(c)
	if err != nil {
		return nil, err
	}
	return r.Index.Latest(c.Ctx, limit, func(row *history.Row) bool {
		return string(row.Name) != c.Job.ID && shownRow(reader, row) && match(row)
	})
}

// The layouts of a date, and of the time of day that may follow it.
var (
	dateLayouts = []string{
		"2006-01-02", "2006/01/02", "2006, Jan 2", "2006 Jan 2", "Jan 2 2006", "Jan 2, 2006", "January 2, 2006",
		"2 Jan 2006", "20060102",
	}
	clockLayouts = []string{
		"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", "T15:04:05Z07:00", " 15:04:05Z07:00", "150405",
	}
)

// parseTime reads the text of the named argument. Without any, it returns the zero time.
func parseTime(name, text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}

	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			if t, err := time.Parse(date+clock, text); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, function.BadArgument(
		"%s is not a time such as '2026-01-02 15:04' or '2026, Jan 02 15:04:05'", name)
}

type listJobsArgs struct {
	listingArgs
	Metadata  *value.Dict `arg:"search_metadata=None" doc:"only jobs whose metadata shares one of these entries"`
	Functions []string    `arg:"search_function=None" doc:"only jobs whose function fits one of these globs"`
	Targets   []string    `arg:"search_target=None" doc:"only jobs whose target fits one of these globs"`
	StartTime string      `arg:"start_time=None" doc:"only jobs from this time on, such as '2026-01-02 15:04', in UTC"`
	EndTime   string      `arg:"end_time=None" doc:"only jobs up to this time"`
	progressArgs
}

func (r *Runners) listJobs(c *function.Call, a listJobsArgs) (value.Value, error) {
	from, err := parseTime("start_time", a.StartTime)
	if err != nil {
		return nil, err
	}
	to, err := parseTime("end_time", a.EndTime)
	if err != nil {
		return nil, err
	}

	rows, err := r.latest(c, 0, search{a.Metadata, a.Functions, a.Targets, from, to}.matches)
	if err != nil {
		return nil, err
	}

	listed := value.NewDict()
	for _, row := range rows {
		listed.Set(string(row.Name), listing(row.Name, value.Readable(row.Description)))
	}
	return shownWith(a.Outputter, listed), nil
}

type listLatestArgs struct {
	Count         int  `arg:"count" doc:"how many jobs to list"`
	FilterFindJob bool `arg:"filter_find_job=True" doc:"leave out the jobs of saltutil.find_job"`
	listingArgs
	progressArgs
}

func (r *Runners) listLatest(c *function.Call, a listLatestArgs) (value.Value, error) {
	if a.Count < 1 {
		return nil, function.BadArgument("count must be 1 or more")
	}

	rows, err := r.latest(c, a.Count, func(row *history.Row) bool {
		return !a.FilterFindJob || row.Summary.Function != "saltutil.find_job"
	})
	if err != nil {
		return nil, err
	}

	listed := value.NewList()
	for _, row := range rows {
		listed.Append(listing(row.Name, value.Readable(row.Description)).Set("JID", value.Str(row.Name)))
	}
	return shownWith(a.Outputter, listed), nil
}

type lastRunArgs struct {
	listingArgs
	Metadata  *value.Dict `arg:"metadata=None" doc:"only jobs whose metadata shares one of these entries"`
	Functions []string    `arg:"function=None" doc:"only jobs whose function fits one of these globs"`
	Targets   []string    `arg:"target=None" doc:"only jobs whose target fits one of these globs"`
	progressArgs
}

func (r *Runners) lastRun(c *function.Call, a lastRunArgs) (value.Value, error) {
	rows, err := r.latest(c, 1, search{metadata: a.Metadata, functions: a.Functions, targets: a.Targets}.matches)
	if len(rows) == 0 {
		return value.False, err
	}

	job, err := r.withResults(c, rows[0].Name)
	return shownWith(a.Outputter, value.NewDict().Set(string(rows[0].Name), job)), err
}

func (r *Runners) active(c *function.Call, _ progressArgs) (value.Value, error) {
	reader, err := r.asker(c)
	if err != nil {
		return nil, err
	}

	results, err := r.ask(c, targeting.Target{Expr: "*"}, "saltutil.running")
	if err != nil {
		return nil, err
	}

	active, running := value.NewDict(), map[jobs.ID]*value.List{}
	for _, result := range results {
		descriptions, _ := value.Sequence(value.Readable(result.Value))
		for _, description := range descriptions {
			fields, _ := description.(*value.Dict)
			fields = r.shownDescription(c, reader, fields)
			if fields == nil {
				continue
			}

			id := jobs.ID(value.Text(fields.At("jid")))
			if running[id] == nil {
				running[id] = value.NewList()
				returned, err := r.returnedTo(c, id)
				if err != nil {
					return nil, err
				}
				active.Set(string(id), listing(id, fields).Set("Running", running[id]).Set("Returned", returned))
			}
			running[id].Append(value.NewDict().Set(result.Agent, fields.At("pid")))
		}
	}

	return active, nil
}

func (r *Runners) returnedTo(c *function.Call, id jobs.ID) (*value.List, error) {
	returned := value.NewList()
	report, err := r.Ledger.Report(c.Ctx, id, false)
	if isMissing(err) {
		return returned, nil
	}
	if err != nil {
		return nil, err
	}

	for _, result := range report.Results {
		if result.Outcome == jobs.Returned {
			returned.Append(value.Str(result.Agent))
		}
	}
	return returned, nil
}

func (r *Runners) runningHere(c *function.Call) (value.Value, error) {
	reader, err := r.asker(c)
	if err != nil {
		return nil, err
	}

	unfinished, err := r.Work.Unfinished(c.Ctx)
	running := value.NewList()
	for _, id := range slices.Sorted(maps.Keys(unfinished)) {
		if job, err := r.Ledger.Job(c.Ctx, jobs.ID(id)); err == nil && job.Runner && id != c.Job.ID {
			description, _ := value.DecodeCBORDict(job.Describe())
			if shown := r.shownDescription(c, reader, description); shown != nil {
				running.Append(shown)
			}
		}
	}
	return running, err
}
