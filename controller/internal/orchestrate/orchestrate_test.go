package orchestrate_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/controller/internal/meshtest"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// play is an orchestration that has begun on the controller a, with b beside it, for the agents db and web.
type play struct {
	*meshtest.Mesh
	t       *testing.T
	id      jobs.ID
	a, b    *meshtest.Controller
	db, web *meshtest.Agent
}

func begin(t *testing.T, m *meshtest.Mesh, steps ...string) *play {
	p := &play{Mesh: m, t: t, a: m.Controller("a"), b: m.Controller("b"), db: m.Agent("db"), web: m.Agent("web")}
	p.write("play.sls", strings.Join(steps, "\n"))

	// Only a controller that the owner knows of keeps the version of the trees that the job begins on.
	m.Pass(time.Second)

	call := jobs.Call{Function: "state.orchestrate", Args: []jobs.Value{jobs.Text("play")}}
	p.id = p.a.Submit(jobs.Request{Runner: true, Calls: []jobs.Call{call}})
	return p
}

func (p *play) write(name, text string) {
	p.t.Helper()
	meshtest.Check(p.t, os.WriteFile(filepath.Join(p.StateTree, name), []byte(text), 0o600))
}

// ping returns a step that starts a job on an agent.
func ping(id, agent string, more ...string) string {
	return fmt.Sprintf("%s: {salt.function: [name: test.ping, tgt: %s, %s]}", id, agent, strings.Join(more, ", "))
}

// waitFor returns a step that waits for the event "ready" from db.
func waitFor(id string, seconds int, more ...string) string {
	return fmt.Sprintf("%s: {salt.wait_for_event: [name: ready, id_list: [db], timeout: %d, %s]}",
		id, seconds, strings.Join(more, ", "))
}

func (p *play) awaitJob(agent *meshtest.Agent) jobs.ID {
	p.t.Helper()
	p.Await("a job on "+agent.ID, func() bool { return len(agent.Running()) > 0 || p.Report(p.id).Done })
	if len(agent.Running()) == 0 {
		p.t.Fatalf("%s got no job: %+v", agent.ID, p.Report(p.id).Results)
	}
	return agent.Running()[0]
}

func (p *play) finishNext(agent *meshtest.Agent, retcode int) {
	p.t.Helper()
	agent.Finish(p.awaitJob(agent), retcode)
}

func (p *play) expectTaken(db, web int) {
	p.t.Helper()
	if len(p.db.Taken()) != db || len(p.web.Taken()) != web {
		p.t.Fatalf("db has taken %v and web %v; want %d and %d jobs", p.db.Taken(), p.web.Taken(), db, web)
	}
}

// expectResults waits for the end, and compares whether each step has succeeded. It returns their comments.
func (p *play) expectResults(want map[string]bool) (comments map[string]string) {
	p.t.Helper()
	returned := p.AwaitDone(p.id).Results[0].Value
	var whole struct {
		Data map[string]map[string]struct {
			ID      string `json:"__id__"`
			Result  bool   `json:"result"`
			Comment string `json:"comment"`
		} `json:"data"`
	}
	if err := returned.Decode(&whole); err != nil {
		p.t.Fatalf("%v in %v", err, returned)
	}

	got, comments := map[string]bool{}, map[string]string{}
	for _, step := range whole.Data["a_master"] {
		got[step.ID], comments[step.ID] = step.Result, step.Comment
	}
	if !maps.Equal(got, want) {
		p.t.Fatalf("the steps gave %v, want %v: %v", got, want, returned)
	}
	return comments
}

func TestStepsRunInTurnAndAFailureStopsWhatRequiresIt(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, ping("first", "db"), ping("needs", "web", "require: [first]"),
			ping("mends", "web", "onfail: [first]"))
		p.awaitJob(p.db)
		m.Pass(meshtest.LostAfter)
		p.expectTaken(1, 0)

		p.finishNext(p.db, 1)
		p.finishNext(p.web, 0)
		p.expectResults(map[string]bool{"first": false, "needs": false, "mends": true})
		p.expectTaken(1, 1)
	})
}

