package services

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/host/process"
	"github.com/brinemesh/brine/internal/host/systool"
)

const scriptFolder = "/etc/init.d"

// scripts is what the managers that keep their services in scriptFolder share.
type scripts struct{}

func scriptPath(name string) string { return filepath.Join(scriptFolder, name) }

func isScript(name string) bool {
	_, err := exec.LookPath(scriptPath(name))
	// These boot and halt the machine, or are libraries.
	return err == nil && !slices.Contains([]string{"rc", "rcS", "functions", "functions.sh", "skeleton"}, name)
}

func scriptNames() (names []string) {
	entries, _ := os.ReadDir(scriptFolder) // without it there are none
	for _, entry := range entries {
		if isScript(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (scripts) Names(context.Context) ([]string, error) { return scriptNames(), nil }

func (scripts) Available(_ context.Context, name string) (bool, error) { return isScript(name), nil }

// Hosts goes by what OpenRC tells its daemons, by the agent's usual names, and by a pid file that
// holds our id and that is named after the service or in its script.
func (scripts) Hosts(_ context.Context, name string) (bool, error) {
	if name == os.Getenv("RC_SVCNAME") || name == "brine-agent" || name == "salt-minion" && filepath.Base(os.Args[0]) == name {
		return true, nil
	}
	script, err := fileops.Read(scriptPath(name))
	pidFiles := slices.Concat(fileops.Glob("/run/*.pid"), fileops.Glob("/run/*/*.pid"), fileops.Glob("/var/run/*.pid"))
	return slices.ContainsFunc(pidFiles, func(path string) bool {
		if base := filepath.Base(path); base != name+".pid" && !strings.Contains(script, "/"+base) {
			return false
		}
		pid, _ := fileops.ReadText(path)
		return strings.TrimSpace(pid) == strconv.Itoa(os.Getpid())
	}), err
}

// runScript keeps this process's variables and folder from the daemons that a script starts, as service(8) does.
func runScript(ctx context.Context, wait bool, args ...string) error {
	command := process.Command{Args: args, Dir: "/", MergeStderr: true, Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}}
	if language, ok := os.LookupEnv("LANG"); ok {
		command.Env = append(command.Env, "LANG="+language)
	}
	if !wait {
		_, err := process.Start(command)
		return err
	}
	result, err := process.Run(ctx, command)
	if err == nil && result.ExitCode != 0 {
		err = &systool.ExitError{Tool: strings.Join(args[max(0, len(args)-2):], " "), Message: strings.TrimSpace(string(result.Stdout)), Code: result.ExitCode}
	}
	return err
}

// scriptStatus returns the exit status of a script's status action.
func scriptStatus(ctx context.Context, args ...string) (int, error) {
	err := runScript(ctx, true, append(args, "status")...)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok {
		return exit.Code, nil
	}
	return 0, err
}
