package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// killTimeout is how long a killed function gets to return, before its worker is killed too.
	killTimeout = 3 * time.Second
	// exitTimeout is how long a worker that is ending is waited for. One that is stuck in the kernel outlives SIGKILL.
	exitTimeout = time.Second
	// finishTimeout is how long a worker gets to answer that its job is over.
	finishTimeout = 10 * time.Second

	forever = time.Duration(math.MaxInt64)
)

var errDidNotStop = errors.New("the function did not stop, so its process was killed")

// Worker is the agent's hold on one job's process. Signal is safe for concurrent use; call the rest one at a time.
type Worker struct {
	launch   Launch
	job      *function.Job
	child    *process.Child
	link     *peer
	stderr   *firstOutput
	commands commandSet
	// oomKills is the system's count when the worker started.
	oomKills int
	ended    bool
}

// Start starts a worker for a job, which gets what it asks for from env. Its requests are served with the values of
// ctx. It must be closed.
func Start(ctx context.Context, launch Launch, env *function.Env, job *function.Job, rules Rules) (*Worker, error) {
	child, err := launch.open()
	if err != nil {
		return nil, fmt.Errorf("start the job's process: %w", err)
	}
	w := &Worker{
		launch: launch, job: job, child: child,
		link: newPeer(child.Stdin), stderr: keepFirst(child.Stderr), oomKills: oomKills(),
	}

	served := &agentSide{env: env, job: job, link: w.link, sameUser: launch.sameUser}
	served.register()
	noteCommand.handle(w.link, w.commands.update)
	go w.link.serve(context.WithoutCancel(ctx), child.Stdout)

	start := served.startMessage(ctx, rules)
	start.AgentPID = os.Getpid()
	if err := askStart.do(ctx, w.link, start); err != nil {
		return nil, w.abort(err)
	}

	job.WorkerPID.Store(int64(child.PID()))
	return w, nil
}

// Ended reports whether the process has died or was killed. It then takes no more calls.
func (w *Worker) Ended() bool { return w.ended }

// Execute is function.Execute in the worker. Ending ctx kills the job.
//
// It returns an error if the function gave no result. The worker has then Ended, with all its commands.
func (w *Worker) Execute(
	ctx context.Context, name string, args []value.Value, kwargs *value.Dict,
) (function.Result, error) {
	// A killed function may still have something to show, so the wait outlasts ctx.
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(killTimeout, func() { giveUp(errDidNotStop) })
		_ = noteKill.tell(w.link, context.Cause(ctx).Error()) // the timer deals with a worker that does not hear it
	})()

	reply, err := askCall.ask(waiting, w.link, newCallMessage(name, args, kwargs))
	if err != nil {
		return function.Result{}, w.abort(err)
	}

	if reply.RanCommand {
		w.job.RanCommand.Store(true)
	}
	if reply.MayRestart {
		w.job.MayRestart.Store(true)
	}

	returned, err := value.DecodeCBOR(reply.Value)
	if err != nil {
		return function.Result{}, w.abort(err)
	}
	return function.Result{
		Value: returned, Retcode: reply.Retcode, Outputter: reply.Outputter, Err: reply.Fault.asError(),
	}, nil
}

// Signal passes a signal on to the job's commands. It does not wait.
func (w *Worker) Signal(signal syscall.Signal) {
	go func() { _ = noteSignal.tell(w.link, int(signal)) }() // a worker that has gone has no commands
}

// Close lets the process go. Call it once the job's deferred action is done, since the worker performs that.
func (w *Worker) Close() {
	if w.ended {
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	if err := askFinish.do(ctx, w.link, nothing{}); err != nil {
		_ = w.abort(err) // the job has its result
		return
	}

	// It stays for as long as it times a background command.
	w.ended = true
	go w.child.Close(forever)

	// sudo must check its rules, and write its log, for each job.
	if w.launch.sameUser {
		theSpare.prepare(w.launch.command)
	}
}

// abort ends the worker and its running commands. It returns cause, or the better reason if the worker had died.
func (w *Worker) abort(cause error) error {
	w.ended = true
	w.job.WorkerPID.Store(0)

	died := errors.Is(cause, errPeerGone)
	if died && w.link.broken == nil {
		await(w.child.Exited()) // or else its status would be that of the kill
	}

	// Its other children are not the job's to end. A worker that the agent may not kill ends when its input does.
	w.child.Stdin.Close()
	w.child.KillAlone()
	await(w.link.gone)
	w.commands.killAll()

	if died {
		cause = w.whyDead()
	}
	go w.child.Close(exitTimeout)
	return cause
}

// await reports whether done is closed within exitTimeout.
func await(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(exitTimeout):
		return false
	}
}
