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
	// exitTimeout is how long a process gets to end by itself.
	exitTimeout = 2 * time.Second
)

// subprocess is one running extension, or Python host.
type subprocess struct {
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

	mu         sync.Mutex
	stderrTail []byte
}

func startSubprocess(program string, command process.Command, log zerolog.Logger) (*subprocess, error) {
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

	sub := &subprocess{
		program: program, child: child,
		lines: make(chan []byte), closed: make(chan struct{}), quiet: make(chan struct{}),
	}
	go sub.readOutput()
	go sub.readErrors(log)
	return sub, nil
}

func (sub *subprocess) readOutput() {
	defer close(sub.lines)

	scanner := bufio.NewScanner(sub.child.Stdout)
	scanner.Buffer(nil, maxLine)
	for scanner.Scan() {
		if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
			select {
			case sub.lines <- bytes.Clone(line):
			case <-sub.closed:
				return
			}
		}
	}
	sub.overflowed = errors.Is(scanner.Err(), bufio.ErrTooLong)
}

// readErrors logs standard error, and keeps its end to explain a crash.
func (sub *subprocess) readErrors(log zerolog.Logger) {
	defer close(sub.quiet)
	defer sub.child.Stderr.Close()

	for buffer := make([]byte, 4096); ; {
		n, err := sub.child.Stderr.Read(buffer)
		if err != nil {
			return
		}
		log.Debug().Bytes("text", bytes.TrimSpace(buffer[:n])).Msg("an extension wrote to standard error")

		sub.mu.Lock()
		sub.stderrTail = append(sub.stderrTail, buffer[:n]...)
		sub.stderrTail = sub.stderrTail[max(0, len(sub.stderrTail)-maxQuote):]
		sub.mu.Unlock()
	}
}

// forgetErrors keeps one call's output out of another's error.
func (sub *subprocess) forgetErrors() {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.stderrTail = nil
}

func (sub *subprocess) send(ctx context.Context, line []byte) error {
	defer context.AfterFunc(ctx, func() { sub.child.Stdin.Close() })()
	if _, err := sub.child.Stdin.Write(line); err != nil {
		return sub.whyGone(ctx)
	}
	return nil
}

func (sub *subprocess) receive(ctx context.Context) (*value.Dict, error) {
	var line []byte
	select {
	case line = <-sub.lines:
	case <-sub.child.Exited():
		// A process that it left behind may keep the pipe open.
		select {
		case line = <-sub.lines:
		case <-time.After(exitTimeout):
			return nil, sub.whyGone(ctx)
		}
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	if line == nil && sub.overflowed {
		return nil, fmt.Errorf("it printed a line of over %d MiB", maxLine>>20)
	}
	if line == nil {
		return nil, sub.whyGone(ctx)
	}

	message, err := decodeLine(line)
	if err != nil {
		return nil, fmt.Errorf("it printed %.80q, which is no message (%w)", line, err)
	}
	return message, nil
}

func (sub *subprocess) whyGone(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, exitTimeout)
	defer cancel()

	what := "it closed its pipes without an answer"
	select {
	case <-sub.child.Exited():
		what = "it ended without an answer (" + sub.child.Status() + ")"
	case <-waiting.Done():
	}

	select {
	case <-sub.quiet:
	case <-waiting.Done():
	}

	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	sub.mu.Lock()
	defer sub.mu.Unlock()

	if said := strings.TrimSpace(strings.ToValidUTF8(string(sub.stderrTail), "")); said != "" {
		what += ": " + said
	}
	return errors.New(what)
}

// healthy reports whether an idle subprocess is running, and has printed nothing out of turn.
func (sub *subprocess) healthy() bool {
	select {
	case <-sub.lines:
	case <-sub.child.Exited():
	default:
		return true
	}
	return false
}

// retire lets the process end. Call it once.
func (sub *subprocess) retire() {
	close(sub.closed)
	sub.child.Close(exitTimeout)
}

// kill ends the process and all that it started, in place of retire.
func (sub *subprocess) kill() {
	sub.child.Kill()
	sub.retire()
}
