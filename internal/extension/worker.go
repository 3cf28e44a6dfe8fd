package extension

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// maxLine leaves room for the largest return, as escaped text or base64.
	maxLine = 128 << 20
	// maxQuote bounds what an error repeats of a process's output.
	maxQuote = 400
	// exitPatience is how long a process gets to end by itself.
	exitPatience = 2 * time.Second
)

// worker is one running extension, or Python host.
type worker struct {
	// program is the executable's path, or empty for Python.
	program string
	child   *process.Child
	// lines is closed when the output ends, and overflowed is then valid.
	lines      chan []byte
	overflowed bool
	closed     chan struct{}
	quiet      chan struct{}

	// The pool guards these.
	generation int
	lastJob    *function.Job
	expiry     *time.Timer

	mu        sync.Mutex
	complaint []byte
}

func startWorker(program string, command process.Command, log zerolog.Logger) (*worker, error) {
	// The caller may be on a thread that has one state's umask, which must not pass to a process that serves others.
	var child *process.Child
	var starting errgroup.Group
	starting.Go(func() (err error) {
		child, err = process.Open(command)
		return err
	})
	if err := starting.Wait(); err != nil {
		return nil, err
	}

	w := &worker{program: program, child: child, lines: make(chan []byte), closed: make(chan struct{}), quiet: make(chan struct{})}
	go w.readOutput()
	go w.readErrors(log)
	return w, nil
}

func (w *worker) readOutput() {
	defer close(w.lines)
	scanner := bufio.NewScanner(w.child.Stdout)
	scanner.Buffer(nil, maxLine)
	for scanner.Scan() {
		if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
			select {
			case w.lines <- bytes.Clone(line):
			case <-w.closed:
				return
			}
		}
	}
	w.overflowed = errors.Is(scanner.Err(), bufio.ErrTooLong)
}

// readErrors logs standard error, and keeps its end to explain a crash.
func (w *worker) readErrors(log zerolog.Logger) {
	defer close(w.quiet)
	defer w.child.Stderr.Close()
	for buffer := make([]byte, 4096); ; {
		n, err := w.child.Stderr.Read(buffer)
		if err != nil {
			return
		}
		log.Debug().Msgf("an extension wrote: %s", bytes.TrimSpace(buffer[:n]))
		w.mu.Lock()
		w.complaint = append(w.complaint, buffer[:n]...)
		w.complaint = w.complaint[max(0, len(w.complaint)-maxQuote):]
		w.mu.Unlock()
	}
}

// forgetErrors keeps one call's output out of another's error.
func (w *worker) forgetErrors() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.complaint = nil
}

func (w *worker) send(ctx context.Context, line []byte) error {
	defer context.AfterFunc(ctx, func() { w.child.Stdin.Close() })()
	if _, err := w.child.Stdin.Write(line); err != nil {
		return w.whyGone(ctx)
	}
	return nil
}

func (w *worker) receive(ctx context.Context) (*value.Dict, error) {
	var line []byte
	select {
	case line = <-w.lines:
	case <-w.child.Exited():
		// A process that it left behind may keep the pipe open.
		select {
		case line = <-w.lines:
		case <-time.After(exitPatience):
			return nil, w.whyGone(ctx)
		}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if line == nil && w.overflowed {
		return nil, fmt.Errorf("it printed a line of over %d MiB", maxLine>>20)
	} else if line == nil {
		return nil, w.whyGone(ctx)
	}
	message, err := decodeLine(line)
	if err != nil {
		return nil, fmt.Errorf("it printed %.80q, which is no message (%w)", line, err)
	}
	return message, nil
}

func (w *worker) whyGone(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, exitPatience)
	defer cancel()
	what := "it closed its pipes without an answer"
	select {
	case <-w.child.Exited():
		what = "it ended without an answer (" + w.child.Status() + ")"
	case <-waiting.Done():
	}
	select {
	case <-w.quiet:
	case <-waiting.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if said := strings.TrimSpace(strings.ToValidUTF8(string(w.complaint), "")); said != "" {
		what += ": " + said
	}
	return errors.New(what)
}

// sound reports whether an idle worker is running, and has printed nothing out of turn.
func (w *worker) sound() bool {
	select {
	case <-w.lines:
	case <-w.child.Exited():
	default:
		return true
	}
	return false
}

// retire lets the process end. Call it once.
func (w *worker) retire() {
	close(w.closed)
	w.child.Close(exitPatience)
}

// kill ends the process and all that it started, in place of retire.
func (w *worker) kill() {
	w.child.Kill()
	w.retire()
}
