package workers

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

const doNothing = "fine: test.nop\n"

func TestJobsFromEverySourceGetAWorker(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/bus.sls":      notePID("bus") + doNothing,
		"salt/schedule.sls": notePID("schedule") + doNothing,
		"salt/reactor.sls":  notePID("reactor") + doNothing,
		"react.sls":         "note: {caller.state.apply: [args: [mods: reactor, queue: true]]}",
	})
	s.startAgent(
		"schedule: {note: {function: state.apply, args: [schedule], kwargs: {queue: true}, hours: 1, run_on_start: true}}",
		"reactor: [site/poke: [DIR/react.sls]]",
	)

	s.exec("state.apply", "bus", "queue=true")
	s.exec("event.send", "site/poke")

	agent := s.agent.Daemon.PID()
	for _, source := range []string{"bus", "schedule", "reactor"} {
		pid := s.awaitPID(source)
		if pid == agent {
			t.Fatalf("the job from the %s ran in the agent", source)
		}
		s.awaitExit(pid)
	}

	if parent := s.exec("cmd.shell", "echo $PPID"); parent != strconv.Itoa(agent) {
		t.Errorf("a plain command was started by process %s, and the agent is %d", parent, agent)
	}
}

func TestAWorkerReachesTheAgentsOwnTables(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/wait.sls": waitingState("wait"),
		"salt/site.sls": `
beat: {schedule.present: [function: test.ping, hours: 1]}
load: {beacon.present: [averages: {1m: [0, 1000]}]}
role: {grains.present: [value: web]}`,
	}).startAgent()

	s.exec("state.apply", "site")
	for function, want := range map[string]string{"schedule.list": "beat", "beacons.list": "load", "grains.items": "role"} {
		s.Run("exec", "web1", function).Expect(t, 0, want)
	}

	// A job is listed under its worker's process id, for the agent and for other workers.
	jid := s.startJob("state.apply", "wait")
	worker := strconv.Itoa(s.awaitPID("wait.worker"))
	s.Run("exec", "web1", "saltutil.find_job", jid).Expect(t, 0, " "+worker+"\n")

	template := "{{ salt['saltutil.find_job']('" + jid + "').pid }}"
	if got := s.exec("cmd.run", "echo "+template, "template=jinja"); got != worker {
		t.Errorf("a template finds the job at process %s, and it is at %s", got, worker)
	}
}

func TestAKillEndsAllOfAJobAndFreesItsLock(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/wait.sls":  waitingState("wait") + "DIR/late: file.touch",
		"salt/stuck.sls": notePID("stuck") + "{% do salt['file.read']('DIR/pipe') %}\n" + doNothing,
		"salt/fine.sls":  doNothing,
	}).startAgent()

	// A run that heeds the kill ends its command, and goes no further.
	jid := s.startJob("state.apply", "wait")
	worker, command := s.awaitPID("wait.worker"), s.awaitPID("wait.command")
	s.exec("saltutil.kill_job", jid)
	if s.awaitReturn(jid).Succeeded() {
		t.Error("a killed run has succeeded")
	}
	s.awaitExit(worker, command)
	if _, err := os.Stat(s.path("late")); err == nil {
		t.Error("a state ran after the kill")
	}

	// One that is blocked in a read cannot heed it.
	s.makeFIFO("pipe")
	jid = s.startJob("state.apply", "stuck")
	worker = s.awaitPID("stuck")
	s.exec("saltutil.kill_job", jid)
	s.expectFailure(jid, "The job was killed")
	s.exec("state.apply", "fine")
	s.awaitExit(worker)
}

