//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func awaitLines(t *testing.T, path string, more int) {
	t.Helper()
	lines := func() int { return strings.Count(mesh.ReadFile(path), "\n") }
	want := lines() + more
	mesh.Eventually(t, fmt.Sprintf("%d lines in %s", want, path), func() bool { return lines() >= want })
}

func TestPillarScheduleRunsAfterARestartWithNoController(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	ticks, pillar := filepath.Join(dir, "ticks"), filepath.Join(dir, "pillar")
	mesh.WriteFile(t, filepath.Join(pillar, "top.sls"), "base: {'*': [jobs]}\n")
	jobs := fmt.Sprintf("schedule:\n  tick: {function: cmd.run, args: ['echo x >>%s'], seconds: 1}\n  daily: {function: test.ping, days: 1, splay: 9000}\n", ticks)
	mesh.WriteFile(t, filepath.Join(pillar, "jobs.sls"), jobs)
	m := mesh.New(t, fmt.Sprintf("pillar_roots: {base: [%q]}", pillar))
	agent := m.Agent("web1")
	next := func() string { return m.Must("exec", "web1", "schedule.show_next_fire_time", "daily", "--out=json") }
	planned := next()
	if !strings.Contains(planned, `"next_fire_time": "2`) {
		t.Fatalf("no time in %s", planned)
	}
	m.Run("exec", "web1", "schedule.delete", "daily").Expect(t, 1, "comes from the pillar")
	mesh.WriteFile(t, filepath.Join(pillar, "jobs.sls"), jobs+"  other: {function: test.ping, days: 2}\n")
	m.Must("exec", "web1", "saltutil.refresh_pillar", "wait=True")

	m.Stop()
	agent.Kill()
	agent.Start()
	awaitLines(t, ticks, 3)
	// The return of a function that only reads must outlast the agent too.
	agent.Must("call", "schedule.add", "echo", "function=test.echo", "job_args=[offline]", "days=1", "run_on_start=True", "persist=False")
	mesh.Eventually(t, "the added job to run", func() bool { return strings.Contains(agent.Must("call", "schedule.job_status", "echo"), "_last_run") })
	awaitLines(t, ticks, 2)
	agent.Kill()
	m.Start()
	agent.Start()
	m.AwaitAgent("web1")
	mesh.Eventually(t, "the offline run in the job list", func() bool {
		return strings.Contains(m.Must("run", "jobs.list_jobs", "search_function=test.echo"), "offline")
	})
	if now := next(); now != planned {
		t.Errorf("the daily job moved from %s to %s", planned, now)
	}
	if listed := m.Must("exec", "web1", "schedule.list"); strings.Contains(listed, "test.echo") || !strings.Contains(listed, "other:") {
		t.Errorf("after a restart the schedule is %s", listed)
	}
}

func TestCallChangesTheScheduleOfAMasterlessAgentBesideSalt(t *testing.T) {
	t.Parallel()
	agent := mesh.NewAgent(t, "alone", "master_type: disable")
	path := func(name string) string { return filepath.Join(agent.Dir, name) }
	appendTo := func(name string) string { return fmt.Sprintf("['echo x >>%s']", path(name)) }
	salts := "schedule:\n  __mine_interval: {function: mine.update, minutes: 60}\n  old: {function: test.ping, days: 1}\n"
	mesh.WriteFile(t, path("minion.d/_schedule.conf"), salts)
	agent.Must("call", "schedule.add", "tick", "function=cmd.run", "job_args="+appendTo("ticks"), "seconds=1", "returner=rawfile_json", fmt.Sprintf("return_kwargs={filename: %q}", path("returns")))
	agent.Must("call", "schedule.delete", "old")
	if refused := agent.Run("call", "schedule.run_job", "tick"); !strings.Contains(refused.Stdout, "no agent is running") {
		t.Errorf("run_job with no daemon: %v", refused)
	}
	if refused := agent.Run("call", "schedule.add", "bad", "function=test.ping", "when=teatime"); refused.Exit == 0 || !strings.Contains(refused.Stdout, "teatime") {
		t.Errorf("a bad time: %v", refused)
	}
	agent.Start()
	if returned := mesh.AwaitFile(t, path("returns")); !strings.Contains(returned, `"schedule": "tick"`) {
		t.Errorf("the returner got %s", returned)
	}

	agent.Must("call", "schedule.add", "rare", "function=cmd.run", "job_args="+appendTo("rare"), "once=2099-01-01T00:00:00")
	agent.Must("call", "schedule.run_job", "rare")
	mesh.AwaitFile(t, path("rare"))
	agent.Must("call", "schedule.add", "moved", "function=cmd.run", "job_args="+appendTo("moved"), "once=2099-01-01T00:00:00")
	agent.Must("call", "schedule.show_next_fire_time", "moved")
	agent.Must("call", "schedule.postpone_job", "moved", "2099-01-01T00:00:00", time.Now().Add(2*time.Second).Format("2006-01-02T15:04:05"))
	mesh.AwaitFile(t, path("moved"))

	stuck := fmt.Sprintf("echo x >>%s; while [ -e %[1]s -a ! -e %s ]; do sleep 0.1; done", path("stuck"), path("open"))
	agent.Set(fmt.Sprintf("schedule: {stuck: {function: cmd.run, args: [%q], seconds: 1}}", stuck))
	agent.Must("call", "schedule.reload")
	mesh.AwaitFile(t, path("stuck"))
	mesh.Eventually(t, "maxrunning to skip a run", func() bool {
		return strings.Contains(agent.Must("call", "schedule.job_status", "stuck"), "_skip_reason")
	})
	if runs := mesh.ReadFile(path("stuck")) + mesh.ReadFile(path("rare")) + mesh.ReadFile(path("moved")); runs != "x\nx\nx\n" {
		t.Errorf("three jobs that should have run once each wrote %q", runs)
	}
	mesh.WriteFile(t, path("open"), "")
	awaitLines(t, path("stuck"), 1)

	if listed := agent.Must("call", "schedule.list", "show_all=True"); strings.Contains(listed, "old:") || strings.Contains(listed, "__mine") {
		t.Errorf("the schedule is %s", listed)
	}
	if now := mesh.ReadFile(path("minion.d/_schedule.conf")); now != salts {
		t.Errorf("Salt's file now holds %s", now)
	}
}

func TestScheduleChangesStayOutOfASaltMinionsFolder(t *testing.T) {
	t.Parallel()
	agent := mesh.NewAgent(t, "beside")
	mesh.WriteFile(t, filepath.Join(agent.Dir, "pki", "minion", "minion.pem"), "")
	agent.Must("call", "--local", "schedule.disable")
	if written := mesh.ReadFile(filepath.Join(agent.Dir, "minion.d", "_schedule.conf")); written != "" {
		t.Errorf("Salt would read %q", written)
	}
	agent.Run("call", "--local", "schedule.is_enabled").Expect(t, 0, "False")
}
