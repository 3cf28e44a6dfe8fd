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

// notServices are the scripts that boot and halt the machine, or are libraries.
var notServices = []string{"rc", "rcS", "functions", "functions.sh", "skeleton"}

// scripts is what the managers that keep their services in scriptFolder share.
type scripts struct{}

func scriptPath(name string) string { return filepath.Join(scriptFolder, name) }

func isScript(name string) bool {
	_, err := exec.LookPath(scriptPath(name))
	return err == nil && !slices.Contains(notServices, name)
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

func (scripts) RunsAgent(_ context.Context, name string) (bool, error) {
	// OpenRC tells its daemons their names. Elsewhere, the agent has its usual ones.
	runsAsSalt := name == "salt-minion" && filepath.Base(os.Args[0]) == name
	if name == os.Getenv("RC_SVCNAME") || name == "brine-agent" || runsAsSalt {
		return true, nil
	}

	// Otherwise the agent's id must be in a pid file that is named after the service, or in its script.
	script, err := fileops.Read(scriptPath(name))
	if err != nil {
		return false, err
	}
	pidFiles := slices.Concat(fileops.Glob("/run/*.pid"), fileops.Glob("/run/*/*.pid"), fileops.Glob("/var/run/*.pid"))
	return slices.ContainsFunc(pidFiles, func(path string) bool {
		if base := filepath.Base(path); base != name+".pid" && !strings.Contains(script, "/"+base) {
			return false
		}
		pid, _ := fileops.ReadText(path) // one that cannot be read is not the agent's
		return strings.TrimSpace(pid) == strconv.Itoa(process.AgentPID())
	}), nil
}

// runScript keeps this process's variables and folder from the daemons that a script starts, as service(8) does.
// The last two of args name the service and the action.
func runScript(ctx context.Context, wait bool, args ...string) error {
	command := systool.Command{
		Args: args, Dir: "/", MergeStderr: true,
		CleanEnv: true, Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
	}
	if language, ok := os.LookupEnv("LANG"); ok {
		command.Env = append(command.Env, "LANG="+language)
	}

	if !wait {
		_, err := command.Start(ctx)
		return err
	}

	result, err := command.Result(ctx)
	if err != nil {
		return err
	}
	return result.Err(strings.Join(args[len(args)-2:], " "))
}

// scriptStatus returns the exit status of a script's status action.
func scriptStatus(ctx context.Context, args ...string) (int, error) {
	err := runScript(ctx, true, append(args, "status")...)
	if exit, ok := errors.AsType[*systool.ExitError](err); ok {
		return exit.Code, nil
	}
	return 0, err
}
