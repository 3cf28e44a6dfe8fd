package windows

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

var asked = flag.Bool("wine", false, "run the Windows build under Wine")

// builtVariable names the folder of programs. It is set in the copy of this process that runs the tests.
const builtVariable = "BRINE_E2E_WINDOWS_PROGRAMS"

func TestMain(m *testing.M) {
	flag.Parse()
	if !*asked {
		os.Exit(m.Run())
	}

	var err error
	if os.Getenv(builtVariable) == "" {
		err = buildAndIsolate()
	} else if err = command("ip", "link", "set", "lo", "up").Run(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, os.Environ()
	return cmd
}

// buildAndIsolate builds the programs, and then runs the tests in a network that has only loopback.
func buildAndIsolate() error {
	dir, err := os.MkdirTemp("", "brine-windows-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	const compiler = "x86_64-w64-mingw32-gcc"
	build := func(system, name string) error {
		return command("env", "CGO_ENABLED=0", "GOOS="+system, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(dir, name), "../../cmd/brine").Run()
	}
	err = errors.Join(
		command(compiler, "-shared", "-o", filepath.Join(dir, "bcryptprimitives.dll"), "testdata/prng.c", "-ladvapi32").Run(),
		command(compiler, "-o", filepath.Join(dir, "probe.exe"), "testdata/probe.c").Run(),
		build("windows", "brine.exe"))

	tests := command(os.Args...)
	if os.Getenv("BRINE_E2E_BINARY") == "" {
		err = errors.Join(err, build("linux", "brine"))
		tests.Env = append(tests.Env, "BRINE_E2E_BINARY="+filepath.Join(dir, "brine"))
	}
	if err != nil {
		return err
	}

	tests.Env = append(tests.Env, builtVariable+"="+dir)
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return tests.Run()
}
