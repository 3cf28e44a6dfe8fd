package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/secret"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// SignalGrace is how long a job's processes get to act on a signal that ends the job.
	SignalGrace = 2 * time.Second
	// ActionTimeout bounds a deferred action, which only sets something going.
	ActionTimeout = time.Minute
)

var errAgentGone = errors.New("the agent has gone")

// workerSide runs one job for the agent at the other end of the link.
type workerSide struct {
	link    *peer
	tracker *process.Tracker
	// ctx is the job's, and kill ends it.
	ctx  context.Context
	kill context.CancelCauseFunc
	// calling holds a token while a function runs.
	calling chan struct{}

	mu sync.Mutex
	// job is nil until the agent has sent it.
	job     *startedJob
	actions []func(context.Context) error
	// graceEnds is when the commands that were told to end have had their time.
	graceEnds time.Time
	finished  bool
}

// serveJob returns once the input has ended, and nothing of the job is left that needs this process.
func serveJob(in io.Reader, out io.Writer) error {
	w := &workerSide{link: newPeer(out), tracker: process.NewTracker(), calling: make(chan struct{}, 1)}
	w.tracker.Observe = func(command process.Handle, running bool) {
		_ = noteCommand.tell(w.link, commandMessage{Command: command, Running: running}) // see cleanUp
	}
	w.ctx, w.kill = context.WithCancelCause(process.WithTracker(context.Background(), w.tracker))

	askStart.handle(w.link, w.start)
	askCall.handle(w.link, w.call)
	askPerform.handle(w.link, w.perform)
	askFinish.handle(w.link, w.finish)
	noteSignal.handle(w.link, w.signal)
	noteKill.handle(w.link, func(reason string) { w.kill(errors.New(reason)) })

	// A spare has the time for this before its job comes.
	builtin.Functions()

	w.link.serve(context.Background(), in)
	w.cleanUp()
	return w.link.broken
}

func (w *workerSide) start(ctx context.Context, m startMessage) (nothing, error) {
	// The agent knows the secrets that came with this message.
	_, mark := secret.Since(0)
	w.link.shareSecrets(mark)
	process.WorkFor(m.AgentPID)

	job, err := w.prepare(ctx, m)
	if err != nil {
		return nothing{}, err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.job = job
	return nothing{}, nil
}

func (w *workerSide) call(_ context.Context, m callMessage) (resultMessage, error) {
	w.mu.Lock()
	job := w.job
	w.mu.Unlock()
	if job == nil {
		return resultMessage{}, errors.New("no job has been started")
	}

	w.calling <- struct{}{}
	defer func() { <-w.calling }()
	result := function.Execute(job.ctx, job.env, job.view, m.Function, m.arguments(), m.Kwargs.V)

	reply := resultMessage{
		Retcode: result.Retcode, Outputter: result.Outputter, Fault: faultOf(result.Err),
		RanCommand: job.view.RanCommand.Load(), MayRestart: job.view.MayRestart.Load(),
	}
	encoded, err := EncodeReturn(result.Value)
	if err != nil {
		encoded, reply.Retcode, reply.Outputter = jobs.Text(UnsendableText(err)), function.RetcodeFailed, ""
	}
	reply.Value = encoded
	return reply, nil
}

// EncodeReturn returns what a job has returned as CBOR, or why that cannot be sent.
func EncodeReturn(returned value.Value) ([]byte, error) {
	encoded, err := data{returned}.MarshalBinary()
	if err != nil {
		return nil, err
	}
	if len(encoded) > jobs.MaxReturn {
		return nil, fmt.Errorf("it takes %d bytes, over the limit of %d MiB", len(encoded), jobs.MaxReturn>>20)
	}
	return encoded, nil
}

// UnsendableText returns what stands in for a return that EncodeReturn has refused.
func UnsendableText(reason error) string {
	return "The job ran, but its return cannot be sent: " + reason.Error()
}

func (w *workerSide) signal(number int) {
	signal := syscall.Signal(number)
	if process.Terminates(signal) && signal != syscall.SIGKILL {
		w.mu.Lock()
		w.graceEnds = time.Now().Add(SignalGrace)
		w.mu.Unlock()
	}
	w.tracker.Signal(signal)
}

// postpone tells the agent of an action, and keeps its code for when the agent asks.
func (w *workerSide) postpone(action function.DeferredAction, shutdown bool) {
	m := actionMessage{What: action.What, Restarts: action.Restarts, Delay: action.Delay, Shutdown: shutdown}
	if action.Do != nil {
		w.mu.Lock()
		w.actions = append(w.actions, action.Do)
		m.Number = len(w.actions)
		w.mu.Unlock()
	}
	_ = noteAction.tell(w.link, m) // without an agent there is no return to wait for, and nothing is done
}

func (w *workerSide) perform(_ context.Context, number int) (nothing, error) {
	w.mu.Lock()
	actions := w.actions
	w.mu.Unlock()
	if number < 1 || number > len(actions) {
		return nothing{}, fmt.Errorf("the job has deferred no action %d", number)
	}

	// The action is meant to end the agent, which must not cut it short.
	ctx, cancel := context.WithTimeout(context.Background(), ActionTimeout)
	defer cancel()
	return nothing{}, actions[number-1](ctx)
}

func (w *workerSide) finish(context.Context, nothing) (nothing, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = true
	return nothing{}, nil
}

// cleanUp ends what the job still runs, and spares what its finished commands have started.
func (w *workerSide) cleanUp() {
	w.mu.Lock()
	job, finished, graceEnds := w.job, w.finished, w.graceEnds
	w.mu.Unlock()

	if finished {
		time.Sleep(time.Until(graceEnds))
	}

	// A function that heeds this removes its temporary files.
	killedBefore := w.ctx.Err() != nil
	w.kill(errAgentGone)
	returned := w.awaitReturn(killedBefore)
	w.tracker.KillRunning()
	w.tracker.KillDoomed()

	// One that does not is ended by the exit.
	if !returned || job == nil {
		return
	}
	job.close()
	process.AwaitBackground()
}

// awaitReturn reports whether no function is running, or the one that was has returned in time.
func (w *workerSide) awaitReturn(hadItsTime bool) bool {
	if hadItsTime {
		return len(w.calling) == 0
	}

	select {
	case w.calling <- struct{}{}:
		return true
	case <-time.After(exitTimeout):
		return false
	}
}
