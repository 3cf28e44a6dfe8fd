package command

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

const (
	// detachedVariable tells a daemon that it is the copy in the background.
	detachedVariable = "BRINE_DETACHED"
	// startWindow is how long the starter watches for a daemon that fails at once.
	startWindow = time.Second
)

// detach starts this command line again in a session of its own.
func detach() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}

	daemon := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"), SysProcAttr: ownSession(),
	}
	if err := daemon.Start(); err != nil {
		return err
	}

	ended := make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	select {
	case err := <-ended:
		return fmt.Errorf("the daemon ended at once (%w); start it without -d to see why", err)
	case <-time.After(startWindow):
		return nil
	}
}
