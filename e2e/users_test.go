//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	pillarCanary = "canary-of-the-pillar"
	logins       = "sharedsecret: sesame\nexternal_auth: {sharedsecret: {ann: ['.*', '@jobs'], bob: [{'web*': [test.ping]}]}}"
)

func TestGrantsHoldAtEveryEntryPoint(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "publisher_acl: {'car*': [test.echo]}\npublisher_acl_blacklist: {modules: ['system.*'], users: [mallory]}")
	m.Agent("web1", "grains: {role: app}")
	m.Agent("db1", "grains: {role: app}")
	trace := filepath.Join(t.TempDir(), "trace")
	touch := "touch " + trace
	carol := addUser(t, m, "carol", "--grants", "[{'web*': [cmd.run, test.ping]}, {'@runner': [test.arg]}]")

	carol.Run("exec", "web1", "cmd.run", "echo allowed").Expect(t, 0, "allowed")
	carol.Run("exec", "-b", "1", "*", "test.echo", "from the settings").Expect(t, 0, "web1", "db1")
	carol.Run("run", "test.arg", "fine").Expect(t, 0, "fine")
	if got := carol.Must("exec", "--preview-target", "*"); !strings.Contains(got, "db1") {
		t.Errorf("carol may run test.echo on db1, and the preview is %q", got)
	}
	for reason, args := range map[string][]string{
		"cmd.run on db1":      {"exec", "db1", "cmd.run", touch},
		"run on db1":          {"exec", "--async", "-C", "web1 or G@role:app", "cmd.run", touch},
		"n on db1":            {"exec", "-b", "1", "*", "cmd.run", touch},
		" on db1":             {"exec", "--subset", "1", "*", "cmd.run", touch},
		"run cmd.shell":       {"exec", "web1", "cmd.run,cmd.shell", touch, ",", touch},
		"returners":           {"exec", "--return", "rawfile_json", "--return_kwargs", "{filename: " + trace + "}", "web1", "test.ping"},
		"executors":           {"exec", "--module-executors", "direct_call", "web1", "test.ping"},
		"by pillar":           {"exec", "-C", "web1 and not I@a:b", "cmd.run", touch},
		"salt.cmd as a":       {"run", "salt.cmd", "cmd.run", touch},
		"key.list_all":        {"key", "-yd", "db1"},
		"takes the role":      {"token"},
		"the role admin":      {"user", "add", "eve", "--role", "admin", "--file", "-"},
		"credential with the": {"files", "push"},
		"manage.status":       {"status"},
		"cp.recv":             {"cp", "web1", carol.file, trace},
	} {
		carol.Run(args...).Expect(t, 1, reason)
	}
	client := jobs.NewClient(mesh.Connect(t, carol.file))
	_, err := client.Submit(t.Context(), jobs.Request{Runner: true, Wheel: true, User: "root", Calls: []jobs.Call{{Function: "key.delete", Args: []jobs.Value{jobs.Text("db1")}}}})
	if bus.CodeOf(err) != bus.Denied {
		t.Errorf("a wheel function: %v", err)
	}
	dave := addUser(t, m, "dave", "--grants", "['.*', {'@runner': [test.arg]}]")
	_, err = jobs.NewClient(mesh.Connect(t, dave.file)).Submit(t.Context(), jobs.Request{Runner: true, Returners: []string{"syslog"}, Calls: []jobs.Call{{Function: "test.arg"}}})
	if bus.CodeOf(err) != bus.Denied || !strings.Contains(err.Error(), "returners") {
		t.Errorf("a runner with a returner: %v", err)
	}
	if _, err := os.Stat(trace); err == nil {
		t.Error("a refused job ran")
	}
	m.Run("exec", "db1", "test.ping").Expect(t, 0)
	awaitEvent(t, m, "brine/refused", `"user": "carol"`, "may not run cmd.run on db1")

	id, err := client.Submit(t.Context(), jobs.Request{Runner: true, User: "root", Calls: []jobs.Call{{Function: "test.arg"}}})
	if err != nil {
		t.Fatal(err)
	}
	m.Run("jobs", "show", string(id), "--out=json").Expect(t, 0, `"user": "carol"`, `"asker": "user:carol"`)

	// The blacklist binds the admin, and what the controller starts by itself.
	m.Run("exec", "web1", "system.nothing").Expect(t, 1, "publisher_acl_blacklist")
	m.Run("run", "salt.execute", "web1", "system.nothing").Expect(t, 1, "publisher_acl_blacklist")
	addUser(t, m, "mallory", "--role", "admin").Run("exec", "web1", "test.ping").Expect(t, 1, "publisher_acl_blacklist")
}

func TestEveryRequestOfAViewerIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	viewer := addUser(t, m, "vera", "--role", "viewer")
	control := mesh.Connect(t, viewer.file)

	// Their handlers filter, or check the request's content; the other tests cover that.
	open := []string{
		"jobs.id", "jobs.submit", "jobs.resolve", "jobs.activity", "jobs.list", "jobs.locate", "jobs.cancel", "jobs.pause", "jobs.resume",
		"ledger.read", "ledger.blob", "ledger.before", "ledger.extent", "runners.list", "keys.list", "keys.change",
		"users.mesh", "sessions.show", "sessions.close", "status",
	}

	ask := func(control *bus.Control, op string) error {
		_, err := bus.ControlOp[*struct{}, jobs.Value](op).Call(t.Context(), control, nil)
		return err
	}

	nobody := m.Admin().For(bus.NewSessionToken())
	for _, op := range controlOps(t) {
		if err := ask(nobody, op); bus.CodeOf(err) != bus.Denied {
			t.Errorf("%s with a junk session: %v", op, err)
		}
		if slices.Contains(open, op) {
			continue
		}
		if err := ask(control, op); bus.CodeOf(err) != bus.Denied {
			t.Errorf("%s by a viewer: %v", op, err)
		}
	}

	for _, subject := range []string{"brine.ctl.status", "brine.api.status", "brine.user.root.ctl", "brine.up.web1.deliver", "$JS.API.INFO"} {
		_ = control.Conn.Publish(subject, nil) // the server's refusal comes later
		expectViolation(t, control.Conn, subject)
	}

	for _, subject := range []string{">", "brine.events.>", "brine.reply.root.>", "brine.user.>", "_INBOX.>"} {
		_, _ = control.Conn.SubscribeSync(subject)
		expectViolation(t, control.Conn, subject)
	}

	m.Agent("web1")
	viewer.Run("exec", "*", "test.ping").Expect(t, 0, "True")
	viewer.Run("status").Expect(t, 0)
	viewer.Run("key").Expect(t, 0, "web1")
	viewer.Run("key", "-yd", "web1").Expect(t, 1, "may not run key.delete")
}

func expectViolation(t *testing.T, conn *nats.Conn, subject string) {
	t.Helper()
	if err := errors.Join(conn.FlushTimeout(mesh.WaitLimit), conn.LastError()); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), `"`+subject+`"`) {
		t.Errorf("%s: %v", subject, err)
	}
}

