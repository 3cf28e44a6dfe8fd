package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
	"github.com/brinemesh/brine/targeting"
)

func TestNobodyConnectsWithoutAPrivateKey(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	accepted, other := enrolHandmade(t, m, "web1"), newKey(t)
	credentials, _ := bus.ReadCredentials(m.AdminFile())
	adminKey, err := nkeys.FromSeed([]byte(credentials.Seeds[0]))
	if err != nil {
		t.Fatal(err)
	}

	for name, options := range map[string][]nats.Option{
		"nothing":                {},
		"a name":                 {nats.Name("web1")},
		"a join token alone":     {nats.Name("web2"), nats.Token(m.Must("token"))},
		"a password":             {nats.Name("web1"), nats.UserInfo(trust.Public(adminKey), "")},
		"an agent's public key":  {nats.Name("web1"), nats.Nkey(trust.Public(accepted.key), other.Sign)},
		"the admin's public key": {nats.Name("web1"), nats.Nkey(trust.Public(adminKey), other.Sign)},
		"an id that is a path":   {nats.Name("../web1"), nats.Nkey(trust.Public(other), other.Sign)},
	} {
		if _, err := dialBare(t, m, options...); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("with %s: %v", name, err)
		}
	}

	expectKeys(t, m, "minions", "web1")
	expectKeys(t, m, "minions_denied")
}

func TestAnAgentReachesOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	conn, refusals := enrolHandmade(t, m, "a1").bare()
	expectRefusal := func(subject string, err error) {
		if err == nil {
			err = within(t, "a refusal of "+subject, refusals)
		}
		if !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("%s: %v", subject, err)
		}
	}

	closed := []string{
		"brine.api.jobs.list", "brine.events.salt.auth", "brine.log.shared", "$JS.API.INFO", "$KV.brine_keys.a1", "$SYS.REQ.USER.AUTH", "$SRV.PING",
		"brine.up.a2.deliver", "brine.down.a2.x.order", "brine.down.a1=2Eexample.x.order",
	}

	for _, op := range controlOps(t) {
		closed = append(closed, "brine.ctl."+op, "brine.user.a1.ctl")
		if _, err := conn.Request("brine.up.a1."+op, bus.Encode(struct{}{}), mesh.WaitLimit); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s under the agent's own prefix: %v", op, err)
		}
	}

	for _, subject := range append(closed, "brine.down.a1.x.order") {
		expectRefusal(subject, conn.Publish(subject, nil))
	}

	for _, subject := range append(closed, ">", "brine.down.*.>", "brine.up.a1.>", "_INBOX.>") {
		_, err := conn.SubscribeSync(subject)
		expectRefusal(subject, err)
	}
}

func TestRevokingAKeyDropsItsConnectionAndNoOther(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	rejected, deleted, kept := enrolHandmade(t, m, "a1"), enrolHandmade(t, m, "a2"), enrolHandmade(t, m, "a1.example")
	m.Must("key", "-yr", "a1", "--include-accepted")
	m.Must("key", "-yd", "a2")
	within(t, "the rejected key's connection to end", rejected.link.Closed())
	within(t, "the deleted key's connection to end", deleted.link.Closed())
	if _, err := rejected.dial(); !errors.Is(err, bus.ErrNotAdmitted) {
		t.Errorf("connecting again: %v", err)
	}
	kept.expect(bus.Stored, eventEntry("site/still-here"))
}

