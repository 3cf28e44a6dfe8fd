//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

func initCommand() (*exec.Cmd, error) { return nil, errors.New("the sandbox needs Linux") }
