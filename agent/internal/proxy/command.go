package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/process"
)

// killTimeout is how long a killed command gets to end before it is left to the device.
const killTimeout = 2 * time.Second

// commandLine returns what the device's POSIX shell must read.
func commandLine(command function.DeviceCommand) (string, error) {
	args := command.Args
	if command.Shell != "" {
		args = []string{command.Shell, "-c", command.Script}
	}
	if len(args) == 0 || strings.Contains(args[0], "=") {
		return "", errors.New("the command must start with the name of a program")
	}
	var line strings.Builder
	if command.Dir != "" {
		fmt.Fprintf(&line, "cd -- %s || exit 126; ", shellescape.Quote(command.Dir))
	}
	if command.Umask != nil {
		fmt.Fprintf(&line, "umask %03o; ", uint32(*command.Umask))
	}

	line.WriteString("exec env")
	if command.ExactEnv {
		line.WriteString(" -i")
	}
	line.WriteString(" --")
	path := `"$PATH"`
	for _, entry := range command.Env {
		if own, isPath := strings.CutPrefix(entry, "PATH="); isPath {
			path = shellescape.Quote(own)
		}
		line.WriteString(" " + shellescape.Quote(entry))
	}
	if command.PathPrefix != "" {
		line.WriteString(" PATH=" + shellescape.Quote(command.PathPrefix+":") + path)
	}
	for _, arg := range args {
		line.WriteString(" " + shellescape.Quote(arg))
	}
	if command.MergeStderr {
		line.WriteString(" 2>&1")
	}
	return line.String(), nil
}

// bareLine returns the command as it was typed, for a device with a command line of its own.
func bareLine(command function.DeviceCommand) (string, error) {
	// The variables of reset_system_locale are there by default, and do not count.
	setsVariable := slices.ContainsFunc(command.Env, func(entry string) bool { return !strings.HasSuffix(entry, "=C") })
	changesEnv := setsVariable || command.ExactEnv || command.PathPrefix != ""

	if changesEnv || command.Dir != "" || command.Umask != nil || command.Shell == "" {
		return "", errors.New("with shell: False the device takes a command only as typed (python_shell=True), " +
			"without cwd, env, umask, prepend_path or a script")
	}
	return command.Script, nil
}

func (d *sshDriver) run(ctx context.Context, command function.DeviceCommand) (process.Result, error) {
	line, err := commandLine(command)
	if !d.Shell {
		line, err = bareLine(command)
	}
	if err != nil {
		return process.Result{}, err
	}
	select {
	case d.sessions <- struct{}{}:
		defer func() { <-d.sessions }()
	case <-ctx.Done():
		return process.Result{}, context.Cause(ctx)
	}
	client, err := d.connection(ctx)
	if err != nil {
		return process.Result{}, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if command.Timeout > 0 {
		defer time.AfterFunc(command.Timeout, func() { stop(process.ErrTimeout) }).Stop()
	}
	out := &output{live: command.Live, full: func() { stop(process.ErrTooMuchOutput) }}
	ended := make(chan error, 1)
	go func() { ended <- execute(ctx, client, line, command.Command, out) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(killTimeout):
		}
	}
	result := out.result()
	exit, exited := errors.AsType[*ssh.ExitError](err)
	switch {
	case ctx.Err() != nil:
		result.ExitCode, err = -1, context.Cause(ctx)
	case exited:
		result.ExitCode, err = exit.ExitStatus(), nil
	case err != nil:
		err = fmt.Errorf("the device did not say how the command ended: %w", err)
	}
	return result, err
}

func execute(ctx context.Context, client *ssh.Client, line string, command process.Command, out *output) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	session.Stdout, session.Stderr = outputStream{out, &out.stdout}, outputStream{out, &out.stderr}
	if command.MergeStderr {
		session.Stderr = session.Stdout
	}
	stdin, err := session.StdinPipe()
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := session.Start(line); err != nil {
		return err
	}
	go func() {
		_, _ = stdin.Write(command.Stdin) // the command need not read it
		stdin.Close()
	}()
	defer context.AfterFunc(ctx, func() {
		_ = session.Signal(ssh.SIGKILL) // not every server takes signals
		session.Close()
	})()
	return session.Wait()
}

// output collects both streams of a command, up to process.MaxOutput.
type output struct {
	full func()

	mu             sync.Mutex
	live           io.Writer
	stdout, stderr bytes.Buffer
}

func (o *output) result() process.Result {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.live = nil
	return process.Result{Stdout: o.stdout.Bytes(), Stderr: o.stderr.Bytes()}
}

type outputStream struct {
	*output
	buffer *bytes.Buffer
}

func (s outputStream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stdout.Len()+s.stderr.Len()+len(data) > process.MaxOutput {
		s.full()
		return len(data), nil
	}
	if s.live != nil {
		_, _ = s.live.Write(data) // whoever follows the job must not fail it
	}
	return s.buffer.Write(data)
}