func TestAnAgentSpeaksOnlyForItself(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("honest")
	liar, g := enrolHandmade(t, m, "liar"), newGate(t)
	private := jobs.ID(startJob(t, m, "honest", "cmd.run", g.wait()+"echo true answer"))
	shared := jobs.ID(startJob(t, m, "--queue-offline", "1h", "*", "cmd.run", g.wait()+"echo true answer"))

	liar.expect(bus.Rejected, jobs.Entry{Kind: jobs.KindReturn, JID: private, Agent: "honest", Data: jobs.Text("forged")})
	if chunk, err := bus.OpJobChunk.Call(t.Context(), liar.link, bus.Chunk{Name: string(private)}); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("another's job: %q, %v", chunk, err)
	}
	for _, kind := range []jobs.Kind{jobs.KindJob, jobs.KindCancel, jobs.KindDone, jobs.KindAbandoned} {
		liar.expect(bus.Rejected, jobs.Entry{Kind: kind, JID: shared})
	}
	liar.expect(bus.Rejected, jobs.Entry{Kind: jobs.KindReturn, JID: "../../*"})
	liar.expect(bus.Stored, jobs.Entry{Kind: jobs.KindReturn, JID: shared, Agent: "honest", Data: jobs.Text("forged"), Outputter: "quiet"})
	g.open()
	m.Run("jobs", "watch", "--static", string(shared)).Expect(t, 0, "honest:\n    true answer\nliar:\n    forged")
	m.Run("jobs", "watch", string(private)).Expect(t, 0, "honest:\n    true answer")

	for _, tag := range []string{
		"salt/job/" + string(shared) + "/ret/honest", "salt/auth", "salt/key", "salt/run/1/ret", "salt/presence/change",
		"salt/minion/honest/start", "salt/beacon/honest/load/", "brine/agent/honest/clone", "site/two\nlines", "",
	} {
		liar.expect(bus.Rejected, eventEntry(tag))
	}
	claim, _ := jobs.ValueOf(map[string]string{"id": "honest", "tag": "salt/auth"})
	liar.expect(bus.Stored, jobs.Entry{Kind: jobs.KindEvent, Tag: "site/claim", Agent: "honest", Data: claim})
	awaitEvent(t, m, "site/claim", `"id": "liar"`, `"tag": "site/claim"`)
}

func TestRepliesAndHeadersGoNowhereElse(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	sender := enrolHandmade(t, m, "a1")
	conn, _ := sender.bare()
	bystander, _ := enrolHandmade(t, m, "a2").bare()
	overheard, err := bystander.SubscribeSync("brine.down.a2.>")
	if err = errors.Join(err, bystander.Flush()); err != nil {
		t.Fatal(err)
	}

	sender.expect(bus.Stored, eventEntry("site/before"))
	for _, reply := range []string{"brine.down.a2.inbox.x", "brine.down.a1.handmade.order", "brine.up.a2.deliver", "$KV.brine_keys.a2", ""} {
		if err := conn.PublishMsg(&nats.Msg{Subject: "brine.up.a1.deliver", Reply: reply, Data: bus.Encode(sender.delivery(eventEntry("site/misdirected")))}); err != nil {
			t.Fatal(err)
		}
	}

	headers := nats.Header{"Nats-Rollup": {"all"}, "Nats-Expected-Stream": {"other"}, "Brine-Blob": {"x"}}
	if _, err := conn.RequestMsg(&nats.Msg{Subject: "brine.up.a1.deliver", Header: headers, Data: bus.Encode(sender.delivery(eventEntry("site/after")))}, mesh.WaitLimit); err != nil {
		t.Fatal(err)
	}
	if events := storedEvents(m, "site/*"); strings.Count(events, "site/") != 2 || !strings.Contains(events, "site/before") || !strings.Contains(events, "site/after") {
		t.Errorf("the events are:\n%s", events)
	}

	err = bystander.Flush()
	if count, _, _ := overheard.Pending(); count != 0 || err != nil {
		t.Errorf("the other agent got %d messages, %v", count, err)
	}
	expectKeys(t, m, "minions", "a1", "a2")
}

func TestAJobGoesToExactlyItsResolvedTargets(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("a1")
	m.Agent("a1.example")
	m.Agent("*")
	for _, id := range []string{"a1", "a1.example", "*"} {
		resolved, err := adminClient(t, m).Resolve(t.Context(), targeting.Target{Type: targeting.List, IDs: []string{id}})
		g := newGate(t)
		g.open()
		answers := fromJSON[map[string]string](t, m.Must("exec", "--static", "--out=json", "-L", id, "cmd.run", g.wait()+"echo ran"))
		if err != nil || len(resolved) != 1 || len(answers) != 1 || answers[resolved[0]] != "ran" || g.arrivals() != 1 {
			t.Errorf("%s resolves to %q (%v), was answered by %v, and ran %d times", id, resolved, err, answers, g.arrivals())
		}
	}
}

func TestAJobResentAfterARestartDoesNotRun(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent, g := m.Agent("web1"), newGate(t)
	jid := startJob(t, m, "--queue-offline", "1h", "web1", "cmd.run", g.wait())
	g.awaitArrival()
	m.Stop()
	g.open()
	agent.Stop()

	// With the return gone the job stays pending, so its owner sends it again.
	for _, path := range outboxReturns(agent, jid) {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}

	m.Start()
	m.AwaitReady()
	agent.Start()
	m.AwaitAgent("web1")
	m.Must("exec", "web1", "test.sleep", "3")
	awaitOutcome(t, m, jid, "web1", jobs.Pending)
	if g.arrivals() != 1 {
		t.Errorf("the job ran %d times", g.arrivals())
	}
}