func TestAWorkerThatDiesFailsOnlyItsJob(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/other.sls":   waitingState("other"),
		"salt/killed.sls":  waitingState("killed"),
		"salt/crashed.sls": waitingState("crashed"),
	}).startAgent()
	other := s.startJob("state.apply", "other", "concurrent=true")
	s.awaitPID("other.command")

	for name, end := range map[string]struct {
		signal syscall.Signal
		reason string
	}{
		"killed":  {syscall.SIGKILL, "the job's process ended without a result"},
		"crashed": {syscall.SIGABRT, "SIGABRT"},
	} {
		jid := s.startJob("state.apply", name, "concurrent=true")
		worker, command := s.awaitPID(name+".worker"), s.awaitPID(name+".command")
		if err := syscall.Kill(worker, end.signal); err != nil {
			t.Fatal(err)
		}

		s.expectFailure(jid, end.reason)
		s.awaitExit(command)
	}

	s.release("other.command")
	if result := s.awaitReturn(other); !result.Succeeded() {
		t.Errorf("the other job failed: %s", result.Value.String())
	}
}

// hoard is Jinja that holds 256 MiB.
const hoard = "{% set all = [] %}{% for n in range(16) %}{% do all.append(n ~ 'x' * 2**24) %}{% endfor %}\n"

func TestAWorkerThatRunsOutOfMemorySaysSo(t *testing.T) {
	if binary.HasRaceDetector(t) {
		t.Skip("the race detector needs more memory than the limit leaves, and has its own words for that")
	}
	s := newSite(t, map[string]string{
		"salt/greedy.sls": notePID("worker") + "{% do salt['cmd.shell']('" + waitingCommand("command") + "') %}" + hoard,
		"salt/fine.sls":   doNothing,
	}).startAgent()

	jid := s.startJob("state.apply", "greedy")
	worker := s.awaitPID("worker")
	s.awaitPID("command")

	limit := s.memory(worker, "VmData") + 64<<20
	if err := unix.Prlimit(worker, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
		t.Fatal(err)
	}
	s.release("command")

	s.expectFailure(jid, "it ran out of memory")
	s.exec("state.apply", "fine")
}

func TestAKilledAgentLeavesNoJobRunning(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/wait.sls":  waitingState("wait"),
		"salt/stuck.sls": notePID("stuck") + "{% do salt['file.read']('DIR/pipe') %}\n" + doNothing,
	}).startAgent()
	s.makeFIFO("pipe")

	inWorker := s.startJob("state.apply", "wait", "concurrent=true")
	s.startJob("state.apply", "stuck", "concurrent=true")
	s.startJob("cmd.shell", waitingCommand("plain"))
	pids := []int{s.awaitPID("wait.worker"), s.awaitPID("wait.command"), s.awaitPID("stuck"), s.awaitPID("plain")}
	s.exec("test.ping")

	s.agent.Kill()
	s.awaitExit(pids...)

	s.agent.Start()
	s.expectFailure(inWorker, "The agent stopped while this job was running")
}

func TestAnAgentsMemoryIsTheSameAfterALargeRun(t *testing.T) {
	testenv.Long(t)
	if binary.HasRaceDetector(t) {
		t.Skip("the race detector keeps the memory that a process gives back")
	}
	s := newSite(t, map[string]string{
		"salt/fine.sls":  doNothing,
		"salt/large":     strings.Repeat("a line\n", 3<<20),
		"salt/large.sls": hoard + "DIR/copy: {file.managed: [source: 'salt://large']}",
	}).startAgent()
	s.exec("state.apply", "fine")
	agent := s.agent.Daemon.PID()
	before := s.memory(agent, "RssAnon")

	// The file and the return both pass through the agent.
	s.exec("state.apply", "large")
	s.exec("file.read", "DIR/copy")

	if peak := s.memory(agent, "VmHWM"); peak > 256<<20 {
		t.Errorf("the agent has held %d MiB, as if it had rendered the template", peak>>20)
	}
	mesh.Eventually(t, "the agent to give the memory back", func() bool { return s.memory(agent, "RssAnon") < before+4<<20 })
}

