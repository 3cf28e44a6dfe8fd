package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func watchFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("static s", "print all returns at the end, as one document"),
		switchFlag("summary", "end with counts of the agents"),
		switchFlag("verbose v", "print the job's id, and name the agents in the summary"),
		switchFlag("progress p", "show the progress line, even if not on a terminal"),
		switchFlag("hide-timeout", "print nothing for agents that did not return"),
		switchFlag("retcode-passthrough", "exit with the highest retcode of any agent"),
	}
}

// watcher prints a job's results as they come.
type watcher struct {
	*program
	c    *cli.Context
	conn *connection

	job      *jobs.Job
	live     *liveLines
	progress *progressLine
	// gathered holds the returns that are printed together at the end, or is nil.
	gathered  *value.Dict
	outputter string
	// results holds each agent's latest, without its value.
	results map[string]jobs.Result
	batch   jobs.BatchState
}

func (p *program) watch(c *cli.Context, conn *connection, id jobs.ID, options jobs.WatchOptions) error {
	w := &watcher{program: p, c: c, conn: conn, results: map[string]jobs.Result{}, live: &liveLines{to: p.Err}}
	if conn.forPeople() && conn.file == nil && !c.Bool("static") {
		w.live.to = p.Out
	}

	w.progress = newProgressLine(p.Err, c.Bool("progress"))
	defer w.progress.stop()

	for update, err := range conn.jobs.Watch(c.Context, id, options) {
		w.progress.hide()
		if c.Err() != nil {
			return p.interrupted(id)
		}
		if err == nil {
			err = w.show(update)
		}
		if err != nil {
			return err
		}

		if w.job.Batch == nil {
			w.progress.show(fmt.Sprintf("%d of %d answered", len(w.results), len(w.job.Targets)))
		} else if w.batch.Window > 0 {
			w.progress.show(describeBatch(w.batch))
		}
	}

	w.progress.stop()
	return w.conclude()
}

func (p *program) interrupted(id jobs.ID) error {
	const advice = `
This job's jid is: %s
It goes on without this command.
  To attach again:  brine jobs watch %[1]s
  To stop it:       brine jobs cancel %[1]s
`
	fmt.Fprintf(p.Err, advice, id)
	if p.asSalt {
		return exit{status: exitFailed}
	}
	return exit{status: exitInterrupted}
}

func (w *watcher) show(update jobs.Update) error {
	switch {
	case update.Job != nil:
		w.job = update.Job
		if w.c.Bool("static") || w.wantsDocs() {
			w.gathered = value.NewDict()
		}
		if w.job.Batch != nil {
			w.nameOffline()
		}
	case update.Started != nil:
		w.showStarted(update.Started)
	case update.Restarting != nil:
		w.showRestarting(*update.Restarting)
	case update.Batch != nil:
		return w.showBatch(*update.Batch)
	case update.Output != nil:
		w.live.write(update.Output.Agent, update.Output.Text)
	case update.Progress != nil && w.job.Follow:
		w.live.step(update.Progress)
	case update.Result != nil:
		return w.showResult(*update.Result)
	}

	return nil
}

func (w *watcher) wantsDocs() bool { return w.job.Function() == "sys.doc" && w.conn.chosen == "" }

func (w *watcher) showResult(result jobs.Result) error {
	result.Retcode = w.retcodeOf(result.Retcode)
	for i, retcode := range result.Retcodes {
		result.Retcodes[i] = w.retcodeOf(retcode)
		result.Retcode = cmp.Or(result.Retcode, result.Retcodes[i])
	}

	shown, retcode := value.Readable(result.Value), result.Retcode
	result.Value = nil
	w.results[result.Agent] = result
	// Output that has been streamed whole is not printed a second time.
	streamed := w.live.finish(result.Agent)
	text, isText := shown.(value.Str)
	if isText && w.live.to == w.Out && result.Outcome == jobs.Returned && streamed.wasAllOf(string(text)) {
		w.live.line(result.Agent, fmt.Sprintf("[retcode %d]", retcode))
		return nil
	}
	if result.Outcome != jobs.Returned {
		hidden := w.c.Bool("hide-timeout") || !w.conn.settings.ShowTimeout && !w.c.Bool("verbose")
		if hidden || w.leavesOut(result) {
			return nil
		}
		shown, retcode = value.Str(noReturnText(w.job, result)), exitFailed
	}
	if w.gathered == nil && w.asSalt && w.job.Batch != nil && result.Outcome == jobs.Returned {
		return w.printAsSaltsBatch(result, shown)
	}
	if w.gathered == nil {
		return w.conn.print(value.NewDict().Set(result.Agent, shown), result.Outputter, retcode)
	}
	w.gathered.Set(result.Agent, shown)
	w.outputter = cmp.Or(w.outputter, result.Outputter)
	return nil
}

