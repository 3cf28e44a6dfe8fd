//go:build unix

package command

import (
	"context"
	"os/signal"
	"syscall"
)

// retirement is closed by SIGUSR2, which a package sends after it has replaced the binary, or when ctx ends.
func retirement(ctx context.Context) (asked <-chan struct{}, release func()) {
	ctx, release = signal.NotifyContext(ctx, syscall.SIGUSR2)
	return ctx.Done(), release
}
