//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func TestJoinTokensAreOnTheRecord(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "auto_accept: false")
	rita := addUser(t, m, "rita", "--role", "admin")
	secretOf := func(printed string) string {
		token, err := trust.ParseJoinToken(strings.TrimSpace(printed))
		if err != nil {
			t.Fatal(err)
		}
		return token.Secret
	}

	revoked, left, roots := rita.Must("token", "--ids", "web*"), rita.Must("token", "--ids", "db*"), m.Must("token")
	rita.Must("token", "--revoke", strings.TrimSpace(revoked))
	// An event is stored before its command ends.
	m.Run("events", "--no-follow", "brine/token/create").Expect(t, 0, `"user": "rita"`, `"ids": "web*"`)
	m.Run("events", "--no-follow", "brine/token/revoke").Expect(t, 0, `"user": "rita"`, `"ids": "web*"`)

	m.Run("user", "remove", "rita").Expect(t, 0, "revoked with it: 1")
	refused, enrolled := m.NewAgent("db1"), m.NewAgent("db2")
	refused.Start("--join", strings.TrimSpace(left))
	enrolled.Start("--join", strings.TrimSpace(roots))
	refused.AwaitLog(notAllowed)
	m.AwaitAgent("db2")

	m.Must("token", "--revoke", strings.TrimSpace(roots))
	if events := storedEvents(m, "brine/token/revoke"); strings.Count(events, "digest") != 3 {
		t.Errorf("the revocations: %s", events)
	}
	record := storedEvents(m, "*") + m.Log()
	for _, token := range []string{revoked, left, roots} {
		if strings.Contains(record, secretOf(token)) {
			t.Error("a token's secret is on the record")
		}
	}
}