func TestALimitedUserReadsNoOtherReturnAndNoPillar(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "pillar/top.sls", pillarForAll, "pillar/data.sls", "secret: "+pillarCanary+"\nlarge: "+strings.Repeat(pillarCanary, 20_000))
	agent := s.Agent("web1")
	viewer, plain := addUser(t, s.Mesh, "vera", "--role", "viewer"), addUser(t, s.Mesh, "paul", "--grants", "[test.ping]")
	trusted := addUser(t, s.Mesh, "tess", "--grants", "['.*', '@jobs']")

	large := startJob(t, s.Mesh, "web1", "pillar.items")
	running := startJob(t, s.Mesh, "--follow", "--metadata", pillarCanary, "web1", "cmd.run", "echo "+pillarCanary+"; "+g.wait())
	runner := jidIn(t, s.Run("run", "--async", "pillar.show_pillar", "web1").Stderr)
	agent.Must("call", "pillar.get", "secret")
	agent.Must("call", "event.send", "leak", "with_pillar=[secret]")
	g.awaitArrival()
	s.Must("jobs", "watch", large)
	s.Must("jobs", "watch", runner)
	awaitEvent(t, s.Mesh, "leak", pillarCanary)
	run := jidIn(t, s.Must("jobs", "list", "--function", "pillar.get"))

	looks := [][]string{
		{"events", "--no-follow"}, {"jobs", "list", "--out=json"}, {"run", "jobs.list_jobs"}, {"run", "jobs.active"}, {"run", "jobs.list_jobs_filter", "50"},
		{"run", "jobs.last_run", "function=pillar.items"}, {"jobs", "watch", large}, {"jobs", "watch", runner},
	}
	for _, jid := range []string{large, running, runner, run} {
		looks = append(looks, []string{"jobs", "show", jid, "--out=json"}, []string{"run", "jobs.print_job", jid}, []string{"run", "jobs.lookup_jid", jid})
	}
	for _, args := range looks {
		for _, p := range []person{viewer, plain} {
			if result := p.Run(args...); strings.Contains(result.Stdout+result.Stderr, pillarCanary) {
				t.Errorf("%v shows the secret: %.500s", args, result)
			}
		}
	}
	viewer.Run("jobs", "show", large).Expect(t, 0, "pillar.items", "web1", "returned", "[hidden]")
	viewer.Run("run", "jobs.active").Expect(t, 0, running)
	viewer.Run("run", "manage.up", "tgt=secret:canary*", "tgt_type=pillar").Expect(t, 1, "by pillar")
	viewer.Run("jobs", "cancel", running).Expect(t, 1, "is not vera's")
	plain.Run("jobs", "show", large).Expect(t, 1, "no job has the id")
	plain.Must("exec", "web1", "test.ping")
	if listed := fromJSON[[]jobs.Summary](t, plain.Must("jobs", "list", "--out=json")); len(listed) != 1 || listed[0].User != "paul" {
		t.Errorf("paul's list: %+v", listed)
	}
	trusted.Run("jobs", "show", large).Expect(t, 0, pillarCanary)
	trusted.Run("events", "--no-follow", "leak").Expect(t, 0, pillarCanary)
	trusted.Run("jobs", "show", runner).Expect(t, 0, "[hidden]")
	trusted.Must("jobs", "cancel", running)

	t.Run("through the nats CLI", func(t *testing.T) {
		program := requireTool(t, "nats")
		viewer.Run("user", "context").Expect(t, 0, "brine.user.vera.api.jobs.list")
		ask := func(subject, body string) mesh.Result {
			return viewer.Spawn(program, "req", "--timeout", "1m", subject, body).Wait()
		}
		ask("brine.user.vera.api.jobs.returns", large).Expect(t, 0, "pillar.items", "[hidden]")
		ask("brine.user.vera.api.agents.list", "").Expect(t, 0, "web1")
		root := addUser(t, s.Mesh, "rita", "--role", "admin")
		root.Must("user", "context")
		root.Spawn(program, "kv", "get", "brine_jobs", large, "--raw").Wait().Expect(t, 0, "pillar.items")
		root.Spawn(program, "req", "--timeout", "1m", "brine.api.jobs.returns", run).Wait().Expect(t, 0, pillarCanary)
		if keys := s.Must("key"); strings.Contains(keys, "NATS") {
			t.Errorf("the nats CLI was taken for an agent: %s", keys)
		}
	})
}

func TestAUsersLargeJobCrossesTheBus(t *testing.T) {
	t.Parallel()
	binary.NeedsPlainBuild(t)
	m := mesh.New(t)
	m.Agent("web1")
	client, err := jobs.Connect(t.Context(), addUser(t, m, "ann", "--grants", "[test.echo]").file)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	text := strings.Repeat("0123456789", 500_000)
	request := jobs.Request{Calls: []jobs.Call{{Function: "test.echo", Args: []jobs.Value{jobs.Text(text)}}}}
	request.Target.Expr = "web1"
	id, err := client.Submit(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}

	returned := ""
	for update, err := range client.Watch(t.Context(), id, patientWatch) {
		if err != nil {
			t.Fatal(err)
		}
		if update.Result != nil {
			returned = update.Result.Value.String()
		}
	}

	if returned != text {
		t.Errorf("%d bytes came back, of %d", len(returned), len(text))
	}
}

