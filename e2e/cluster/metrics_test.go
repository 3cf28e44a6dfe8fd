//go:build unix

package cluster

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestMetricsAddUpAcrossControllers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	var monitors []mesh.Monitor
	for _, controller := range c {
		monitors = append(monitors, controller.Monitor())
	}
	c.start(t)
	enrol(t, c[0].Node, "web1")
	for _, controller := range c {
		controller.Must("exec", "-t", "90", "-b", "1", "web1", "test.ping")
	}
	mesh.Eventually(t, "each batch to be counted once", func() bool {
		sum := 0.0
		for _, monitor := range monitors {
			sum += monitor.Scrape()[`brine_jobs_total{kind="batch"}`]
		}
		return sum == 3
	})
	for _, monitor := range monitors {
		monitor.Await(`brine_agents{state="up"}`, 1)
	}

	c[2].Kill()
	monitors[0].Await(`brine_controllers{state="down"}`, 1)
	monitors[0].Await(`brine_stream_replicas_current{stream="KV_brine_leases"}`, 2)
	mesh.Eventually(t, "a replica to lag", func() bool { return monitors[0].Scrape()[`brine_stream_replica_lag{stream="KV_brine_leases"}`] > 0 })
	monitors[0].AwaitHealth(http.StatusOK, "ok")

	c[1].Kill()
	monitors[0].AwaitHealth(http.StatusServiceUnavailable, "no quorum")
	monitors[0].Await("brine_quorum", 0)
	if _, claimed := monitors[0].Scrape()[`brine_agents{state="up"}`]; claimed {
		t.Error("a controller without a quorum says how many agents are up")
	}
}

func TestAlertsAndDocsNameTheMetricsThatExist(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	certificate := ca.issue("127.0.0.1", 30*day)
	controller := mesh.NewController(t, ca.trusted(), ca.served())
	agent := controller.NewAgent("web1")
	hub, web := controller.Monitor(), agent.Monitor()
	controller.Start()
	agent.Start()
	hub.Await("brine_problems", 0)
	hub.Await(`brine_certificate_expiry_timestamp_seconds{setting="tls_cert"}`, float64(certificate.NotAfter.Unix()))
	hub.Await(`brine_certificate_expiry_timestamp_seconds{setting="tls_ca"}`, float64(ca.root.NotAfter.Unix()))
	web.Await("brine_agent_connected", 0)
	_, ofController := hub.Get("/metrics")
	_, ofAgent := web.Get("/metrics")
	served := strings.Split(ofController+ofAgent, "\n")

	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(mesh.ReadFile("../../examples/monitoring/alerts.yml")), &file); err != nil || len(file.Groups) == 0 {
		t.Fatalf("no rules: %v", err)
	}
	selector := regexp.MustCompile(`(brine_\w+)(?:\{(.*?)\})?`)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			for _, used := range selector.FindAllStringSubmatch(rule.Expr, -1) {
				if !slices.ContainsFunc(served, func(line string) bool {
					return (strings.HasPrefix(line, used[1]+"{") || strings.HasPrefix(line, used[1]+" ")) && strings.Contains(line, used[2])
				}) {
					t.Errorf("%s uses %s, which no daemon serves", rule.Alert, used[0])
				}
			}
		}
	}

	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		slices.Sort(found)
		return slices.Compact(found)
	}
	_, page, _ := strings.Cut(mesh.ReadFile("../../docs/operating.md"), "## Monitoring")
	if documented, existing := names("`(brine_\\w+)", page), names(`# TYPE (brine_\w+)`, ofController+ofAgent); !slices.Equal(documented, existing) {
		t.Errorf("the manual has %q\nthe daemons have %q", documented, existing)
	}
}
