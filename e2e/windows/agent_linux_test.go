package windows

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// TestAgent follows one machine from the service's installation to its removal.
func TestAgent(t *testing.T) {
	m := newMachine(t)
	m.install(t)
	t.Run("grains", m.testGrains)
	t.Run("cmd", m.testCommands)
	t.Run("kill", m.testKill)
	t.Run("file", m.testFiles)
	t.Run("reg", m.testRegistry)
	t.Run("service", m.testServices)
	t.Run("schedule", m.testSchedule)
	t.Run("upgrade", m.testUpgrade)
	t.Run("reboot", m.testReboot)
	t.Run("uninstall", m.testUninstall)
}

func (m *machine) install(t *testing.T) {
	m.write(t, root+`\conf\minion`, "enable_fqdns_grains: false\r\ndrain_timeout: 600\r\n")
	// Wine gives services a ProgramData that is not the one that programs have.
	m.write(t, root+`\conf\minion.d\root.conf`, "root_dir: "+root)
	token := m.controller.Must("token")
	m.wine(program, "agent", "install", "--join", "nonsense").Expect(t, 1, "token")
	m.wine(program, "agent", "install", "--id", agentID, "--join", token).Expect(t, 0, "brine-agent")
	if t.Failed() {
		t.FailNow()
	}

	m.controller.AwaitAgent(agentID)
	mesh.Eventually(t, "the token to be removed", func() bool { return !m.exists(dataDir + `\join-token`) })
	if line := m.wine("reg", "query", `HKLM\SYSTEM\CurrentControlSet\Services\brine-agent`).Stdout; !strings.Contains(line, "brine.exe") || strings.Contains(line, token) {
		t.Errorf("the service is registered as %s", line)
	}

	m.wine(program, "agent", "install", "--id", agentID).Expect(t, 1, "exists already")
	// Wine keeps a file's access list as its mode. It cannot keep a folder from inheriting one.
	key, err := os.Stat(m.path(dataDir + `\agent.key`))
	must(t, err)
	if key.Mode()&0o007 != 0 {
		t.Errorf("the key is open to others: %v", key.Mode())
	}
}

func (m *machine) testGrains(t *testing.T) {
	grains := call[map[string]any](t, m, "grains.items")
	for name, want := range map[string]any{"os": "Windows", "os_family": "Windows", "kernel": "Windows", "osrelease": "10", "osmajorrelease": 10.0, "cpuarch": "AMD64", "windowsdomaintype": "Workgroup"} {
		if grains[name] != want {
			t.Errorf("the grain %s is %v, want %v", name, grains[name], want)
		}
	}

	if memory, _ := grains["mem_total"].(float64); memory == 0 || grains["cpu_model"] == "" {
		t.Errorf("the hardware is missing from %v", grains)
	}
}

