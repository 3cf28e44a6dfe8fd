//go:build unix

package command

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"
)

// dumpStacksOnSignal answers each SIGUSR1 from now on. A detached daemon has no standard error, and writes a file.
func (p *program) dumpStacksOnSignal(detached bool) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go func() {
		for range signals {
			if !detached {
				dumpStacks(p.Err)
			} else if file, err := os.CreateTemp("", fmt.Sprintf("brine-debug-%d-*.log", os.Getpid())); err == nil {
				dumpStacks(file)
				file.Close()
			}
		}
	}()
}

func dumpStacks(out io.Writer) {
	fmt.Fprintf(out, "======== The stacks of process %d at %s ========\n", os.Getpid(), time.Now().Format(time.RFC3339))
	_ = pprof.Lookup("goroutine").WriteTo(out, 2) // there is nowhere else to say so
	fmt.Fprintln(out, "======== End of the stacks ========")
}
