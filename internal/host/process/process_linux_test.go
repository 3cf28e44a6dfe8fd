package process

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func sh(script string) Command { return Command{Shell: "/bin/sh", Script: script} }

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func awaitDeath(t *testing.T, pids ...string) {
	t.Helper()
	for _, pid := range pids {
		await(t, pid+" is dead", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// follow starts a command, and returns its first lines and a way to wait for its end.
func follow(ctx context.Context, command Command, count int) (lines []string, wait func() (Result, error)) {
	reader, writer := io.Pipe()
	defer reader.Close()

	command.Live = writer
	var result Result
	failure := make(chan error, 1)
	go func() {
		var err error
		result, err = Run(ctx, command)
		writer.Close()
		failure <- err
	}()

	for scanner := bufio.NewScanner(reader); len(lines) < count && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	return lines, func() (Result, error) { err := <-failure; return result, err }
}

func TestRun(t *testing.T) {
	umask := fs.FileMode(0o027)
	for name, test := range map[string]struct {
		command        Command
		stdout, stderr string
		code           int
	}{
		"streams":      {sh("echo o; echo e >&2; exit 3"), "o\n", "e\n", 3},
		"signal":       {sh("kill -9 $$"), "", "", -9},
		"merged":       {Command{Shell: "sh", Script: "echo 1; echo 2 >&2; echo 3", MergeStderr: true}, "1\n2\n3\n", "", 0},
		"stdin":        {Command{Args: []string{"cat"}, Stdin: []byte("in")}, "in", "", 0},
		"unread stdin": {Command{Args: []string{"true"}, Stdin: make([]byte, 1<<20)}, "", "", 0},
		"relative":     {Command{Args: []string{"./sh", "-c", "echo hi"}, Dir: "/bin"}, "hi\n", "", 0},
		"exact env":    {Command{Args: []string{"env"}, Env: []string{"A=1", "A=2"}, ExactEnv: true}, "A=2\n", "", 0},
		"umask":        {Command{Shell: "sh", Script: "umask", Umask: &umask}, "0027\n", "", 0},
	} {
		got, err := Run(t.Context(), test.command)
		if err != nil || string(got.Stdout) != test.stdout || string(got.Stderr) != test.stderr || got.ExitCode != test.code {
			t.Errorf("%s: got %q, %q, %d, %v", name, got.Stdout, got.Stderr, got.ExitCode, err)
		}
	}

	if _, err := Run(t.Context(), Command{Args: []string{"true"}, Env: []string{"PATH=/nowhere"}}); !errors.Is(err, ErrNoProgram) {
		t.Errorf("a program outside the command's PATH gave %v", err)
	}
}

func TestCancelKillsTheWholeTree(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	pids, wait := follow(ctx, sh(`stay='echo $$; exec sleep 600'
		sh -c "$stay" &
		(setsid sh -c "$stay" &)
		(env -i sh -c "$stay" &)
		env -i setsid sh -c "$stay" &
		echo $$; wait`), 5)

	cancel()
	if _, err := wait(); !errors.Is(err, context.Canceled) || len(pids) != 5 {
		t.Errorf("got %v, with processes %v", err, pids)
	}
	awaitDeath(t, pids...)
}

func TestLimitsKill(t *testing.T) {
	result, err := Run(t.Context(), Command{Args: []string{"sleep", "600"}, Timeout: time.Millisecond})
	if !errors.Is(err, ErrTimeout) {
		t.Errorf("a timeout gave %v", err)
	}

	awaitDeath(t, strconv.Itoa(result.PID))
	result, err = Run(t.Context(), Command{Args: []string{"yes"}})
	if !errors.Is(err, ErrTooMuchOutput) || len(result.Stdout) > MaxOutput {
		t.Errorf("endless output gave %d bytes and %v", len(result.Stdout), err)
	}

	pid, err := Start(Command{Args: []string{"sleep", "600"}, Timeout: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	awaitDeath(t, strconv.Itoa(pid))
}

func TestDaemonOutlivesItsCommand(t *testing.T) {
	command := sh("(while [ ! -e go ] && [ -d $PWD ]; do sleep 0.01; done; head -c 200000 /dev/zero && touch survived) & echo started")
	command.Dir = t.TempDir()
	ctx, cancel := context.WithCancel(WithTracker(t.Context(), NewTracker()))
	result, err := Run(ctx, command)
	cancel()
	if err != nil || string(result.Stdout) != "started\n" {
		t.Errorf("got %q, %v", result.Stdout, err)
	}
	if err := os.WriteFile(filepath.Join(command.Dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	await(t, "the daemon has written to its pipe", func() bool {
		_, err := os.Stat(filepath.Join(command.Dir, "survived"))
		return err == nil
	})
}

func TestSurvivorsOfASignalDieWithTheContext(t *testing.T) {
	tracker := NewTracker()
	ctx, cancel := context.WithCancel(WithTracker(t.Context(), tracker))
	pids, wait := follow(ctx, sh(`sh -c 'trap "" TERM; echo $$; exec sleep 600 >&- 2>&-' & wait`), 1)
	await(t, "the command is tracked", func() bool {
		tracker.mu.Lock()
		defer tracker.mu.Unlock()
		return len(tracker.trees) == 1
	})

	tracker.Signal(syscall.SIGTERM)
	if result, err := wait(); err != nil || result.ExitCode != -int(syscall.SIGTERM) {
		t.Errorf("got %d, %v", result.ExitCode, err)
	}

	cancel()
	awaitDeath(t, pids[0])
}

func TestAccount(t *testing.T) {
	if _, err := LookupAccount(t.Context(), "no-such-user", ""); err == nil || !strings.Contains(err.Error(), "no-such-user") {
		t.Errorf("an unknown user gave %v", err)
	}

	account, err := LookupAccount(t.Context(), "daemon", "")
	if os.Geteuid() != 0 {
		if err == nil {
			t.Error("an ordinary user may become another")
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}

	command := sh(`echo $(id -un) $(id -Gn) $USER >/dev/stdout`)
	command.Account, command.Dir = account, "/"
	if command.Env, err = account.LoginEnv(t.Context(), "/bin/sh"); err != nil {
		t.Fatal(err)
	}

	result, err := Run(t.Context(), command)
	if got := string(result.Stdout); err != nil || !strings.HasPrefix(got, "daemon daemon ") || strings.Contains(got, "root") {
		t.Errorf("got %q, %q, %v", got, result.Stderr, err)
	}
}

func TestAUserRunsInAFolderThatItCannotReach(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run a command as another user")
	}
	account, err := LookupAccount(t.Context(), "daemon", "")
	if err != nil {
		t.Fatal(err)
	}
	private := t.TempDir()
	dir := filepath.Join(private, "inner")
	err = errors.Join(os.Chmod(private, 0o700), os.Mkdir(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "who"), []byte("#!/bin/sh\nid -un\n"), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	before, _ := os.Getwd()

	result, err := Run(t.Context(), Command{Args: []string{"./who"}, Dir: dir, Account: account})
	if err != nil || string(result.Stdout) != "daemon\n" {
		t.Errorf("got %q, %q, %v", result.Stdout, result.Stderr, err)
	}
	if after, _ := os.Getwd(); after != before {
		t.Errorf("this process moved from %s to %s", before, after)
	}
}
