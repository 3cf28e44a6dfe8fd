package dispatch

// A slot ends when the machine is back. The report holds the return of an agent that restarts, and the owner ends that
// with an entry of KindBack. A successor gives each agent its time anew.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/controller/internal/fleet"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// machineFactor is how many times lost_after a whole machine has to come back.
	machineFactor = 10
	// observeFor is how long after its return an agent is watched for a restart that it cannot announce.
	observeFor = 3 * time.Second
	// observeBrieflyFor is for an agent of the first release that ran a plain command.
	// It is long enough to see one leave that was told to stop meanwhile.
	observeBrieflyFor = 400 * time.Millisecond
	// windowsDelay is that of system.reboot on Windows, unless it is told otherwise.
	windowsDelay = 5 * time.Minute
)

// restartWait is the wait for one agent whose return is held.
type restartWait struct {
	// restart is nil while none is known to be due.
	restart *jobs.Restart
	// watchFor is how long one may follow all the same.
	watchFor time.Duration
	// since is when the return was first seen, or when the agent left.
	since time.Time
	left  bool
	// ended says that the entry which ends the wait has been stored.
	ended bool
}

// needsCheck reports whether the owner must look at an agent's return before the slot is free.
func (b *batch) needsCheck(presence fleet.Presence) bool {
	return b.job.Batch.FalseFails || b.mayRestartUnannounced(presence)
}

func (b *batch) mayRestartUnannounced(presence fleet.Presence) bool {
	// The controller does not know an agent's functions. These are the ones that people sweep a fleet with.
	onlyReads := len(b.job.Calls) == 1 && (b.job.Function() == "test.ping" || b.job.Function() == "test.version")
	return !presence.Holder.Reports && !onlyReads
}

// timeToWatch is how long after its return an agent must stay up, if it has announced no restart.
func (b *batch) timeToWatch(held jobs.HeldReturn, presence fleet.Presence) time.Duration {
	switch {
	case held.MayRestart:
		return observeFor
	case !b.mayRestartUnannounced(presence):
		return 0
	case b.report.Batch().Done >= b.job.Batch.Canary && b.isPlainCommand():
		return observeBrieflyFor
	}
	return observeFor
}