func TestAJobSaysWhatStartedIt(t *testing.T) {
	t.Parallel()
	r := reactions{t, mesh.TempDir(t)}
	there, here := r.file("there", "a: {local.test.fib: [tgt: web1, arg: [3]]}"), r.file("here", "a: {caller.test.echo: [args: [x]]}")
	m := mesh.New(t, "reactor: [go: "+there+"]", "schedule: {census: {function: manage.up, days: 1, run_on_start: true}}")
	m.Agent("web1", "startup_states: highstate", "reactor: [go: "+here+"]",
		"schedule: {nightly: {function: test.version, days: 1, run_on_start: true}}")
	m.Must("exec", "web1", "event.send", "go")

	for function, want := range map[string]string{
		"manage.up": "schedule census", "test.version": "schedule nightly", "state.highstate": "startup_states",
		"test.fib": "reaction " + there, "test.echo": "reaction " + here, "event.send": "",
	} {
		var listed []jobs.Summary
		mesh.Eventually(t, "a run of "+function, func() bool {
			listed = fromJSON[[]jobs.Summary](t, m.Must("jobs", "list", "--out=json", "--function", function))
			return len(listed) > 0
		})

		jid := string(listed[0].ID)
		if shown := fromJSON[jobs.Summary](t, m.Must("jobs", "show", jid, "--out=json")); listed[0].StartedBy != want || shown.StartedBy != want {
			t.Errorf("%s is listed as started by %q, and shown as by %q; want %q", function, listed[0].StartedBy, shown.StartedBy, want)
		}

		m.Run("jobs", "list", "--function", function).Expect(t, 0, want)
		m.Run("jobs", "show", jid).Expect(t, 0, want)
	}
	m.Run("run", "jobs.list_jobs", "search_function=test.version", "--out=json").Expect(t, 0, `"User": "root"`)

	// A user cannot put the blame on a schedule.
	client := jobs.NewClient(mesh.Connect(t, addUser(t, m, "ann", "--role", "viewer").file))
	request := jobs.Request{Runner: true, Calls: []jobs.Call{{Function: "jobs.master"}}, Schedule: "nightly", Trigger: "startup_states"}
	id, err := client.Submit(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if shown := fromJSON[jobs.Summary](t, m.Must("jobs", "show", string(id), "--out=json")); shown.StartedBy != "" {
		t.Errorf("ann's job was started by %q", shown.StartedBy)
	}
}

func TestARunThatACrashCutsOffSaysWhatStartedIt(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	file := reactions{t, mesh.TempDir(t)}.file("slow", `a: {caller.cmd.run: [args: ["`+g.wait()+`"]]}`)
	m := mesh.New(t)
	agent := m.Agent("web1", "reactor: [go: "+file+"]")
	m.Must("exec", "web1", "event.send", "go")
	g.awaitArrival()
	agent.Kill()
	agent.Start()

	var listed []jobs.Summary
	mesh.Eventually(t, "the run to be reported", func() bool {
		listed = fromJSON[[]jobs.Summary](t, m.Must("jobs", "list", "--out=json", "--function", "cmd.run"))
		return len(listed) > 0
	})
	if listed[0].StartedBy != "reaction "+file {
		t.Errorf("it was started by %q", listed[0].StartedBy)
	}
}

func TestAViewerIsNotToldWhyAReturnerFails(t *testing.T) {
	t.Parallel()
	// The error names the folder, as a database's would quote the event that it refuses.
	folder := filepath.Join(t.TempDir(), pillarCanary)
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	m := mesh.New(t, "event_return: rawfile_json", "rawfile_json.filename: "+folder)
	viewer := addUser(t, m, "vera", "--role", "viewer")
	mesh.Eventually(t, "the status to give the reason", func() bool {
		return strings.Contains(m.Run("status").Stdout, pillarCanary)
	})

	shown := viewer.Run("status", "--out=json").Stdout
	if !strings.Contains(shown, "the returner rawfile_json fails") || strings.Contains(shown, pillarCanary) {
		t.Errorf("the viewer's status: %s", shown)
	}
}

func TestAViewerReadsNoPillarTargetAndNoEventData(t *testing.T) {
	t.Parallel()
	s := newSite(t, "pillar/top.sls", pillarForAll, "pillar/data.sls", "secret: "+pillarCanary)
	s.Set("reactor: [go: " + reactions{t, s.dir}.file("odd", "a: {local.test.ping: [tgt: web1, tgt_type: {{ data.data.word }}]}") + "]")
	s.Restart()
	s.Agent("web1")
	viewer, g := addUser(t, s.Mesh, "vera", "--role", "viewer"), newGate(t)

	jids := []string{
		startJob(t, s.Mesh, "-I", "secret:"+pillarCanary, "cmd.run", g.wait()),
		startJob(t, s.Mesh, "-J", "secret:"+pillarCanary, "test.ping"),
		startJob(t, s.Mesh, "-b", "1", "-C", "web* and I;@secret;"+pillarCanary, "test.ping"),
	}
	g.awaitArrival()
	s.Must("exec", "web*", "event.send", "go", "word="+pillarCanary)
	mesh.Eventually(t, "the status to quote the event", func() bool { return strings.Contains(s.Run("status").Stdout, pillarCanary) })

	looks := [][]string{
		{"status"}, {"status", "--out=json"}, {"events", "--no-follow"}, {"jobs", "list", "--out=json"},
		{"run", "jobs.list_jobs"}, {"run", "jobs.active"}, {"run", "jobs.last_run", "function=cmd.run"},
	}
	for _, jid := range jids {
		looks = append(looks, []string{"jobs", "show", jid, "--out=json"}, []string{"run", "jobs.print_job", jid})
	}
	for _, args := range looks {
		if shown := viewer.Run(args...); shown.Stdout == "" || strings.Contains(shown.Stdout+shown.Stderr, pillarCanary) {
			t.Errorf("%v: %.600s", args, shown)
		}
	}
	viewer.Run("status").Expect(t, 1, "a reaction has failed")
	viewer.Run("jobs", "list").Expect(t, 0, "web*", "[hidden]")

	// A search that finds the job would spell its target out.
	for _, args := range [][]string{{"jobs", "list", "--target", "secret:c*"}, {"run", "jobs.list_jobs", "search_target=secret:c*"}} {
		if strings.Contains(viewer.Must(args...), jids[0]) || !strings.Contains(s.Must(args...), jids[0]) {
			t.Errorf("%v must find the job for the admin alone", args)
		}
	}

	conn := mesh.Connect(t, viewer.file).Conn
	for subject, body := range map[string]string{"status": "", "jobs.list": "", "jobs.find": jids[0], "jobs.returns": jids[1]} {
		reply, err := conn.Request("brine.user.vera.api."+subject, []byte(body), mesh.WaitLimit)
		if err != nil {
			t.Fatal(err)
		}
		has := func(mark string) bool { return strings.Contains(string(reply.Data), mark) }
		if has(pillarCanary) || !slices.ContainsFunc([]string{"[hidden]", "a reaction has failed"}, has) {
			t.Errorf("%s: %.600s", subject, reply.Data)
		}
	}
}
