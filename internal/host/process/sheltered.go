package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// RunSheltered runs a command that does harm if it is stopped half way, such as
// a package manager. It is never killed: when the context ends, RunSheltered
// returns and the command goes on. It outlives this process too, since it prints
// to files and not to pipes. Stdin, Timeout, MergeStderr and Live are not used.
func RunSheltered(ctx context.Context, command Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}

	cmd, marker, err := command.prepare()
	if err != nil {
		return Result{}, err
	}

	var outputs [2]*os.File
	for i := range outputs {
		outputs[i], err = os.CreateTemp("", "brine-output-")
		if err != nil {
			return Result{}, fmt.Errorf("make a file for the command's output: %w", err)
		}
		defer outputs[i].Close()
		_ = os.Remove(outputs[i].Name()) // at worst a private file stays behind
	}

	cmd.Stdout, cmd.Stderr = outputs[0], outputs[1]
	tree, err := startTree(cmd, marker)
	if err != nil {
		return Result{}, fmt.Errorf("start the command: %w", err)
	}

	exited := make(chan error, 1)
	go func() {
		defer tree.release()
		exited <- cmd.Wait()
	}()

	result := Result{PID: cmd.Process.Pid, ExitCode: -1}
	select {
	case err = <-exited:
	case <-ctx.Done():
		return result, fmt.Errorf("%w; process %d was left to finish its work", context.Cause(ctx), result.PID)
	}

	if cmd.ProcessState == nil {
		return result, err
	}

	result.ExitCode = exitCode(cmd.ProcessState)
	result.Stdout, err = io.ReadAll(io.NewSectionReader(outputs[0], 0, MaxOutput/2))
	stderr, stderrErr := io.ReadAll(io.NewSectionReader(outputs[1], 0, MaxOutput/2))
	result.Stderr = stderr
	return result, errors.Join(err, stderrErr)
}
