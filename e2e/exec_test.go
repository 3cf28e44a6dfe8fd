package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestACommandRunsAcrossTheFleet(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	m.Agent("web1.büro_2.example", "multifunc_ordered: true")
	m.Run("exec", "*", "cmd.run", "echo up").Expect(t, 0, "web1:\n    up\n", "web1.büro_2.example:\n    up\n")
	m.Run("exec", "*", "test.echo,test.ping", "hi", ",", "--out=txt").
		Expect(t, 0, "web1: {'test.echo': 'hi', 'test.ping': True}", "web1.büro_2.example: ['hi', True]")
	if picked := fromJSON[map[string]bool](t, m.Must("exec", "*", "test.ping", "--subset=1", "--static", "--out=json")); len(picked) != 1 {
		t.Errorf("a subset of 1 is %v", picked)
	}
	m.Run("exec", "*", "test.pign").Expect(t, 1, "'test.pign' is not available", "test.ping")
	m.Run("exec", "-C", "web1 and and", "cmd.run", "true").Expect(t, 1, "no job was started", "^")

	m.Env = []string{"SUDO_USER=alice"}
	jid := startJob(t, m, "web1", "test.ping", "--metadata", "{ticket: 42}")
	awaitEvent(t, m, "salt/job/"+jid+"/ret/web1", `"user": "sudo_alice"`, `"metadata": {"ticket": 42}`)
	m.Run("jobs", "list", "--user", "sudo_*").Expect(t, 0, jid)
}

func TestExitStatuses(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "timeout: 1") // that is how long each command waits for the agent that has just gone
	agent := m.Agent("up")
	m.Agent("down").Stop()
	awaitOffline(t, m, "down")
	for _, c := range []struct {
		line        string
		brine, salt int
	}{
		{"up test.ping", 0, 0},
		{"up test.retcode 7", 1, 1},
		{"up test.retcode 7 --retcode-passthrough", 7, 7},
		{"up test.retcode 256 --retcode-passthrough", 1, 1},
		{"up test.retcode 7 --static", 1, 0},
		{"* test.ping", 1, 1},
		{"* test.ping --static", 1, 0},
		{"* test.ping --hide-timeout", 1, 0},
		{"nobody test.ping", 2, 2},
		{"nobody test.ping -b 1", 2, 2},
		{"nobody test.ping -b 1 --static", 2, 2},
		{"up", 42, 42},
		{"up test.ping --no-such-flag", 64, 64},
	} {
		words := strings.Fields(c.line)
		if brine, salt := m.Run(append([]string{"exec"}, words...)...), m.RunAs("salt", words...); brine.Exit != c.brine || salt.Exit != c.salt {
			t.Errorf("%s: want %d and %d, got\n%v\n%v", c.line, c.brine, c.salt, brine, salt)
		}
	}

	agent.RunAs("salt-call", "--local", "test.retcode", "7").Expect(t, 1)
	agent.RunAs("salt-call", "--local", "test.retcode", "7", "--retcode-passthrough").Expect(t, 7)
	agent.RunAs("salt-call", "--local", "test.pign").Expect(t, 255, "test.ping")
	m.Run("run", "jobs.nothing").Expect(t, 1, "is not available")
}

func TestWhereOutputGoes(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	path := filepath.Join(t.TempDir(), "out")
	for _, flags := range []string{"--out=json", "--out=txt", "--out=txt --out-file-append"} {
		if shown := m.Must(strings.Fields("exec web1 test.ping --out-file " + path + " " + flags)...); shown != "" {
			t.Errorf("%s printed %q", flags, shown)
		}
	}

	if got := mesh.ReadFile(path); got != "web1: True\nweb1: True\n" {
		t.Errorf("the file holds %q", got)
	}

	m.Run("exec", "web1", "test.echo", "x", "--out-file", path+"/under").Expect(t, 1, "not a directory")
	m.Run("exec", "web1", "test.echo", "x", "--out", "jsno").Expect(t, 64, "jsno")
	if list := m.Must("jobs", "list"); strings.Contains(list, "test.echo") {
		t.Errorf("a job ran whose output had nowhere to go:\n%s", list)
	}
}

func TestColourIsForTerminals(t *testing.T) {
	t.Parallel()
	script := requireTool(t, "script")
	m := mesh.New(t)
	m.Agent("web1")
	onTerminal := func(variables string) string {
		return m.Spawn(script, "-qec", "TERM=xterm "+variables+" "+binary.Path(t)+" exec web1 test.ping", "/dev/null").Wait().Stdout
	}
	for name, c := range map[string]struct {
		shown    string
		coloured bool
	}{
		"terminal": {onTerminal(""), true},
		"NO_COLOR": {onTerminal("NO_COLOR=1"), false},
		"pipe":     {m.Must("exec", "web1", "test.ping"), false},
		"forced":   {m.Must("exec", "web1", "test.ping", "--force-color"), true},
	} {
		if strings.Contains(c.shown, "\x1b[") != c.coloured || !strings.Contains(c.shown, "True") {
			t.Errorf("%s: %q", name, c.shown)
		}
	}
}

func TestBashCompletion(t *testing.T) {
	t.Parallel()
	bash := requireTool(t, "bash")
	m := mesh.New(t)
	m.Agent("web1")
	const script = `brine() { "$BRINE" "$@"; }; source <(brine completion bash); COMP_LINE=$0 COMP_POINT=${#0}; _brine; echo "${COMPREPLY[*]}"`
	m.Env = []string{"BRINE=" + binary.Path(t)}
	for line, want := range map[string]string{
		"brine exe":                    "exec",
		"brine jobs wa":                "watch",
		"brine exec ":                  "web1",
		"brine exec web1 test.pi":      "test.ping",
		"brine exec web1 --queue":      "--queue-offline",
		"brine exec --out=ya":          "yaml",
		"brine run jobs.look":          "jobs.lookup_jid",
		"brine key -d w":               "web1",
		"brine exec web1 test.ping xx": "",
	} {
		if got := m.Spawn(bash, "-c", script, line).Wait(); got.Stdout != want+"\n" {
			t.Errorf("%q: want %q, got %v", line, want, got)
		}
	}
}
