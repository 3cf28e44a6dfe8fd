//go:build !windows

package command

import "github.com/urfave/cli/v2"

// serviceCommands has none where an init system runs the agent as it is.
func (*program) serviceCommands() []*cli.Command { return nil }
