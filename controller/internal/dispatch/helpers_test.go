package dispatch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// expectOutcomes compares a job's results with a text such as "db:lost web:returned".
func expectOutcomes(t *testing.T, report *jobs.Report, want string) {
	t.Helper()
	var got []string
	for _, result := range report.Results {
		got = append(got, result.Agent+":"+string(result.Outcome))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the outcomes are %q, want %q: %+v", got, want, report.Results)
	}
}

// expectOrders compares the actions of all orders about a job that an agent has got.
func expectOrders(t *testing.T, agent *meshtest.Agent, id jobs.ID, want ...bus.Action) {
	t.Helper()
	var got []bus.Action
	for _, order := range agent.Orders(id) {
		got = append(got, order.Action)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s got the orders %q, want %q", agent.ID, got, want)
	}
}
