//go:build unix

package command

import (
	"context"
	"os/signal"
	"syscall"
)

// retireSignal returns a channel that is closed by SIGUSR2, which a package sends after it has replaced the binary, or
// when ctx ends.
func retireSignal(ctx context.Context) (asked <-chan struct{}, release func()) {
	ctx, release = signal.NotifyContext(ctx, syscall.SIGUSR2)
	return ctx.Done(), release
}
