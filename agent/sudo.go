package agent

import (
	"context"
	"io"

	"github.com/brinemesh/brine/agent/internal/executor"
)

// ServeSudo reports whether args, less the program's name, are those with which
// the sudo executor starts the program. If so, it has run that executor's function.
// A program that embeds an agent with sudo_user must call it before anything else.
func ServeSudo(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) bool {
	if len(args) != 1 || args[0] != executor.ChildWord {
		return false
	}
	executor.RunChild(ctx, stdin, stdout)
	return true
}