func TestEscapeCodesDoNotReachTheTerminal(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	m.Agent("web1")
	const command = `printf 'A\033]0;title\007\033[2J\302\233Z\n'`
	jid := jidIn(t, m.Must("exec", "--show-jid", "web1", "cmd.run", command))
	lines := [][]string{
		{"exec", "--follow", "web1", "cmd.run", command}, {"jobs", "show", jid}, {"run", "jobs.lookup_jid", jid},
		{"events", "--since", "1h", "--no-follow", "*/ret/*"},
	}

	for _, outputter := range strings.Fields("nested json yaml txt raw highstate newline_values_only") {
		lines = append(lines, []string{"jobs", "watch", jid, "--out", outputter})
	}

	for _, line := range lines {
		if shown := m.Must(line...); strings.ContainsAny(shown, "\x1b\a\u009b") || !strings.Contains(shown, "title") {
			t.Errorf("%q printed %q", line, shown)
		}
	}
}

func TestANoisyAgentHoldsOnlyItselfBack(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "agent_event_rate: 1")
	m.Agent("quiet")
	noisy := enrolHandmade(t, m, "noisy")
	flood := make([]jobs.Entry, 500)
	for i := range flood {
		flood[i] = eventEntry(fmt.Sprint("site/noise/", i))
	}

	verdicts, err := bus.OpDeliver.Call(t.Context(), noisy.link, noisy.delivery(flood...))
	if err != nil || verdicts[0].Status != bus.Stored || verdicts[len(flood)-1].Status != bus.Throttled {
		t.Fatalf("a flood: %v", err)
	}

	conn, _ := noisy.bare()
	for range 2000 {
		if err := conn.PublishRequest("brine.up.noisy.deliver", "brine.down.noisy.inbox.x", bus.Encode(noisy.delivery(flood[:20]...))); err != nil {
			t.Fatal(err)
		}
	}

	m.Must("exec", "quiet", "event.send", "site/quiet")
	awaitEvent(t, m, "site/quiet")
	if stored := strings.Count(storedEvents(m, "site/noise/*"), "\n"); stored > len(flood)/2 {
		t.Errorf("%d noisy events were stored", stored)
	}
}

func TestAThrottledAgentStillReturnsAndLosesNoEvent(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, "agent_event_rate: 0.5")
	m.Agent("web1")
	const events = 9
	for i := range events {
		m.Must("exec", "web1", "event.send", fmt.Sprint("site/", i))
	}

	awaitEvent(t, m, fmt.Sprint("site/", events-1))
	if stored := storedEvents(m, "site/*"); strings.Count(stored, "\n")+1 != events {
		t.Errorf("the events are:\n%s", stored)
	}
}

func TestSecretsStayOutOfLogsAndOpenFiles(t *testing.T) {
	t.Parallel()
	const canary = "canary4711"
	m := mesh.New(t, byHand, "log_level: trace")
	token, err := trust.ParseJoinToken(m.Must("token"))
	if err != nil {
		t.Fatal(err)
	}

	agent := mesh.NewAgent(t, "web1", "log_level: trace")
	agent.Start("--join", token.String())
	m.AwaitAgent("web1")
	for _, call := range [][]string{
		{"cmd.run", "echo " + canary + "; exit 1"}, {"cmd.run", canary, "cwd=/nowhere/" + canary}, {"cmd.run", "true", "runas=" + canary},
		{"cmd.run", "sleep 60 # " + canary, "timeout=0.1"}, {"test.exception", canary}, {"test.ping", canary}, {"test.nothing", canary},
		{"state.single", "cmd.run", "echo " + canary + "; exit 1", "onlyif=echo " + canary},
	} {
		m.Run(append([]string{"exec", "web1"}, call...)...).Expect(t, 1)
	}

	m.Run("run", "test.sleep", canary).Expect(t, 1)
	m.Must("user", "context")
	seed := strings.TrimSpace(mesh.ReadFile(filepath.Join(agent.DataDir, "agent.key")))
	for _, secret := range []string{canary, token.Secret, seed, m.Must("controller", "secret", "--current")} {
		if strings.Contains(m.Log()+agent.Log(), secret) {
			t.Errorf("a log holds %q", secret)
		}
	}

	for _, dir := range []string{m.DataDir, agent.DataDir, filepath.Join(m.Dir, ".config", "nats")} {
		err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			if errors.Is(err, fs.ErrNotExist) && path != dir {
				return nil
			}
			return err
		})

		if err != nil {
			t.Error(err)
		}
	}
}