func TestASuccessorKeepsThePlanAndStartsNoJobTwice(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, ping("ended", "db"), ping("running", "web"), ping("waiting", "db"))
		p.finishNext(p.db, 0)
		p.awaitJob(p.web)

		p.a.Crash()
		p.write("play.sls", "{{ this is not rendered }}")
		m.Pass(2 * meshtest.Takeover)
		p.expectTaken(1, 1)

		p.finishNext(p.web, 0)
		p.finishNext(p.db, 0)
		p.expectResults(map[string]bool{"ended": true, "running": true, "waiting": true})
		p.expectTaken(2, 1)
		if steps := len(m.Entries(jobs.KindProgress)); steps != 3 {
			t.Errorf("%d results are stored for 3 steps", steps)
		}
	})
}

func TestAFailureThatCameWhileNobodyOwnedTheOrchestrationCounts(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, ping("first", "db"), ping("second", "web", "require: [first]"))
		p.awaitJob(p.db)
		p.a.Crash()
		p.finishNext(p.db, 1)

		p.expectResults(map[string]bool{"first": false, "second": false})
		p.expectTaken(1, 0)
	})
}

func TestAStepOnTheControllerIsLostWithItAndNotRepeated(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, "local: {module.run: [test.sleep: [length: 60]]}", ping("after", "web", "require: [local]"))
		m.Pass(10 * time.Second)
		p.a.Crash()

		comments := p.expectResults(map[string]bool{"local": false, "after": false})
		if !strings.Contains(comments["local"], "lost") {
			t.Errorf("the step says %q", comments["local"])
		}
		p.expectTaken(0, 0)
	})
}

func TestAWaitSeesAnEventFromTheStepBeforeItThroughATakeover(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, ping("restart", "db"), waitFor("wait", 5), waitFor("again", 5, "require: [restart]"))
		p.awaitJob(p.db)
		p.a.Crash()
		if fates := p.db.Deliver(p.db.Event("ready")); !slices.Equal(fates, []bus.RecordStatus{bus.Stored}) {
			t.Fatalf("the event's fate is %v", fates)
		}
		p.finishNext(p.db, 0)

		// One event serves one wait.
		p.expectResults(map[string]bool{"restart": true, "wait": true, "again": false})
	})
}

func TestATakeoverDoesNotGiveAWaitMoreTime(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, waitFor("wait", 30))
		m.Pass(10 * time.Second)
		p.a.Crash()

		m.Pass(18 * time.Second)
		if m.Report(p.id).Done {
			t.Fatal("the wait has ended early")
		}
		m.Pass(4 * time.Second)
		if !m.Report(p.id).Done {
			t.Fatal("the wait has outlasted its timeout")
		}
		p.expectResults(map[string]bool{"wait": false})
	})
}

func TestACancellationReachesTheRunningJobAndStartsNoMore(t *testing.T) {
	for _, crash := range []bool{false, true} {
		meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
			p := begin(t, m, ping("running", "db"), ping("waiting", "web"))
			child := p.awaitJob(p.db)
			if crash {
				p.a.Crash()
			}
			meshtest.Check(t, p.b.Dispatch.Cancel(t.Context(), jobs.Intervention{ID: p.id, User: "ann"}))

			if result := m.AwaitDone(p.id).Results[0]; result.Succeeded() {
				t.Errorf("with crash=%v, the orchestration has succeeded: %v", crash, result.Value)
			}
			if by := m.AwaitDone(child).CancelledBy; by != "ann" {
				t.Errorf("with crash=%v, its job was cancelled by %q", crash, by)
			}
			p.expectTaken(1, 0)
		})
	}
}

func TestAnOrchestrationThatStartsItselfEnds(t *testing.T) {
	meshtest.Run(t, func(t *testing.T, m *meshtest.Mesh) {
		p := begin(t, m, "self: {salt.runner: [name: state.orchestrate, mods: play]}")
		p.expectResults(map[string]bool{"self": false})

		const limit = 20
		if started := len(m.Entries(jobs.KindJob)); started != limit {
			t.Errorf("it ran %d deep, want %d", started, limit)
		}
	})
}