func TestRemovingAUserEndsItsConnectionAndNoOther(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	removed, kept := addUser(t, m, "rita", "--role", "admin"), addUser(t, m, "rit", "--role", "admin")
	ended, lasting := mesh.Connect(t, removed.file), mesh.Connect(t, kept.file)
	removed.Must("files", "withdraw")
	removed.Must("key", "-yd", "web1")
	awaitEvent(t, m, "salt/key", `"delete"`, `"user": "rita"`)
	m.Run("user", "add", "rita", "--role", "viewer", "--file", "-").Expect(t, 1, "exists")
	m.Run("user", "add", "nobody", "--file", "-").Expect(t, 1, "granted nothing")
	m.Run("user", "add", "gina", "--grants", "[{'G@os:Debian': [test.ping]}]", "--file", "-").Expect(t, 1, "rests on grains")
	m.Run("user", "add", "ann", "--role", "viewer", "--file", kept.file).Expect(t, 1, "file exists")

	kept.Must("user", "remove", "rita")
	mesh.Eventually(t, "the connection to end", func() bool { return !ended.Conn.IsConnected() })
	removed.Run("status").Expect(t, 1, "was removed")
	if lasting.Conn.Stats().Reconnects > 0 || !lasting.Conn.IsConnected() {
		t.Error("another user's connection ended")
	}
	if users := fromJSON[[]admin.User](t, m.Must("user", "list", "--out=json")); len(users) != 1 || users[0].Name != "rit" {
		t.Errorf("the users: %+v", users)
	}
	awaitEvent(t, m, "brine/user/remove", `"name": "rita"`, `"user": "rit"`)

	addUser(t, m, "late", "--role", "admin", "--ttl", "0").Run("status").Expect(t, 1, "expired")
	borrowed := kept.credentials(t)
	borrowed.Seeds = removed.credentials(t).Seeds
	if _, err := borrowed.Control(t.Context()); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("one user's name with another's key: %v", err)
	}
}

func TestLoggingInFromTheCommandLine(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, logins)
	m.Agent("web1")
	p := workstation(t)
	mesh.WriteFile(t, p.file, m.Must("user", "mesh"))
	as := func(user, password string, args ...string) mesh.Result {
		return p.Run(append(args, "-a", "sharedsecret", "--username", user, "--password", password)...)
	}
	p.Run("exec", "*", "test.ping").Expect(t, 1, "log in with --auth")
	as("bob", "sesame", "exec", "*", "test.ping").Expect(t, 0, "True")
	as("bob", "sesame", "exec", "*", "test.echo", "x").Expect(t, 1, "bob may not run test.echo")
	as("eve", "sesame", "exec", "*", "test.ping").Expect(t, 1, "login is refused")
	awaitEvent(t, m, "brine/refused", "eve", "grants this user nothing")
	as("ann", "sesame", "exec", "-T", "*", "test.ping").Expect(t, 0, "True")
	p.Run("jobs", "list", "--out=json").Expect(t, 0, `"sharedsecret:bob"`, `"sharedsecret:ann"`)
	// The admin's own credentials count for nothing beside a login.
	m.Run("exec", "-a", "sharedsecret", "--username", "bob", "--password", "sesame", "*", "test.echo", "x").Expect(t, 1, "bob may not")

	control := m.Admin()
	attempt := func(source, password string) error {
		login := bus.Login{Token: bus.NewSessionToken(), Eauth: "sharedsecret", User: "ann", Password: password}
		_, err := admin.OpLogin.Call(t.Context(), control, admin.LoginRequest{Login: login, Source: source})
		return err
	}
	mesh.Eventually(t, "guesses to be slowed", func() bool { return bus.CodeOf(attempt("192.0.2.1", "guess-"+pillarCanary)) == bus.TooMany })
	if err := attempt("192.0.2.2", "sesame"); err != nil {
		t.Errorf("from another address: %v", err)
	}
	if strings.Contains(m.Log()+storedEvents(m, "*"), pillarCanary) {
		t.Error("a password is in the log or in an event")
	}
}

func TestALoginExpiresOnAnOpenConnection(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, logins, "token_expire: 1")
	control := m.Admin()
	login := bus.Login{Token: bus.NewSessionToken(), Eauth: "sharedsecret", User: "ann", Password: "sesame"}
	session, err := admin.OpLogin.Call(t.Context(), control, admin.LoginRequest{Login: login})
	if err != nil || session.Expires.Sub(session.Start) != time.Second {
		t.Fatalf("%+v, %v", session, err)
	}

	mesh.Eventually(t, "the login to expire", func() bool {
		_, err := admin.OpSession.Call(t.Context(), control.For(login.Token), struct{}{})
		return bus.CodeOf(err) == bus.Denied
	})
}

func TestAGrantThatCannotBeReadStopsTheController(t *testing.T) {
	t.Parallel()
	for setting, cause := range map[string]string{
		"publisher_acl: {ann: [{'G@os:Debian': [test.ping]}]}": "publisher_acl: ann",
		"external_auth: {pam: {ann: ['.*']}}":                  "external_auth: pam",
		"external_auth: {sharedsecret: {ann: ['.*']}}":         "sharedsecret is empty",
	} {
		mesh.NewController(t, setting).Run("controller").Expect(t, 1, cause)
	}
}
