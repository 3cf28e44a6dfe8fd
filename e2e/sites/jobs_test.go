//go:build unix

package sites

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/targeting"
)

func TestTwoSites(t *testing.T) {
	t.Parallel()
	pillar := t.TempDir()
	mesh.WriteFile(t, filepath.Join(pillar, "top.sls"), "base: {p2: [db]}")
	mesh.WriteFile(t, filepath.Join(pillar, "db.sls"), "role: db")
	top := mesh.New(t, "order_masters: true", "nodegroups: {databases: 'I@role:db'}")
	startAgent(top, "hq")
	paris := join(t, top, "paris", []string{"p1", "p2"}, fmt.Sprintf("pillar_roots: {base: [%q]}", pillar))
	rome := join(t, top, "rome", []string{"r1"}, "syndic_mode: cluster", "publisher_acl_blacklist: {modules: [test.echo]}")

	t.Run("targets", func(t *testing.T) {
		expectAnswers(t, top, "hq p1 p2 r1", "*")
		expectAnswers(t, top, "p1 p2", "-G", "city:paris")
		expectAnswers(t, top, "p2", "-N", "databases")
		expectAnswers(t, top, "hq p1 r1", "-C", "not I@role:db")
		top.Must("exec", "r1", "grains.setval", "rack", "7")
		expectAnswers(t, top, "r1", "-G", "rack:7")
		if got := strings.Count(top.Must("exec", "--subset=2", "[pr]*", "test.ping"), "True"); got != 2 {
			t.Errorf("a subset of 2 reached %d", got)
		}

		top.Run("status").Expect(t, 0, "paris", "2 up, 0 down", "Agents:   4 up")
		top.Run("run", "manage.up").Expect(t, 0, "hq", "p1", "p2", "r1")
	})

	t.Run("pillar", func(t *testing.T) {
		mesh.WriteFile(t, filepath.Join(pillar, "top.sls"), "base: {p2: [db], p1: [absent]}")
		top.Run("exec", "-I", "role:db", "test.ping").Expect(t, 1, "p2", "p1", "its pillar does not compile")

		mesh.WriteFile(t, filepath.Join(pillar, "top.sls"), "base: {'p2 or G@rack:9': [db]}")
		top.Must("exec", "p1", "grains.setval", "rack", "9")
		expectAnswers(t, top, "p1 p2", "-I", "role:db")
	})

	t.Run("a site sees only its share", func(t *testing.T) {
		jid := startJob(t, top, "*1", "test.ping")
		awaitOutcomes(t, top, jid, "p1:returned r1:returned")
		awaitOutcomes(t, paris.Mesh, jid, "p1:returned")
		rome.Run("jobs", "show", startJob(t, top, "p1", "test.ping")).Expect(t, 1, "no job has the id")
	})

	t.Run("the site's blacklist", func(t *testing.T) {
		for _, batch := range [][]string{nil, {"--batch=1"}} {
			jid := startJob(t, top, append(batch, "*1", "test.echo", "x")...)
			awaitOutcomes(t, top, jid, "p1:returned r1:undelivered")
			top.Run("jobs", "show", jid, "--out=json").Expect(t, 0, "test.echo is in publisher_acl_blacklist")
		}
	})

	t.Run("a batch", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		jid := startJob(t, top, "--batch=1", "--failhard", "-L", "p1,p2,r1", "cmd.run", turns.Command())
		turns.Await("+p1")
		turns.Finish(1, "p1")
		awaitOutcomes(t, top, jid, "p1:returned p2:cancelled r1:cancelled")
		// The site's copy ends too, although no order ever came for p2.
		awaitOutcomes(t, paris.Mesh, jid, "p1:returned p2:undelivered")
		turns.Expect("+p1 -p1")

		turns = mesh.NewTurns(t)
		turns.Finish(0, "hq", "p1", "p2", "r1")
		top.Must("exec", "--batch=1", "*", "cmd.run", turns.Command())
		turns.Expect("+hq -hq +p1 -p1 +p2 -p2 +r1 -r1")
	})

	t.Run("follow, find and cancel", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		following := top.Background("exec", "--follow", "--show-jid", "p1", "cmd.run", "echo early-$((6*7)); "+turns.Command())
		following.Await("early-42")
		jid := jidPattern.FindString(following.Stdout() + following.Stderr())
		top.Run("exec", "p1", "saltutil.find_job", jid).Expect(t, 0, "cmd.run", jid)
		top.Must("jobs", "cancel", jid)
		following.Wait().Expect(t, 1, "cancelled")
		awaitOutcomes(t, top, jid, "p1:returned")
	})

	t.Run("progress", func(t *testing.T) {
		top.Must("exec", "--follow", "p1", "state.single", "test.succeed_without_changes", "name=stepping")
		if steps := countEvents(top, "salt/job/*/prog/p1/*", "stepping"); steps != 1 {
			t.Errorf("the top has %d steps", steps)
		}
	})

	t.Run("a jid that the site has used", func(t *testing.T) {
		id := jobs.NewID()
		for _, m := range []*mesh.Mesh{paris.Mesh, top} {
			request := jobs.Request{Target: targeting.Target{Expr: "p1"}, Calls: []jobs.Call{{Function: "test.ping"}}}
			if _, err := jobs.OpSubmit.Call(t.Context(), m.Admin(), jobs.Submission{ID: id, Nonce: m.Address, Request: request}); err != nil {
				t.Fatal(err)
			}
		}

		awaitOutcomes(t, paris.Mesh, string(id), "p1:returned")
		awaitOutcomes(t, top, string(id), "p1:undelivered")
		top.AwaitAgent("p1") // the site's return has come up by now
		top.Run("jobs", "show", string(id), "--out=json").Expect(t, 0, "the site has another job with the id")
	})

	t.Run("large jobs and returns", func(t *testing.T) {
		const size = 3 << 20
		from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
		mesh.WriteFile(t, from, strings.Repeat("x", size))
		top.Must("cp", "p1", from, to)
		if got := strings.Count(top.Must("exec", "p1", "cmd.run", "cat "+to), "x"); got != size {
			t.Errorf("%d of %d bytes came back", got, size)
		}
	})

	t.Run("events", func(t *testing.T) {
		top.Must("exec", "*1", "event.send", "app/hello")
		if fromParis, fromRome := countEvents(top, "app/hello", "p1"), countEvents(top, "app/hello", "r1"); fromParis != 1 || fromRome != 0 {
			t.Errorf("%d events came in mode sync, and %d in mode cluster", fromParis, fromRome)
		}
		if own, filed := countEvents(top, "salt/auth", `"p1"`), countEvents(top, "syndic/paris/salt/auth", `"p1"`); own != 0 || filed == 0 {
			t.Errorf("the site's salt/auth came %d times as the top's own, and %d under its name", own, filed)
		}
		if countEvents(top, "salt/syndic/paris/start", "paris") == 0 {
			t.Error("the syndic's start was not announced")
		}
	})

	t.Run("deleted keys", func(t *testing.T) {
		top.Must("key", "-y", "-d", "syndic:rome")
		expectAnswers(t, top, "hq p1 p2", "*")
		paris.Must("key", "-y", "-r", "p2", "--include-accepted")
		awaitText(t, top, "Agents:   2 up, 0 down", "status")
	})
}

func TestThreeLevels(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	france := join(t, top, "france", nil, "order_masters: true")
	join(t, france.Mesh, "paris", []string{"p1", "p2"})
	top.AwaitAgent("p1")
	top.AwaitAgent("p2")
	expectAnswers(t, top, "p1 p2", "-G", "city:paris")
	expectAnswers(t, top, "p1 p2", "-C", "not I@role:db")
	turns := mesh.NewTurns(t)
	turns.Finish(0, "p1", "p2")
	top.Must("exec", "--batch=1", "*", "cmd.run", turns.Command())
	turns.Expect("+p1 -p1 +p2 -p2")
	turns, jid := hold(t, top, "p1")
	france.line.cut()
	turns.Finish(0, "p1")
	awaitOutcomes(t, france.Mesh, jid, "p1:returned")
	france.line.mend()
	expectOnce(t, top, turns, jid, "p1")
	if countEvents(top, "syndic/france/syndic/paris/salt/auth", `"p1"`) == 0 {
		t.Error("the lowest controller's events have not come up")
	}
}
