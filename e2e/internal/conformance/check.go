package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/brinemesh/brine/e2e/internal/sandbox"
)

// commonTools are the commands beyond those of a base system that a case may use without naming them.
var commonTools = []string{"jq", "curl", "git", "ip", "mount", "/usr/bin/python3"}

const (
	meshDeadline = 2 * time.Minute
	meshPoll     = 50 * time.Millisecond
	maxDiffLines = 60
	stderrTail   = 1000
)

// The settings under which the cases were recorded.
const (
	sharedSettings     = "enable_fqdns_grains: false\nenable_gpu_grains: false\n"
	masterlessSettings = sharedSettings + "id: web1\nmaster: 127.0.0.1\nfile_client: local\n"
	masterSettings     = sharedSettings + "interface: 127.0.0.1\nauto_accept: true\nworker_threads: 3\n"
	minionSettings     = sharedSettings + `id: {id}
master: 127.0.0.1
acceptance_wait_time: 1
pki_dir: /etc/salt-{id}/pki
cachedir: /var/cache/salt-{id}
sock_dir: /run/salt-{id}
pidfile: /run/salt-{id}.pid
log_file: /var/log/salt-{id}.log
extension_modules: /var/cache/salt-{id}/extmods
`
)

// Check runs the case in a fresh box, and returns each thing that is wrong.
func (c *Case) Check(box *sandbox.Box) []error {
	for _, file := range c.files {
		box.WriteFile(file.Name, string(file.Data))
	}

	if len(c.minions) > 0 {
		if err := startMesh(box, c.minions); err != nil {
			return []error{err}
		}
	} else if !slices.ContainsFunc(c.files, func(f txtar.File) bool { return f.Name == "/etc/salt/minion" }) {
		box.WriteFile("/etc/salt/minion", masterlessSettings)
	}

	var faults []error
	for i, cmd := range c.commands {
		if err := cmd.judge(box.Run(cmd.script)); err != nil {
			faults = append(faults, fmt.Errorf("command %d: $ %s\n%w", i+1, cmd.script, err))
		}
	}
	return faults
}

func (cmd command) judge(result sandbox.Result) error {
	got := observe(result.Exit, result.Stdout)
	passed, pending := got == cmd.want, cmd.needs != ""
	if passed && pending {
		return fmt.Errorf("it passes: take it out of %s, which says that it needs %s", pendingFile, cmd.needs)
	}
	if passed || pending {
		return nil
	}

	lines := strings.SplitAfter(string(diff.Diff("want", []byte(cmd.want), "got", []byte(got))), "\n")[1:]
	if len(lines) > maxDiffLines {
		lines = append(lines[:maxDiffLines], "...\n")
	}
	if result.Stderr != "" {
		lines = append(lines, "standard error:\n", result.Stderr[max(0, len(result.Stderr)-stderrTail):])
	}
	return errors.New(strings.Join(lines, ""))
}

// startMesh starts a master and its minions, and waits until every one answers.
func startMesh(box *sandbox.Box, minions []string) error {
	allAlive := "true"
	start := func(name, role, folder, settings string) {
		box.WriteFile(folder+"/"+role, settings)
		pid := strconv.Itoa(box.Start("salt-"+role, "-c", folder))
		box.WriteFile("/run/daemons/"+name, pid)
		allAlive += " && kill -0 " + pid
	}

	start("master", "master", "/etc/salt", masterSettings)
	answers := map[string]bool{}
	for _, id := range minions {
		start(id, "minion", "/etc/salt-"+id, strings.ReplaceAll(minionSettings, "{id}", id))
		answers[id] = true
	}

	want := render(map[string]any{"exit": 0, "json": answers})
	for deadline := time.Now().Add(meshDeadline); ; time.Sleep(meshPoll) {
		ping := box.Run("salt -t 2 --out=json --static '*' test.ping")
		switch {
		case observe(0, ping.Stdout) == want:
			return nil
		case box.Run(allAlive).Exit != 0:
			return errors.New("a daemon exited before the mesh was up")
		case time.Now().After(deadline):
			return fmt.Errorf("the mesh was not up after %v; the last ping said:\n%s%s", meshDeadline,
				ping.Stdout, ping.Stderr)
		}
	}
}