// isPlainCommand reports whether the job is one command that a newer agent would not flag as a possible restart.
func (b *batch) isPlainCommand() bool {
	plain := []string{"cmd.run", "cmd.shell", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.retcode"}
	if len(b.job.Calls) != 1 || !slices.Contains(plain, b.job.Function()) {
		return false
	}

	args, kwargs, err := function.DecodeArguments(b.job.Calls[0].Args, b.job.Calls[0].Kwargs)
	mayRestart := func(word value.Value) bool { return function.MayRestartAgent(value.Text(word)) }
	return err == nil && !kwargs.Has("bg") && !slices.ContainsFunc(append(args, kwargs.At("cmd")), mayRestart)
}

// awaitRestart returns the entry that ends a held return, once it is due.
func (b *batch) awaitRestart(i int, held jobs.HeldReturn) []jobs.Entry {
	agent := b.job.Targets[i]
	presence := b.Fleet.Presence(agent)

	wait := b.restartWaits[i]
	if wait == nil {
		wait = &restartWait{restart: held.Restart, since: time.Now(), watchFor: b.timeToWatch(held, presence)}
		if wait.restart == nil && held.Succeeded() && !presence.Holder.Reports {
			wait.restart = b.rebootInCalls(agent)
		}
		b.restartWaits[i] = wait
	}
	if wait.ended {
		return nil
	}

	end := jobs.Entry{Kind: jobs.KindBack, JID: b.id, Agent: agent}
	if b.job.Batch.FalseFails && b.returnedFalse[agent] {
		end.Reason = "returned False"
	}

	b.observe(i, wait, held, presence)
	switch {
	case wait.restart == nil && !b.staysUp(i, wait, presence):
		return nil
	case wait.restart == nil, b.isBack(i, wait, held, presence):
	case b.report.CancelledBy != "":
		end.Reason = "had not come back from its restart when the job was cancelled"
	case time.Since(wait.since) > b.restartTimeout(wait):
		verb := "come back"
		if presence.Up && presence.Holder.Instance == held.Instance {
			verb = "restart"
		}
		given := b.restartTimeout(wait).Round(time.Second)
		end.Outcome, end.Reason = jobs.Lost, fmt.Sprintf("did not %s within %v (%s)", verb, given, wait.restart.What)
	default:
		return nil
	}

	wait.ended = true
	return []jobs.Entry{end}
}

// observe notices when an agent leaves, which is the only sign of a restart that it has not announced.
func (b *batch) observe(i int, wait *restartWait, held jobs.HeldReturn, presence fleet.Presence) {
	if presence.Up && presence.Heard.IsZero() {
		b.send(b.job.Targets[i], &b.targets[i], bus.Report, presence)
	}

	replaced := presence.Holder.Instance != "" && presence.Holder.Instance != held.Instance
	if wait.restart == nil && (replaced || wait.watchFor > 0 && !presence.TakesJobs()) && !b.stopsMachine() {
		wait.restart = &jobs.Restart{What: "it left right after the job", Machine: true}
	}

	// It has its time once to finish its other jobs, and once more to start.
	if !presence.Up && !wait.left {
		wait.left = true
		if wait.restart != nil && wait.restart.Delay == 0 {
			wait.since = time.Now()
		}
	}
}

// staysUp reports whether an agent that has announced no restart has been up for long enough to believe that.
func (b *batch) staysUp(i int, wait *restartWait, presence fleet.Presence) bool {
	if wait.watchFor == 0 || b.stopsMachine() || b.report.CancelledBy != "" {
		return true
	}

	watchedUntil := wait.since.Add(wait.watchFor)
	if presence.Heard.After(watchedUntil) {
		return true
	}
	if time.Now().After(watchedUntil) {
		b.send(b.job.Targets[i], &b.targets[i], bus.Report, presence)
	}
	return false
}

func (b *batch) isBack(i int, wait *restartWait, held jobs.HeldReturn, presence fleet.Presence) bool {
	holder := presence.Holder
	unannounced := held.Restart == nil && b.rebootInCalls(b.job.Targets[i]) == nil

	switch {
	case !presence.TakesJobs() || presence.Heard.IsZero() || b.keyChanged(i):
		return false
	case holder.Copy && !b.isBound(i, presence):
		return false // a clone has only taken its place
	case wait.restart.Boot != "" && holder.Boot == wait.restart.Boot:
		return false
	case holder.Instance == "":
		return wait.left // its site does not name instances
	case holder.Instance == held.Instance && unannounced && wait.left:
		return true // only its link had dropped
	}
	return holder.Instance != held.Instance
}

func (b *batch) restartTimeout(wait *restartWait) time.Duration {
	usual := b.LostAfter
	if wait.restart.Machine {
		usual *= machineFactor
	}
	return wait.restart.Delay + cmp.Or(b.job.Batch.RestartTimeout, usual)
}

// stopsMachine reports whether the job's calls plainly take its agents down for good.
func (b *batch) stopsMachine() bool {
	for _, call := range b.job.Calls {
		switch call.Function {
		case "system.halt", "system.poweroff", "system.shutdown", "service.stop":
			return true
		}
	}
	return false
}

// rebootInCalls returns the reboot that the job's calls ask of an agent, or nil. Its delay errs on the long side.
func (b *batch) rebootInCalls(agent string) *jobs.Restart {
	for _, call := range b.job.Calls {
		if call.Function != "system.reboot" {
			continue
		}
		args, kwargs, err := function.DecodeArguments(call.Args, call.Kwargs)
		if err != nil {
			continue // nor can the agent read them
		}

		reboot := &jobs.Restart{What: "restart the machine", Machine: true}
		if (*value.Dict)(b.Fleet.Record(agent).Grains).At("kernel") == value.Str("Windows") {
			reboot.Delay = windowsDelay
		}
		for _, when := range append(args, kwargs.At("at_time"), kwargs.At("timeout")) {
			if minutes, err := strconv.Atoi(value.Text(when)); err == nil {
				reboot.Delay = time.Duration(minutes) * time.Minute
			} else if strings.Contains(value.Text(when), ":") {
				reboot.Delay = 24 * time.Hour
			}
		}
		return reboot.Bounded()
	}

	return nil
}