func TestVariablesEndWithTheirJob(t *testing.T) {
	s := newSite(t, nil).startAgent()
	const show = `echo "[$BRIEF] [$LASTING]"`

	within := s.exec("environ.setval,cmd.shell", "BRIEF", "one", ",", show)
	if !strings.Contains(within, "[one] []") {
		t.Errorf("the job's next function does not see the variable: %s", within)
	}

	s.exec("environ.setenv", "{LASTING: two}", "update_minion=true")
	if got := s.exec("cmd.shell", show); got != "[] [two]" {
		t.Errorf("a later command sees %s", got)
	}
	if got := s.exec("environ.get", "BRIEF") + s.exec("environ.get", "LASTING"); got != "two" {
		t.Errorf("a later worker sees %s", got)
	}
}

func TestBackgroundCommandsOutliveTheWorkerAndTheAgent(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/start.sls": notePID("worker") + `
background: {cmd.run: [name: '` + waitingCommand("background") + `', bg: true]}
daemon: {cmd.run: [name: "sh -c '` + waitingCommand("daemon") + `' >/dev/null 2>&1 &"]}`,
		"salt/timed.sls": "timed: {cmd.run: [name: '" + waitingCommand("timed") + "', bg: true, timeout: 3]}",
	}).startAgent()

	s.exec("state.apply", "start")
	s.awaitExit(s.awaitPID("worker"))
	s.exec("cmd.shell", waitingCommand("plain"), "bg=true")

	// The time-out of a background command holds after its job has returned.
	s.exec("state.apply", "timed")
	s.awaitExit(s.awaitPID("timed"))

	// Once this command has ended, the agent's death has been dealt with.
	s.startJob("cmd.shell", waitingCommand("foreground"))
	foreground := s.awaitPID("foreground")
	s.exec("test.ping")
	s.agent.Kill()
	s.awaitExit(foreground)

	for _, name := range []string{"background", "daemon", "plain"} {
		if !isRunning(s.awaitPID(name)) {
			t.Errorf("the %s command has ended", name)
		}
	}
}

func TestSecretsStayMaskedFromWorkerToWorker(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		testenv.Missing(t, err.Error())
	}
	s := newSite(t, map[string]string{
		"store.json":             `{"token": "barracuda"}`,
		"salt/_modules/vault.py": "def read_secret():\n    return 'sword' + 'fish'\n",
		"salt/fetch.sls": `
{% set both = pillar.token ~ ' ' ~ salt['vault.read_secret']() %}
{% do salt.log.warning('fetched ' ~ both) %}
'echo {{ both }} | tee DIR/used': cmd.run`,
		"salt/later.sls": "cat DIR/used: cmd.run",
	}, "ext_pillar: [cmd_json: cat DIR/store.json]", "secret_ext_pillars: [cmd_json]").startAgent()
	s.exec("saltutil.sync_modules")

	// The second job fetches neither secret, so it must get them from the agent.
	for _, sls := range []string{"fetch", "later"} {
		shown := s.Must("exec", "web1", "state.apply", sls, "--follow")
		leaks := strings.Contains(shown, "barracuda") || strings.Contains(shown, "swordfish")
		if leaks || !strings.Contains(shown, "<redacted> <redacted>") {
			t.Errorf("%s shows:\n%s", sls, shown)
		}
	}

	s.agent.AwaitLog("fetched <redacted> <redacted>")
	if used := mesh.ReadFile(s.path("used")); used != "barracuda swordfish\n" {
		t.Errorf("the command got %q", used)
	}
}

func TestWorkersStartAfterTheProgramIsReplaced(t *testing.T) {
	s := newSite(t, map[string]string{"salt/fine.sls": doNothing})
	program := s.path("brine")
	s.Spawn("cp", binary.Path(t), program).Wait().Expect(t, 0)
	s.agent.Program = program
	s.startAgent()

	// A package manager renames the new file over the old.
	if err := os.WriteFile(program+".new", []byte("#!/bin/sh\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(program+".new", program); err != nil {
		t.Fatal(err)
	}

	s.exec("state.apply", "fine")
}