func (m *machine) testCommands(t *testing.T) {
	expect(t, m, "\"a & b\" \r\nc", "cmd.run", `echo "a & b" & echo c`)
	expect(t, m, `probe line KEY="a b" it's C:\dir\`, "cmd.run", `probe line KEY="a b" it's C:\dir\`, "python_shell=False")
	expect(t, m, `probe line "a b" c\"d`, "cmd.run", `[probe, line, a b, 'c"d']`)
	expect(t, m, 3010, "cmd.retcode", "exit 3010")
	expect(t, m, 0, "cmd.retcode", "exit 3010", "success_retcodes=[3010]")
	expect(t, m, "hello", "cmd.run", "echo %GREETING%", "env={GREETING: hello}")
	expect(t, m, `C:\Program Files`, "cmd.run", "cd", `cwd=C:\Program Files`)
	expect(t, m, "café", "cmd.run", "probe oem")
	expect(t, m, "cafВ", "cmd.run", "probe oem", "output_encoding=cp866")
	expect(t, m, "é Ж 日本", "cmd.run", "echo é Ж 日本")
	m.exec("cmd.run", "echo", "runas=someone").Expect(t, 1, "does not implement runas")

	m.serve(t, "greet.bat", "@echo off\r\necho {{ grains.os }} %~1\r\nexit /b 7\r\n")
	if got := call[map[string]any](t, m, "cmd.script", "salt://greet.bat", `args='"a b" c'`, "template=jinja"); got["stdout"] != "Windows a b" || got["retcode"] != 7.0 {
		t.Errorf("the script returned %v", got)
	}
	m.converge(t, `cmd.run: [name: 'echo made> C:\made.txt', creates: 'C:\made.txt']`, func() bool { return m.exists(`C:\made.txt`) })
	m.serve(t, "make.cmd", `@echo made> C:\scripted.txt`)
	m.converge(t, `cmd.script: [name: 'salt://make.cmd', unless: 'if not exist C:\scripted.txt exit 1']`, func() bool { return m.exists(`C:\scripted.txt`) })
}

func (m *machine) testKill(t *testing.T) {
	file := `C:\` + rand.Text()
	// The first probe loses its parent.
	job := m.controller.Background("exec", agentID, "cmd.run", "cmd /c start /b probe wait "+file+" & probe wait "+file+"2")
	mesh.AwaitFile(t, m.path(file))
	mesh.AwaitFile(t, m.path(file+"2"))
	running := call[[]struct{ JID string }](t, m, "saltutil.running")
	if len(running) != 1 || waiters(file) != 1 || waiters(file+"2") != 1 {
		t.Fatalf("%v run, with %d and %d probes", running, waiters(file), waiters(file+"2"))
	}

	expect(t, m, struct{ Fun string }{"cmd.run"}, "saltutil.find_job", running[0].JID)
	m.exec("saltutil.kill_job", running[0].JID).Expect(t, 0)
	job.Wait().Expect(t, 1)
	mesh.Eventually(t, "the probes to end", func() bool { return waiters(file)+waiters(file+"2") == 0 })
}

func (m *machine) testSchedule(t *testing.T) {
	m.serve(t, "scheduled.sls", `'C:\scheduled.txt': {file.managed: [contents: on time]}`)
	m.exec("schedule.add", "regular", "function=state.apply", "job_args=[scheduled]", "seconds=2").Expect(t, 0)
	mesh.Eventually(t, "two scheduled returns", func() bool {
		var listed map[string]struct{ Arguments []any }
		must(t, json.Unmarshal([]byte(m.controller.Must("run", "jobs.list_jobs", "search_function=state.apply", "--out=json")), &listed))
		returns := 0
		for jid, job := range listed {
			if len(job.Arguments) > 0 && job.Arguments[0] == "scheduled" && strings.Contains(m.controller.Run("run", "jobs.lookup_jid", jid).Stdout, "Succeeded: 1") {
				returns++
			}
		}
		return returns >= 2
	})

	m.exec("schedule.delete", "regular").Expect(t, 0)
	if got := m.read(`C:\scheduled.txt`); got != "on time\r\n" {
		t.Errorf("the scheduled state wrote %q", got)
	}
	mesh.Eventually(t, "the last run to end", func() bool { return len(call[[]any](t, m, "saltutil.running")) == 0 })
}

func (m *machine) testUpgrade(t *testing.T) {
	before := call[int](t, m, "grains.get", "pid")
	m.write(t, `C:\new.exe`, m.read(program)+"a newer build")
	m.serve(t, "upgrade.sls", `
binary: {file.managed: [name: '`+program+`', source: 'C:\new.exe']}
brine-agent: {service.running: [watch: [file: binary]]}`)
	m.exec("state.apply", "upgrade").Expect(t, 0, "once this job has returned")
	mesh.Eventually(t, "a new process to answer", func() bool {
		var pids map[string]int
		return json.Unmarshal([]byte(m.exec("grains.get", "pid").Stdout), &pids) == nil && pids[agentID] != 0 && pids[agentID] != before
	})

	if !strings.HasSuffix(m.read(program), "a newer build") {
		t.Error("the program was not replaced")
	}
}

func (m *machine) testReboot(t *testing.T) {
	must(t, os.Remove(m.path(`C:\windows\system32\shutdown.exe`)))
	m.write(t, `C:\windows\system32\shutdown.bat`, `@echo %* >> C:\shutdown.txt`)
	expect(t, m, true, "system.reboot")
	expect(t, m, true, "system.shutdown", "timeout=20", "in_seconds=True")
	expect(t, m, true, "system.reboot", "0")
	mesh.Eventually(t, "three calls of shutdown", func() bool { return strings.Count(m.read(`C:\shutdown.txt`), "\n") == 3 })
	if got := strings.Join(strings.Fields(m.read(`C:\shutdown.txt`)), " "); got != "/r /f /t 300 /s /f /t 20 /r /f /t 0" {
		t.Errorf("shutdown was given %q", got)
	}
}

func (m *machine) testUninstall(t *testing.T) {
	m.wine(program, "agent", "restart").Expect(t, 0)
	m.controller.AwaitAgent(agentID)
	job := m.controller.Background("exec", agentID, "cmd.run", `probe wait C:\draining`)
	mesh.AwaitFile(t, m.path(`C:\draining`))
	removal := m.host.Spawn("env", "--chdir", m.drive, "wine", program, "agent", "uninstall")
	mesh.Eventually(t, "the service to be stopping", func() bool {
		return strings.Contains(m.wine(program, "call", "--local", "--id", agentID, "service.status", "brine-agent").Stdout, "False")
	})
	must(t, os.Remove(m.path(`C:\draining`)))
	job.Wait().Expect(t, 0, "released")
	removal.Wait().Expect(t, 0)
	m.wine(program, "call", "--local", "--id", agentID, "service.available", "brine-agent").Expect(t, 0, "False")

	m.write(t, root+`\conf\minion`, "master_finger: 'aa:bb'\r\n")
	m.wine(program, "agent", "install", "--id", agentID).Expect(t, 1, "agent.log")
	if log := m.read(dataDir + `\agent.log`); !strings.Contains(log, "master_finger") {
		t.Errorf("the log does not say why the service failed: %s", log)
	}
}
