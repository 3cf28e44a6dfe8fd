//go:build unix && !linux

package process

import "os/exec"

// start starts a command. Here its user must be able to reach its folder.
func start(cmd *exec.Cmd) error { return cmd.Start() }
