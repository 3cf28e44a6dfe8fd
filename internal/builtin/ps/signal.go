package ps

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/brinemesh/brine/internal/function"
	hostprocess "github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/lang/pyre"
	"github.com/brinemesh/brine/internal/lang/value"
)

type signalArg struct {
	Signal int `arg:"signal=15" doc:"the signal's number; on Windows any signal ends the process"`
}

func (a signalArg) send(c *function.Call, p *process.Process) (existed bool, err error) {
	if runtime.GOOS == "windows" {
		err = p.KillWithContext(c.Ctx)
	} else {
		err = p.SendSignalWithContext(c.Ctx, syscall.Signal(a.Signal))
	}

	if errors.Is(err, os.ErrProcessDone) {
		return false, nil
	}
	return err == nil, err
}

type killPIDArgs struct {
	pidArg
	signalArg
}

func killPID(c *function.Call, a killPIDArgs) (value.Value, error) {
	p, err := a.process(c)
	if errors.Is(err, process.ErrorProcessNotRunning) {
		return value.False, nil
	}
	if err != nil {
		return nil, err
	}

	existed, err := a.send(c, p)
	return value.Bool(existed), err
}

type pkillArgs struct {
	patternArgs
	signalArg
	fullArg
}

func pkill(c *function.Call, a pkillArgs) (value.Value, error) {
	if a.Pattern == "" {
		return nil, function.BadArgument("pattern is empty, and would match every process")
	}
	found, err := matching(c, pyre.Escape(a.Pattern), a.User, a.Full)
	if err != nil {
		return nil, err
	}

	// One process that cannot be signalled does not spare the others.
	var failures []error
	killed := value.NewList()
	for _, p := range found {
		// The job would end with its own process or its agent, and without a return.
		if pid := int(p.Pid); pid == os.Getpid() || pid == hostprocess.AgentPID() {
			continue
		}

		existed, err := a.send(c, p)
		failures = append(failures, err)
		if existed {
			killed.Append(value.Int(p.Pid))
		}
	}

	if err := errors.Join(failures...); err != nil || len(killed.Items) == 0 {
		return value.None, err
	}
	return value.NewDict().Set("killed", killed), nil
}
