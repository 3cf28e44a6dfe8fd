package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/brinemesh/brine/cmd/brine/internal/output"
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
func (p *program) batchFor(c *cli.Context, m *mesh, request jobs.Request) (*jobs.Batch, error) {
	batch := &jobs.Batch{Failhard: c.Bool("failhard") || m.settings.Failhard, Canary: c.Int("canary"), SkipLost: c.Bool("skip-lost")}
	var safeSize jobs.Amount
	var errs [5]error
	batch.Size, errs[0] = amount(c, "batch", m.settings.Batch)
	batch.MaxFailures, errs[1] = amount(c, "max-failures", "")
	batch.Wait, errs[2] = duration(c, "batch-wait", m.settings.BatchWait)
	safeSize, errs[3] = amount(c, "batch-safe-size", m.settings.BatchSafeSize)
	batch.RestartTimeout, errs[4] = duration(c, "restart-timeout", 0)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	safeLimit := m.settings.BatchSafeLimit
	if c.IsSet("batch-safe-limit") {
		safeLimit = c.Int("batch-safe-limit")
	}
	guarded := safeLimit > 1 // as in Salt
	if batch.Size == "" && guarded && (request.Subset == 0 || request.Subset >= safeLimit) {
		matched, err := m.jobs.Resolve(c.Context, request.Target)
		if err != nil {
			return nil, err
		}
		if len(matched) >= safeLimit {
			batch.Size = cmp.Or(safeSize, "1")
			fmt.Fprintln(p.batchNotes(c, m), "\nNOTICE: Too many minions targeted, switching to batch execution.")
		}
	}
	if c.IsSet("canary") {
		batch.Size = cmp.Or(batch.Size, "100%")
	}
	if batch.Size == "" {
		if !guarded && (batch.MaxFailures != "" || batch.SkipLost || batch.RestartTimeout != 0) {
			return nil, usageError("--restart-timeout, --max-failures and --skip-lost need --batch")
		}
		return nil, nil
	}
	if request.Batch = batch; request.Check() != nil {
		return nil, exit{exitUsage, request.Check()}
	}
	return batch, nil
}

// batchNotes is where the lines between a batch's returns go. Salt prints them even amid JSON.
func (p *program) batchNotes(c *cli.Context, m *mesh) io.Writer {
	if !c.Bool("static") && (p.asSalt || m.forPeople()) {
		return p.Out
	}
	return p.Err
}

func describeBatch(state jobs.BatchState) string {
	text := fmt.Sprintf("%d done, %d running, %d failed, %d waiting", state.Done, state.Running, state.Failed, state.Waiting)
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
		fmt.Fprintf(w.batchNotes(w.c, w.m), format, output.Sanitize(agent))
	}
}

func (w *watcher) showStarted(agents []string) {
	if !w.c.Bool("static") {
		fmt.Fprintf(w.batchNotes(w.c, w.m), "\nExecuting run on %s\n\n", output.Sanitize(value.Repr(value.StrList(agents))))
	}
}

func (w *watcher) showRestarting(result jobs.Result) {
	note := fmt.Sprintf("%s has returned, and keeps its slot until it is back: %s.", result.Agent, result.Restart.What)
	fmt.Fprintln(w.Err, output.Sanitize(note))
}

// showBatch fails once the batch has stalled, since nothing more happens until someone steps in.
func (w *watcher) showBatch(state jobs.BatchState) error {
	old := w.batch
	switch w.batch = state; {
	case state.Stalled:
		if err := w.printGathered(); err != nil {
			return err
		}
		return exit{exitFailed, fmt.Errorf("job %s is paused: %s (%s).\n  To see which:        brine jobs show %[1]s\n  To go on regardless: brine jobs resume %[1]s\n  To end it:           brine jobs cancel %[1]s",
			w.job.ID, state.Paused, describeBatch(state))}
	case state.Stopped != old.Stopped:
		fmt.Fprintf(w.Err, "The batch starts no more agents: %s.\n", output.Sanitize(state.Stopped))
	case state.Paused != old.Paused && state.Paused != "":
		fmt.Fprintf(w.Err, "The batch is paused: %s. To go on: brine jobs resume %s\n", output.Sanitize(state.Paused), w.job.ID)
	case state.Paused != old.Paused && state.Waiting > 0:
		fmt.Fprintln(w.Err, "The batch goes on.")
	}
	return nil
}

// leavesOut reports whether a result is that of an agent whose turn never came, and which a note has covered.
func (w *watcher) leavesOut(result jobs.Result) bool {
	if w.job.Batch == nil {
		return false
	}
	_, named := slices.BinarySearch(w.job.Offline, result.Agent)
	if result.Outcome == jobs.Cancelled {
		return w.asSalt || w.gathered == nil
	}
	return w.asSalt && result.Outcome == jobs.Undelivered && (named && result.Reason == jobs.ReasonOffline || result.Reason == jobs.ReasonUnknown)
}

// wasPassedOver reports whether a job did not reach an agent for a reason other than that it was not there.
func wasPassedOver(result jobs.Result) bool {
	return result.Outcome == jobs.Undelivered && result.Reason != jobs.ReasonOffline && result.Reason != jobs.ReasonUnknown
}

// troubles returns the failures that Salt does not know of. No flag keeps them out of the status.
func (w *watcher) troubles() (lines []string) {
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
	return w.m.print(data.Set(result.Agent, returned), result.Outputter, result.Retcode)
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
