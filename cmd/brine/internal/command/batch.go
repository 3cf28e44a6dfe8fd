package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func batchFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("batch b batch-size", "run on `N` agents at a time, or on N%"),
		textFlag("batch-wait", "keep a slot of the batch empty for `SECONDS` after its agent has finished"),
		numberFlag("batch-safe-limit", "run as a batch if the target matches `N` agents or more"),
		textFlag("batch-safe-size", "make that batch `N` agents wide, or N%"),
		switchFlag("failhard", "stop the batch at the first failure"),
		textFlag("max-failures", "stop the batch once more than `N` agents have failed, or N%"),
		numberFlag("canary", "start no other agent until the first `N` have succeeded"),
		switchFlag("skip-lost", "free the slot of an agent that is lost, or does not come back from a restart"),
		textFlag("restart-timeout", "stop the batch if an agent that the job restarts is not back within `TIME`"),
	}
}

// amount reads a count or a percentage from a flag, or else from its setting.
func amount(c *cli.Context, flag, setting string) (jobs.Amount, error) {
	if !c.IsSet(flag) && setting == "" {
		return "", nil
	}

	source, text := "the setting for --"+flag, setting
	if c.IsSet(flag) {
		source, text = "--"+flag, c.String(flag)
	}

	parsed, err := jobs.ParseAmount(text)
	if err != nil {
		return "", usageError("%s: %v", source, err)
	}
	return parsed, nil
}

// batchFor returns the batch that the flags and settings make of a request, or nil.
func (p *program) batchFor(c *cli.Context, conn *connection, request jobs.Request) (*jobs.Batch, error) {
	batch, err := parseBatch(c, conn.settings)
	if err != nil {
		return nil, err
	}
	safeSize, err := amount(c, "batch-safe-size", conn.settings.BatchSafeSize)
	if err != nil {
		return nil, err
	}

	// The safe limit turns a job for many agents into a batch. As in Salt, a limit below 2 is none.
	safeLimit := conn.settings.BatchSafeLimit
	if c.IsSet("batch-safe-limit") {
		safeLimit = c.Int("batch-safe-limit")
	}
	hasLimit := safeLimit > 1
	mayReachLimit := hasLimit && (request.Subset == 0 || request.Subset >= safeLimit)
	if batch.Size == "" && mayReachLimit {
		matched, err := conn.jobs.Resolve(c.Context, request.Target)
		if err != nil {
			return nil, err
		}
		if len(matched) >= safeLimit {
			batch.Size = cmp.Or(safeSize, "1")
			fmt.Fprintln(p.batchNotes(c, conn), "\nNOTICE: Too many minions targeted, switching to batch execution.")
		}
	}

	if c.IsSet("canary") {
		batch.Size = cmp.Or(batch.Size, "100%")
	}
	if batch.Size == "" {
		if !hasLimit && (batch.MaxFailures != "" || batch.SkipLost || batch.RestartTimeout != 0) {
			return nil, usageError("--restart-timeout, --max-failures and --skip-lost need --batch")
		}
		return nil, nil
	}

	request.Batch = batch
	if err := request.Check(); err != nil {
		return nil, exit{exitUsage, err}
	}
	return batch, nil
}

// parseBatch reads a batch's options. Its Size is empty if neither a flag nor a setting gives one.
func parseBatch(c *cli.Context, settings *config.Controller) (*jobs.Batch, error) {
	batch := &jobs.Batch{
		Failhard: c.Bool("failhard") || settings.Failhard,
		Canary:   c.Int("canary"),
		SkipLost: c.Bool("skip-lost"),
	}

	var errs [4]error
	batch.Size, errs[0] = amount(c, "batch", settings.Batch)
	batch.MaxFailures, errs[1] = amount(c, "max-failures", "")
	batch.Wait, errs[2] = duration(c, "batch-wait", settings.BatchWait)
	batch.RestartTimeout, errs[3] = duration(c, "restart-timeout", 0)
	return batch, cmp.Or(errs[:]...)
}

// batchNotes is where the lines between a batch's returns go. Salt prints them even amid JSON.
func (p *program) batchNotes(c *cli.Context, conn *connection) io.Writer {
	if !c.Bool("static") && (p.asSalt || conn.forPeople()) {
		return p.Out
	}
	return p.Err
}

func describeBatch(state jobs.BatchState) string {
	text := fmt.Sprintf("%d done, %d running, %d failed, %d waiting", state.Done, state.Running,
		state.Failed, state.Waiting)
	if state.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", state.Skipped)
	}
	return text
}

