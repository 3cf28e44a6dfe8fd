package agent

import (
	"context"
	"io"

	"github.com/brinemesh/brine/agent/internal/executor"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/function"
)

// ServeSudo reports whether args, less the program's name, are those with which
// the sudo executor starts the program. If so, it has run that executor's function.
// A program that embeds an agent with sudo_user must call it before anything else.
func ServeSudo(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) bool {
	if len(args) != 1 || args[0] != executor.ChildWord {
		return false
	}
	executor.RunChild(ctx, stdin, stdout, restrictChild)
	return true
}

// restrictChild keeps from a child the modules that its agent's settings rule out.
func restrictChild(env *function.Env) {
	settings := &config.Agent{DisableModules: executor.Texts(env.Opts.At("disable_modules")), WhitelistModules: executor.Texts(env.Opts.At("whitelist_modules"))}
	(&instance{settings: settings, env: env}).setGates()
}
