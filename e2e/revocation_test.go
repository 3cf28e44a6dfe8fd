//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// start runs "brine exec --async", and returns the job's id.
func (p person) start(t *testing.T, args ...string) string {
	t.Helper()
	return jidIn(t, p.Must(append([]string{"exec", "--async"}, args...)...))
}

func loginOf(t *testing.T, m *mesh.Mesh, name string) person {
	t.Helper()
	p := workstation(t)
	mesh.WriteFile(t, p.file, m.Must("user", "mesh"))
	p.Must("jobs", "list", "-T", "-a", "sharedsecret", "--username", name, "--password", "sesame")
	return p
}

func expectCancelled(t *testing.T, m *mesh.Mesh, jid, agent, reason string) {
	t.Helper()
	if got := awaitOutcome(t, m, jid, agent, jobs.Cancelled); !strings.Contains(got.Reason, reason) {
		t.Errorf("%s was cancelled because %q, want %q", agent, got.Reason, reason)
	}
}

func TestRemovalCancelsWhatHasNotStarted(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t)
	s.Agent("web1")
	s.Agent("web2")
	away := s.Agent("away")
	away.Stop()
	awaitOffline(t, s.Mesh, "away")
	ann, bob := addUser(t, s.Mesh, "ann", "--grants", "[cmd.run, '@runner']"), addUser(t, s.Mesh, "bob", "--grants", "[cmd.run]")

	slot, step := newGate(t), newGate(t)
	s.write("salt/steps.sls", `
first: {salt.function: [name: cmd.run, tgt: web1, arg: ["`+step.wait()+`"]]}
here: {file.managed: [name: OUT/here, contents: ran]}
there: {salt.function: [name: cmd.run, tgt: web2, arg: [touch OUT/there]]}
`)
	batch := ann.start(t, "-b", "1", "web*", "cmd.run", slot.wait())
	queued := ann.start(t, "--queue", "1h", "away", "cmd.run", "touch "+filepath.Join(s.dir, "queued"))
	kept := bob.start(t, "--queue", "1h", "away", "cmd.run", "true")
	orchestration := jidIn(t, ann.Run("run", "--async", "state.orchestrate", "steps").Stderr)
	slot.awaitArrival()
	step.awaitArrival()

	// The name's next holder revives nothing.
	s.Must("user", "remove", "ann")
	addUser(t, s.Mesh, "ann", "--grants", "[cmd.run, '@runner']")
	slot.open()
	step.open()
	away.Start()

	expectCancelled(t, s.Mesh, batch, "web2", "ann was removed")
	expectCancelled(t, s.Mesh, queued, "away", "ann was removed")
	if result := awaitOutcome(t, s.Mesh, batch, "web1", jobs.Returned); !result.Succeeded() {
		t.Errorf("the slot that was running: %+v", result)
	}
	awaitOutcome(t, s.Mesh, kept, "away", jobs.Returned)
	s.Run("jobs", "watch", orchestration).Expect(t, 1, "ann was removed")
	for _, name := range []string{"queued", "here", "there"} {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			t.Errorf("%q ran after the removal", name)
		}
	}
}

func TestRemovalCancelsAJobThatWaitsOnItsAgent(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1", "process_count_max: 1")
	ann, g := addUser(t, m, "ann", "--grants", "[cmd.run]"), newGate(t)
	running := ann.start(t, "web1", "cmd.run", g.wait())
	g.awaitArrival()

	ran := filepath.Join(mesh.TempDir(t), "ran")
	waiting := []string{
		ann.start(t, "web1", "cmd.run", "touch "+ran),
		ann.start(t, "-b", "1", "web1", "cmd.run", "touch "+ran),
	}
	for _, jid := range waiting {
		mesh.Eventually(t, "the agent to take "+jid, func() bool {
			return strings.Contains(m.Must("exec", "web1", "saltutil.find_job", jid), "cmd.run")
		})
	}

	m.Must("user", "remove", "ann")
	for _, jid := range waiting {
		expectCancelled(t, m, jid, "web1", "was removed")
	}
	g.open()
	if result := awaitOutcome(t, m, running, "web1", jobs.Returned); !result.Succeeded() {
		t.Errorf("the job that was running: %+v", result)
	}
	m.Must("exec", "web1", "cmd.run", "test ! -e "+ran)
}