func (w *watcher) nameOffline() {
	format := "%s is not connected. It joins the batch if it comes up in time.\n"
	agents := w.job.Offline
	if w.asSalt {
		format, agents = "Minion %s did not respond. No job will be sent.\n", slices.Concat(agents, w.job.Unknown)
	}
	for _, agent := range agents {
		fmt.Fprintf(w.batchNotes(w.c, w.conn), format, output.Sanitize(agent))
	}
}

func (w *watcher) showStarted(agents []string) {
	if !w.c.Bool("static") {
		list := output.Sanitize(value.Repr(value.StrList(agents)))
		fmt.Fprintf(w.batchNotes(w.c, w.conn), "\nExecuting run on %s\n\n", list)
	}
}

func (w *watcher) showRestarting(result jobs.Result) {
	note := fmt.Sprintf("%s has returned, and keeps its slot until it is back: %s.", result.Agent, result.Restart.What)
	fmt.Fprintln(w.Err, output.Sanitize(note))
}

// showBatch fails once the batch has stalled, since nothing more happens until someone steps in.
func (w *watcher) showBatch(state jobs.BatchState) error {
	old := w.batch
	w.batch = state

	switch {
	case state.Stalled:
		if err := w.printGathered(); err != nil {
			return err
		}
		const advice = "  To see which:        brine jobs show %[1]s\n" +
			"  To go on regardless: brine jobs resume %[1]s\n" +
			"  To end it:           brine jobs cancel %[1]s"
		return fmt.Errorf("job %s is paused: %s (%s).\n"+advice, w.job.ID, state.Paused, describeBatch(state))
	case state.Stopped != old.Stopped:
		fmt.Fprintf(w.Err, "The batch starts no more agents: %s.\n", output.Sanitize(state.Stopped))
	case state.Paused != old.Paused && state.Paused != "":
		fmt.Fprintf(w.Err, "The batch is paused: %s. To go on: brine jobs resume %s\n",
			output.Sanitize(state.Paused), w.job.ID)
	case state.Paused != old.Paused && state.Waiting > 0:
		fmt.Fprintln(w.Err, "The batch goes on.")
	}

	return nil
}

// leavesOut reports whether a batch prints nothing for an agent whose turn never came, because a note has said so.
func (w *watcher) leavesOut(result jobs.Result) bool {
	switch {
	case w.job.Batch == nil:
		return false
	case result.Outcome == jobs.Cancelled:
		return w.asSalt || w.gathered == nil
	case !w.asSalt || result.Outcome != jobs.Undelivered:
		return false
	}

	// These are the agents that nameOffline has named.
	_, offlineAtStart := slices.BinarySearch(w.job.Offline, result.Agent)
	return offlineAtStart && result.Reason == jobs.ReasonOffline || result.Reason == jobs.ReasonUnknown
}

// wasPassedOver reports whether a job did not reach an agent for a reason other than that it was not there.
func wasPassedOver(result jobs.Result) bool {
	return result.Outcome == jobs.Undelivered && result.Reason != jobs.ReasonOffline &&
		result.Reason != jobs.ReasonUnknown
}

// lateFailures returns what went wrong after an agent had returned, such as a restart that it did not come back from.
// Salt has no such failures, and no flag keeps them out of the exit status.
func (w *watcher) lateFailures() (lines []string) {
	for _, agent := range w.job.Targets {
		if result := w.results[agent]; result.Outcome == jobs.Returned && result.Reason != "" {
			lines = append(lines, agent+" "+result.Reason)
		}
	}
	return lines
}

// printAsSaltsBatch adds the keys that Salt prints beside each return of a batch, since scripts read them.
func (w *watcher) printAsSaltsBatch(result jobs.Result, returned value.Value) error {
	data := value.NewDict().Set("retcode", value.Int(result.Retcode)).Set("jid", value.Str(w.job.ID))
	return w.conn.print(data.Set(result.Agent, returned), result.Outputter, result.Retcode)
}

// saltBatchStatus is the highest retcode, to which an offline agent adds nothing.
func (w *watcher) saltBatchStatus() (status int) {
	if w.c.Bool("static") && !w.c.Bool("retcode-passthrough") {
		return 0
	}

	for _, result := range w.results {
		if result.Outcome == jobs.Lost || result.Outcome == jobs.Cancelled || wasPassedOver(result) {
			status = max(status, exitFailed)
		}
		for _, retcode := range append(result.Retcodes, result.Retcode) {
			if retcode != 0 {
				status = max(status, asStatus(retcode))
			}
		}
	}
	return status
}
