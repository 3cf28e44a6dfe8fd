package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestMetricsFollowTheMesh(t *testing.T) {
	t.Parallel()
	controller := mesh.NewController(t, "publisher_acl_blacklist: {modules: [test.echo]}")
	agent := controller.NewAgent("web1", "acceptance_wait_time: 0.1")
	agent.Env = append(agent.Env, mesh.NameVariable+"=web1")
	hub, web := controller.Monitor(), agent.Monitor()
	controller.Start()
	agent.Start()
	hub.AwaitHealth(http.StatusOK, "ok")
	hub.Await("brine_keys_pending", 1)
	web.AwaitHealth(http.StatusServiceUnavailable, "not connected")
	mesh.Eventually(t, "a refusal", func() bool { return hub.Scrape()[`brine_admissions_total{result="refused"}`] > 0 })
	controller.Must("key", "-y", "-a", "web1")
	web.AwaitHealth(http.StatusOK, "ok")
	hub.Await(`brine_agents{state="up"}`, 1)

	controller.Must("exec", "-t", "90", "web1", "test.ping")
	controller.Run("exec", "-t", "90", "-L", "web1,nobody", "cmd.run", "exit 3").Expect(t, 1)
	controller.Must("run", "test.arg")
	controller.Run("exec", "db*", "test.ping").Expect(t, 2)
	controller.Run("exec", "web1", "test.echo", "no").Expect(t, 1, "publisher_acl_blacklist")
	for series, want := range map[string]float64{
		`brine_jobs_total{kind="job"}`:                    2,
		`brine_jobs_total{kind="batch"}`:                  0,
		`brine_job_outcomes_total{outcome="succeeded"}`:   2,
		`brine_job_outcomes_total{outcome="failed"}`:      1,
		`brine_job_outcomes_total{outcome="undelivered"}`: 1,
		`brine_job_latency_seconds_count{kind="job"}`:     2,
		`brine_job_latency_seconds_count{kind="runner"}`:  1,
		`brine_job_refusals_total{reason="no_targets"}`:   1,
		`brine_denials_total{reason="forbidden"}`:         1,
		`brine_keys_pending`:                              0,
		`brine_problems`:                                  0,
	} {
		hub.Await(series, want)
	}
	if got := hub.Scrape(); got[`brine_job_latency_seconds_sum{kind="job"}`] <= 0 || got[`brine_records_total{fate="stored"}`] < 2 {
		t.Errorf("no latency, or under two records, in %v", got)
	}
	web.Await(`brine_agent_job_duration_seconds_count{outcome="failed"}`, 1)
	web.Await("brine_agent_outbox_records", 0)
	if _, body := hub.Get("/metrics"); strings.Contains(body, "web1") {
		t.Error("a series names an agent")
	}
	if status, _ := hub.Get("/debug/pprof/"); status != http.StatusNotFound {
		t.Errorf("another path has the status %d", status)
	}

	turns := mesh.NewTurns(t)
	controller.Must("exec", "--async", "web1", "cmd.run", turns.Command())
	web.Await("brine_agent_jobs_running", 1)
	controller.Stop()
	turns.Finish(0, "web1")
	web.Await("brine_agent_connected", 0)
	web.Await("brine_agent_outbox_records", 1)
	age := web.Scrape()["brine_agent_outbox_age_seconds"]
	agent.Restart()
	web.Await("brine_agent_outbox_records", 1)
	if later := web.Scrape()["brine_agent_outbox_age_seconds"]; age <= 0 || later < age {
		t.Errorf("the return's age was %v, and after a restart %v", age, later)
	}
	controller.Start()
	web.Await("brine_agent_outbox_age_seconds", 0)
	agent.Stop()
	hub.Await(`brine_agents{state="down"}`, 1)

	agent.Set("metrics_address: " + hub.Address)
	agent.Run("agent").Expect(t, 1, "metrics_address", "address already in use")
	mesh.NewController(t, "metrics_address: localhost").Run("controller").Expect(t, 1, "metrics_address", "missing port")
}