func TestWaitingJobsFollowTheSettingsAndOutlastALogin(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	// One file is rewritten, since the lists of several add up.
	grants := filepath.Join(t.TempDir(), "grants")
	mesh.WriteFile(t, grants, "publisher_acl: {cy: [test.echo]}\nexternal_auth: {sharedsecret: {'*': [test.echo]}}")
	m := mesh.New(t, "sharedsecret: sesame", "include: "+grants)
	away := m.Agent("away")
	away.Stop()
	awaitOffline(t, m, "away")

	queue := []string{"--queue", "1h", "away", "test.echo", "x"}
	narrowed, narrowedLogin := addUser(t, m, "cy").start(t, queue...), loginOf(t, m, "bob").start(t, queue...)
	dee := loginOf(t, m, "dee")
	removed := dee.start(t, queue...)
	// Without -T, the login ends with the command.
	loggedOut := person{Node: m.Node}.start(t, append(queue, "-a", "sharedsecret", "--username", "ann", "--password", "sesame")...)
	awaitEvent(t, m, "brine/logout", `"user": "ann"`)

	m.Run("user", "remove", "sharedsecret:dee").Expect(t, 0, "ended: 1")
	dee.Run("jobs", "list").Expect(t, 1, "was ended")
	loginOf(t, m, "dee").Run("jobs", "show", removed).Expect(t, 1, "no job has the id")
	afterwards := loginOf(t, m, "dee").start(t, queue...)
	loginOf(t, m, "dee").Run("jobs", "show", afterwards).Expect(t, 0, "test.echo")

	mesh.WriteFile(t, grants, "publisher_acl: {cy: [test.ping]}\n"+
		"external_auth: {sharedsecret: {bob: [{'web*': [test.echo]}], '*': [test.echo]}}")
	m.Restart()
	m.AwaitReady()
	away.Start()
	expectCancelled(t, m, narrowed, "away", "the grants of cy")
	expectCancelled(t, m, narrowedLogin, "away", "the grants of bob")
	expectCancelled(t, m, removed, "away", "dee was removed")
	awaitOutcome(t, m, loggedOut, "away", jobs.Returned)
	awaitOutcome(t, m, afterwards, "away", jobs.Returned)
}

func TestAReissuedNameHasNothingOfItsFormerHolder(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	g := newGate(t)
	former := addUser(t, m, "ann", "--grants", "[cmd.run]")
	finished, running := former.start(t, "web1", "cmd.run", "echo "+pillarCanary), former.start(t, "web1", "cmd.run", g.wait())
	former.Run("jobs", "watch", finished).Expect(t, 0, pillarCanary)
	g.awaitArrival()

	m.Must("user", "remove", "ann")
	plain := addUser(t, m, "ann", "--grants", "[cmd.run]")
	plain.Run("jobs", "show", finished).Expect(t, 1, "no job has the id")
	plain.Run("jobs", "cancel", running).Expect(t, 1, "is not ann's")
	plain.Run("exec", "web1", "cmd.run", "echo mine").Expect(t, 0, "mine")
	if listed := fromJSON[[]jobs.Summary](t, plain.Must("jobs", "list", "--out=json")); len(listed) != 1 {
		t.Errorf("the new holder's list: %+v", listed)
	}

	m.Must("user", "remove", "ann")
	viewer := addUser(t, m, "ann", "--role", "viewer")
	for _, args := range [][]string{
		{"jobs", "show", finished}, {"run", "jobs.lookup_jid", finished}, {"run", "jobs.list_jobs"}, {"events", "--no-follow"},
	} {
		if shown := viewer.Must(args...); strings.Contains(shown, pillarCanary) || !strings.Contains(shown, "[hidden]") {
			t.Errorf("%v: %.500s", args, shown)
		}
	}
}

func TestARestoreSuspendsUsersAndDropsTokensAndLogins(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, logins, "auto_accept: false")
	leaver, stayer := addUser(t, m, "leaver", "--role", "admin"), addUser(t, m, "stayer", "--role", "admin")
	viewer, login := addUser(t, m, "vera", "--role", "viewer"), loginOf(t, m, "ann")
	token := strings.TrimSpace(m.Must("token"))
	backup := filepath.Join(t.TempDir(), "backup")
	m.Must("backup", backup)
	m.Must("user", "remove", "leaver")

	m.Stop()
	if err := os.RemoveAll(m.DataDir); err != nil {
		t.Fatal(err)
	}
	m.Run("restore", backup).Expect(t, 0, "brine user confirm")
	m.Start()
	m.AwaitReady()

	leaver.Run("user", "confirm", "leaver").Expect(t, 1, "suspended")
	stayer.Run("status").Expect(t, 1, "brine user confirm stayer")
	login.Run("jobs", "list").Expect(t, 1, "log in again")
	m.Run("user", "list").Expect(t, 0, "suspended", "brine user confirm")
	agent := m.NewAgent("web1")
	agent.Start("--join", token)
	agent.AwaitLog(notAllowed)

	m.Run("user", "confirm", "stayer", "typo").Expect(t, 1, "nobody was confirmed")
	m.Run("user", "confirm", "stayer").Expect(t, 0, "Confirmed stayer")
	stayer.Must("events", "--no-follow")
	viewer.Run("status").Expect(t, 1, "suspended")
	stayer.Must("user", "remove", "leaver")
	stayer.Run("user", "confirm", "--all").Expect(t, 0, "Confirmed vera.")
	viewer.Must("key")
	for _, user := range fromJSON[[]admin.User](t, m.Must("user", "list", "--out=json")) {
		if user.Suspended || user.Name == "leaver" {
			t.Errorf("left behind: %+v", user)
		}
	}
	awaitEvent(t, m, "brine/user/confirm", `"name": "vera"`, `"user": "stayer"`)
	awaitEvent(t, m, "brine/restore", `"user": "`)
}
