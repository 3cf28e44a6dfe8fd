// Command brine manages a fleet of machines. Linked as salt, salt-call and so
// on, it answers to those names too.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/brinemesh/brine/cmd/brine/internal/argv"
	"github.com/brinemesh/brine/cmd/brine/internal/command"
	"github.com/brinemesh/brine/cmd/brine/internal/footprint"
)

func main() {
	argv.Conceal()
	footprint.DelayFirstCollection()

	// Under nohup, the services that brine starts would inherit the ignored
	// signal and never reload. A signal that is caught is not passed on.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(command.Run(ctx, os.Args, command.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