// noReturnText starts as Salt's does, since scripts look for that.
func noReturnText(job *jobs.Job, result jobs.Result) string {
	const start = "Minion did not return. "
	later := "\nIt may still return. To see: brine jobs show " + string(job.ID)
	switch {
	case result.Reason == jobs.ReasonQueued:
		until := job.Deadline.Local().Format(timeLayout)
		return start + "[Not connected]\nThe job is queued for it until " + until + "."
	case result.Outcome == jobs.Pending && result.Reason == jobs.ReasonOffline:
		return start + "[Not connected]" + later
	case result.Outcome == jobs.Pending:
		return start + "[No response]" + later
	case result.Outcome == jobs.Lost:
		return start + "[No response]\nLost: " + result.Reason + "." + later
	case result.Reason == jobs.ReasonOffline:
		return start + "[Not connected]"
	case result.Reason == jobs.ReasonUnknown:
		return start + "[Not connected]\nNo accepted agent has this id."
	}

	return fmt.Sprintf("%s[Not run]\nThe job is %s: %s.", start, result.Outcome, result.Reason)
}

// conclude prints what comes after the last return, and returns the command's exit status.
func (w *watcher) conclude() error {
	if err := w.printGathered(); err != nil {
		return err
	}
	var offline, silent, failed []string
	status := 0
	for _, agent := range w.job.Targets {
		switch result := w.results[agent]; {
		case result.Succeeded():
			continue
		case result.Outcome == jobs.Returned:
			failed = append(failed, agent)
			if w.c.Bool("retcode-passthrough") {
				status = max(status, asStatus(result.Retcode))
			}
		case result.Outcome == jobs.Lost || result.Reason == jobs.ReasonSilent:
			silent = append(silent, agent)
		default:
			offline = append(offline, agent)
		}
		status = max(status, exitFailed)
	}
	if w.c.Bool("summary") || w.conn.settings.CLISummary {
		w.printSummary(offline, silent, failed)
	}
	if w.asSalt && w.job.Batch != nil {
		status = w.saltBatchStatus()
	}

	late := w.lateFailures()
	for _, failure := range late {
		fmt.Fprintf(w.Err, "%s.\n", output.Sanitize(failure))
	}

	// With these flags salt succeeds in spite of failures.
	saltIgnoresFailures := !w.c.Bool("retcode-passthrough") &&
		(w.c.Bool("static") || w.c.Bool("hide-timeout") && len(failed) == 0)
	switch {
	case w.asSalt && len(late) > 0:
		return exit{status: max(status, exitFailed)}
	case status == 0:
		return nil
	case w.asSalt && saltIgnoresFailures:
		return nil
	case w.asSalt:
		fmt.Fprintln(w.Err, "ERROR: Minions returned with non-zero exit code")
		return exit{status: status}
	}
	return exit{
		status, fmt.Errorf("job %s: of %d agents, %d failed and %d did not return", w.job.ID, len(w.job.Targets),
			len(failed), len(offline)+len(silent)),
	}
}

func (w *watcher) printGathered() error {
	switch {
	case w.gathered == nil:
		return nil
	case w.wantsDocs():
		docs := value.NewDict()
		for _, returned := range w.gathered.All() {
			own, _ := returned.(*value.Dict)
			docs.Update(own)
		}
		return printDocs(w.conn.printer, docs)
	}
	return w.conn.print(w.gathered.Sorted(), w.outputter, 0)
}

// printSummary keeps to Salt's text. Beside output for programs it goes to standard error.
func (w *watcher) printSummary(offline, silent, failed []string) {
	rule := strings.Repeat("-", 43)
	targeted, missing := len(w.job.Targets), len(offline)+len(silent)
	lines := []string{
		"\n", rule, "Summary", rule,
		fmt.Sprintf("# of minions targeted: %d", targeted),
		fmt.Sprintf("# of minions returned: %d", targeted-missing),
		fmt.Sprintf("# of minions that did not return: %d", missing),
		fmt.Sprintf("# of minions with errors: %d", len(failed)),
	}

	list := func(heading string, agents []string) {
		if w.c.Bool("verbose") && len(agents) > 0 {
			lines = append(lines, heading+": "+strings.Join(agents, " "))
		}
	}
	list("Minions not connected", offline)
	list("Minions not responding", silent)
	list("Minions with failures", failed)
	lines = append(lines, rule)

	to := w.Out
	if w.c.IsSet("out") {
		to = w.Err
	}
	fmt.Fprintln(to, output.Sanitize(strings.Join(lines, "\n")))
}
