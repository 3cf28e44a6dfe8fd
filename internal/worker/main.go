package worker

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/brinemesh/brine/internal/host/process"
)

// The collector first runs at 32 MiB, which most jobs never reach, and then at Go's usual pace.
const firstGCPercent, usualGCPercent = 800, 100

// Main is the whole life of a process that was started as a worker or a guard, and then exits. In any other process it
// returns at once.
func Main() {
	serve := serveJob
	switch {
	case len(os.Args) != 2:
		return
	case os.Args[1] == guardWord:
		serve = serveGuard
	case os.Args[1] != Word && os.Args[1] != SudoWord:
		return
	}

	in, out, err := prepareProcess()
	if err == nil {
		err = serve(in, out)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// prepareProcess returns the pipe to the agent.
func prepareProcess() (in, out *os.File, err error) {
	// A signal to the whole service is for the agent, which lets its jobs finish. These are caught rather than
	// ignored, since commands would inherit that. A write to an agent that has died must not end a worker either.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstGCPercent)
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usualGCPercent)
	}

	process.DropMarker()
	nameProcess(os.Args[1])
	return takePipe()
}
