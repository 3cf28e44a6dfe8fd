//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const databaseSecret = "for-databases-only"

// newGrainSite has a secret that several grains bring. DIR in a setting stands for the site's folder.
func newGrainSite(t *testing.T, settings ...string) *site {
	s := &site{t: t, dir: mesh.TempDir(t)}
	s.write(
		"pillar/top.sls", `
base:
  '*': [common]
  'G@role:db or G@roles:db or G@app:role:db or G@rack_role:db or G@kernel:Plan9': [db]
  'G@stage:* and not G@stage:test': [db]
  'G@role:cache': [cache]`,
		"pillar/common.sls", "said: {{ grains.get('motto') }}",
		"pillar/db.sls", "password: "+databaseSecret,
		"pillar/cache.sls", "size: large",
		"salt/promote.sls", "role: {grains.present: [value: db]}",
		"salt/idle.sls", "idle: test.nop",
		"salt/forged.sls", "forge: {cmd.run: [name: 'echo role: db >{{ opts.root_dir }}/grains', reload_grains: true]}",
		"salt/steps.sls", "promote: {salt.state: [tgt: {{ pillar.agent }}, sls: promote]}",
		"salt/direct.sls", "promote: {local.grains.setval: [tgt: {{ data.id }}, arg: [role, db]]}",
		"salt/stepwise.sls", "promote: {runner.state.orchestrate: [mods: steps, pillar: {agent: {{ data.id }} }]}",
	)

	all := "file_roots: {base: [DIR/salt]}\npillar_roots: {base: [DIR/pillar]}\n" + strings.Join(settings, "\n")
	s.Mesh = mesh.New(t, strings.ReplaceAll(all, "DIR", s.dir))
	return s
}

// rewriteGrains changes an agent's grains as root on its machine can.
func (s *site) rewriteGrains(agent *mesh.Node, grains string) {
	mesh.WriteFile(s.t, filepath.Join(agent.Dir, "grains"), grains)
	s.Run("exec", agent.Name, "saltutil.refresh_grains")
}

func (s *site) awaitNoJobs() {
	mesh.Eventually(s.t, "the jobs to end", func() bool { return s.Must("run", "--out=json", "jobs.active") == "{}" })
}

var approveCommand = regexp.MustCompile(`brine (run pillar\.approve \S+ code=\w+)`)

// expectWaiting checks that an agent's pillar is refused, and returns the arguments of the command that approves it.
func expectWaiting(t *testing.T, agent *mesh.Node, texts ...string) []string {
	t.Helper()
	result := agent.Run("call", "pillar.items")
	result.Expect(t, 1, texts...)
	command := approveCommand.FindStringSubmatch(result.Stdout)
	if command == nil || strings.Contains(result.Stdout, databaseSecret) {
		t.Fatalf("%s does not wait for approval: %v", agent.Name, result)
	}
	return strings.Fields(command[1])
}

func TestAnAgentsOwnGrainWaitsForAnAdmin(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t, "pillar_trusted_grains: ['rack_*']")
	agent := s.Agent("web1")

	for _, free := range []string{"kernel: Plan9", "rack_role: db"} {
		s.rewriteGrains(agent, free)
		agent.Run("call", "pillar.items").Expect(t, 0, databaseSecret)
	}
	s.rewriteGrains(agent, "motto: brings no file")
	agent.Run("call", "pillar.items").Expect(t, 0, "brings no file")
	s.Run("status").Expect(t, 0)

	s.rewriteGrains(agent, "role: cache")
	outdated := expectWaiting(t, agent, "(role)", "cache.sls")
	s.rewriteGrains(agent, "role: db")
	approve := expectWaiting(t, agent, "(role)", "db.sls")
	s.Run(outdated...).Expect(t, 1, "pillar.waiting")
	s.RunAs("salt-run", outdated[1:]...).Expect(t, 1, "pillar.waiting")

	s.Run("exec", "web1", "state.apply", "idle").Expect(t, 1, "pillar.approve")
	s.Run("exec", "-I", "password:"+databaseSecret, "test.ping").Expect(t, 1, "pillar.show_pillar")
	s.Run("run", "pillar.show_pillar", "web1").Expect(t, 1, "pillar.approve")
	s.Run("run", "pillar.waiting").Expect(t, 0, "web1", "db.sls", strings.Join(approve, " "))
	s.Run("status").Expect(t, 1, "changed grains wait for approval on web1")
	awaitEvent(t, s.Mesh, "brine/agent/web1/grains/waiting", "role")

	// No restart makes the grains first ones again.
	agent.Stop()
	s.Restart()
	s.AwaitReady()
	agent.Start()
	s.AwaitAgent("web1")
	expectWaiting(t, agent, "db.sls")

	s.Run(approve...).Expect(t, 0, "role")
	s.Run("exec", "web1", "pillar.get", "password").Expect(t, 0, databaseSecret)
	s.Run("exec", "-I", "password:"+databaseSecret, "test.ping").Expect(t, 0)
	s.Run("status").Expect(t, 0)
	awaitEvent(t, s.Mesh, "brine/agent/web1/grains/approved", "role", "user")

	// An operator takes the role away, and the agent cannot take it back.
	s.Must("exec", "web1", "grains.delkey", "role")
	s.rewriteGrains(agent, "role: db")
	expectWaiting(t, agent, "db.sls")
	s.rewriteGrains(agent, "")
	s.Run("status").Expect(t, 0)
}

func TestAChangeThatAnOperatorSpeltOutNeedsNoApproval(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t)
	agent := s.Agent("web1")
	s.write("salt/top.sls", "base: {'*': [promote]}")

	for _, job := range [][]string{
		{"exec", "web1", "grains.setval", "role", "db"},
		{"exec", "web1", "grains.setval", "role", "db", "refresh_pillar=False"},
		{"exec", "web1", "grains.setvals", "{role: db}"},
		{"exec", "web1", "grains.set", "app:role", "db"},
		{"exec", "-b", "1", "web1", "grains.append", "roles", "db"},
		{"exec", "web1", "state.single", "grains.list_present", "roles", "value=[web, db]"},
		{"exec", "web1", "state.apply", "promote"},
		{"exec", "web1", "state.apply"},
		{"run", "state.orchestrate", "steps", "pillar={agent: web1}"},
	} {
		s.Must(job...)
		if result := agent.Run("call", "pillar.items"); !strings.Contains(result.Stdout, databaseSecret) {
			t.Fatalf("after %q: %v", job, result)
		}

		s.Must("exec", "web1", "grains.setvals", "{role: null, roles: null, app: null}", "destructive=True")
		if got := agent.Must("call", "pillar.items"); strings.Contains(got, databaseSecret) {
			t.Fatalf("without the grain, the pillar is %s", got)
		}
	}

	// An operator may also spell out what the agent has already done.
	s.rewriteGrains(agent, "role: db")
	expectWaiting(t, agent)
	s.Must("exec", "web1", "grains.setval", "role", "db")
	s.Run("exec", "web1", "pillar.get", "password").Expect(t, 0, databaseSecret)
	s.Run("status").Expect(t, 0)
}

func TestAJobApprovesNoMoreThanItSays(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t, "reactor: [site/direct: [salt://direct.sls], site/stepwise: [salt://stepwise.sls]]")
	agent := s.Agent("web1")
	awaitRole := func() {
		mesh.Eventually(t, "the reaction", func() bool {
			return strings.Contains(mesh.ReadFile(agent.Dir+"/grains"), "db")
		})
	}

	for name, change := range map[string]func(){
		"a call on the machine": func() { agent.Must("call", "grains.setval", "role", "db") },
		"another grain, beside the one of a job": func() {
			mesh.WriteFile(t, agent.Dir+"/grains", "role: db")
			s.Must("exec", "web1", "grains.setval", "motto", "hello")
		},
		"another item, beside the one of a job": func() {
			mesh.WriteFile(t, agent.Dir+"/grains", "roles: [db]")
			s.Must("exec", "web1", "grains.append", "roles", "web")
		},
		"a command in a state": func() { s.Run("exec", "web1", "state.apply", "forged") },
		"a reaction": func() {
			agent.Must("call", "event.send", "site/direct")
			awaitRole()
		},
		"a step of a reaction": func() {
			agent.Must("call", "event.send", "site/stepwise")
			awaitRole()
		},
	} {
		t.Run(name, func(t *testing.T) {
			change()
			expectWaiting(t, agent, "db.sls")
		})
		s.awaitNoJobs()
		s.rewriteGrains(agent, "")
	}
}

func TestAGrainThatGoesOrOnlyLooksTheSameWaits(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t)
	s.write("pillar/top.sls", "base: {'not G@stage:test or not G@locked:true': [db]}")
	agent := s.NewAgent("web1")
	mesh.WriteFile(t, agent.Dir+"/grains", "{stage: test, locked: true}")
	agent.Start()
	s.AwaitAgent("web1")

	for _, grains := range []string{
		"{locked: true}", "{stage: test, locked: 1}", "{stage: !!binary dGVzdA==, locked: true}",
	} {
		mesh.WriteFile(t, agent.Dir+"/grains", grains)
		if result := agent.Run("call", "pillar.items"); strings.Contains(result.Stdout, databaseSecret) {
			t.Errorf("%s gave %v", grains, result)
		}
	}
}

func TestOnlyTheFirstSyncOfANewAgentApprovesCustomGrains(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	requireTool(t, "python3")
	s := newGrainSite(t)
	s.write("salt/top.sls", "base: {'*': [show]}",
		"salt/show.sls", "show: {test.show_notification: [text: 'got {{ pillar.get('password') }}']}",
		"salt/_grains/site.py", `
import os

def role():
    path = os.path.join("`+s.dir+`", __opts__["id"])
    return {"role": open(path).read().strip()} if os.path.exists(path) else {}
`)

	for name, steps := range map[string]func(t *testing.T, agent *mesh.Node){
		"highstate": func(t *testing.T, agent *mesh.Node) {
			s.write(agent.Name, "db")
			s.Run("exec", agent.Name, "state.apply").Expect(t, 0, "got "+databaseSecret)
		},
		"sync-then-change": func(t *testing.T, agent *mesh.Node) {
			s.write(agent.Name, "cache")
			s.Must("exec", agent.Name, "saltutil.sync_all")
			s.Run("exec", agent.Name, "pillar.items").Expect(t, 0, "large")

			s.write(agent.Name, "db")
			s.Run("exec", agent.Name, "saltutil.refresh_grains")
			s.Run("exec", agent.Name, "saltutil.sync_all")
			expectWaiting(t, agent, "db.sls")
		},
		"after-an-empty-sync": func(t *testing.T, agent *mesh.Node) {
			s.Must("exec", agent.Name, "saltutil.sync_all")
			s.awaitNoJobs()
			s.write(agent.Name, "db")
			s.Run("exec", agent.Name, "saltutil.sync_all")
			expectWaiting(t, agent, "db.sls")
		},
		"not-in-the-code": func(t *testing.T, agent *mesh.Node) {
			mesh.WriteFile(t, agent.Dir+"/grains", "roles: [db]")
			s.Run("exec", agent.Name, "state.apply").Expect(t, 1, "pillar.approve")
		},
		"without-a-job": func(t *testing.T, agent *mesh.Node) {
			s.rewriteGrains(agent, "role: db")
			s.Run("exec", agent.Name, "state.apply").Expect(t, 1, "pillar.approve")
		},
	} {
		agent := s.Agent(name)
		t.Run(name, func(t *testing.T) { steps(t, agent) })
	}
}

func TestApprovedGrainsGoWithTheKey(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t)
	pillarOf := func(h *handmade, role string) string {
		grains, _ := value.EncodeCBOR(value.NewDict().Set("role", value.Str(role)))
		reply, err := trees.OpPillar.Call(t.Context(), h.link, mesh.WaitLimit, trees.PillarRequest{Grains: grains})
		if err != nil {
			t.Fatal(err)
		}
		return value.Repr(value.Readable(reply.Data))
	}

	// These agents never say hello, like one that only runs `brine call`.
	for _, roles := range [][2]string{{"db", "cache"}, {"cache", "db"}} {
		h := enrolHandmade(t, s.Mesh, "node1")
		if got := pillarOf(h, roles[0]); strings.Contains(got, "_errors") {
			t.Errorf("the first grains under a key brought %s", got)
		}
		if got := pillarOf(h, roles[1]); !strings.Contains(got, "pillar.approve") {
			t.Errorf("later grains brought %s", got)
		}

		h.link.Close()
		s.Must("key", "-y", "-d", "node1")
	}
}

func TestAnUpgradeApprovesTheGrainsOnRecord(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t)
	s.Stop()
	s.Set("data_dir: " + filepath.Join(s.dir, "data"))
	s.Program = binary.FirstRelease(t)
	s.Start()
	s.AwaitReady()
	db, web := s.NewAgent("db1"), s.NewAgent("web1")
	for _, agent := range []*mesh.Node{db, web} {
		agent.Program = s.Program
		agent.Start()
		s.AwaitAgent(agent.Name)
	}
	s.rewriteGrains(db, "role: db")

	// The other agent makes its change while no controller is there to see it.
	web.Stop()
	s.Stop()
	mesh.WriteFile(t, filepath.Join(web.Dir, "grains"), "role: db")
	s.Program = ""
	s.Start()
	web.Start()
	s.AwaitReady()
	s.AwaitAgent("db1")
	s.AwaitAgent("web1")

	s.Run("exec", "db1", "pillar.items").Expect(t, 0, databaseSecret)
	s.Run("exec", "web1", "state.apply", "idle").Expect(t, 1, "db.sls", "pillar.approve")
	s.Must("exec", "web1", "grains.setval", "role", "cache")
	s.Run("exec", "web1", "pillar.get", "size").Expect(t, 0, "large")
}

func TestARepeatedRequestJoinsASlowPillar(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "pillar/top.sls", pillarForAll,
		"pillar/data.sls", "answer: {{ salt['cmd.shell']('"+g.wait()+"echo 42') }}")
	h := enrolHandmade(t, s.Mesh, "web1")
	admin := s.Admin().Conn
	looks, err := admin.SubscribeSync("brine.once.*")
	if err = cmp.Or(err, admin.Flush()); err != nil {
		t.Fatal(err)
	}

	// The controller first looks for the work elsewhere, which shows where it will offer it.
	request := trees.PillarRequest{Nonce: "one"}
	go func() { _, _ = trees.OpPillar.Call(t.Context(), h.link, mesh.WaitLimit, request) }()
	look, err := looks.NextMsg(mesh.WaitLimit)
	if err = cmp.Or(err, looks.Unsubscribe()); err != nil {
		t.Fatal(err)
	}
	mesh.Eventually(t, "the compilation to be offered", func() bool {
		_, err := admin.Request(look.Subject, look.Data, mesh.WaitLimit)
		return err == nil
	})

	// The link breaks, and the agent asks again over another while the pillar is still compiled.
	h.link.Close()
	link, err := h.dial()
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	_, err = admin.Subscribe(look.Subject, func(*nats.Msg) { g.open() })
	if err = cmp.Or(err, admin.Flush()); err != nil {
		t.Fatal(err)
	}

	reply, err := trees.OpPillar.Call(t.Context(), link, mesh.WaitLimit, request)
	if got := value.Repr(value.Readable(reply.Data)); err != nil || got != "{'answer': 42}" || g.arrivals() != 1 {
		t.Errorf("the repeat got %s, %v, after %d compilations", got, err, g.arrivals())
	}

	request.Nonce = "two"
	if _, err := trees.OpPillar.Call(t.Context(), link, mesh.WaitLimit, request); err != nil || g.arrivals() != 2 {
		t.Errorf("a new request gave %v, after %d compilations", err, g.arrivals())
	}
}

func TestTargetsShareASlowPillar(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "pillar/top.sls", pillarForAll,
		"pillar/data.sls", "answer: {{ salt['cmd.shell']('"+g.wait()+"echo 42') }}")
	enrolHandmade(t, s.Mesh, "web1")
	asked, err := s.Admin().Conn.SubscribeSync("brine.ctl." + string(jobs.OpResolve))
	if err != nil {
		t.Fatal(err)
	}

	// The command asks again when it has had no answer for a while.
	preview := s.Background("exec", "--preview-target", "-I", "answer:42")
	g.awaitArrival()
	for range 2 {
		if _, err := asked.NextMsg(mesh.WaitLimit); err != nil {
			t.Fatal(err)
		}
	}
	s.Must("key") // by the end of another command, the controller has taken the repeat
	g.open()

	preview.Wait().Expect(t, 0, "web1")
	if g.arrivals() != 1 {
		t.Errorf("the pillar was compiled %d times", g.arrivals())
	}
}

func TestACommandOutwaitsASlowPillarTarget(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "pillar/top.sls", pillarForAll, "pillar/data.sls", "answer: 41")
	s.Agent("web1")
	s.Must("exec", "web1", "test.ping")
	s.write("pillar/data.sls", "answer: {{ salt['cmd.shell']('"+g.wait()+"echo 42') }}")
	asked, err := s.Admin().Conn.SubscribeSync("brine.ctl." + string(jobs.OpNewID))
	if err != nil {
		t.Fatal(err)
	}

	// Its second request for an id shows that the submission has gone unanswered.
	command := s.Background("exec", "-I", "answer:42", "test.ping")
	for range 2 {
		if _, err := asked.NextMsg(2 * mesh.WaitLimit); err != nil {
			t.Fatal(err)
		}
	}
	g.open()

	command.Wait().Expect(t, 0, "web1")
	if g.arrivals() != 1 {
		t.Errorf("the pillar was compiled %d times", g.arrivals())
	}
}

func TestAPillarTargetNamesTheAgentsThatItCannotDecide(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t, "nodegroups: {fronts: 'I@tier:front'}")
	s.write("pillar/top.sls", "base: {'*': [data], db1: [broken]}", "pillar/data.sls", "tier: front",
		"pillar/broken.sls", "other: {{ nothing }}",
		"salt/all.sls", "all: {salt.state: [tgt: 'tier:front', tgt_type: pillar, sls: idle]}")
	s.Agent("web1")
	s.Agent("db1")
	const reason = "pillar does not compile"

	for _, target := range [][]string{
		{"-I", "tier:front"}, {"-J", "tier:fr.*"}, {"-C", "not I@tier:back"}, {"-N", "fronts"},
		{"-b", "1", "-I", "tier:front"}, {"--subset", "1", "-I", "tier:front"},
	} {
		s.Run(append(append([]string{"exec"}, target...), "test.ping")...).Expect(t, 1, "web1", "db1", reason)
	}
	s.RunAs("salt", "-I", "tier:front", "test.ping").Expect(t, 1, "web1", "db1", reason)
	s.RunAs("salt", "-b", "1", "-I", "tier:front", "test.ping").Expect(t, 1, "web1", "db1", reason)
	s.Run("exec", "-I", "tier:back", "test.ping").Expect(t, 1, "db1", reason)
	s.Run("run", "state.orchestrate", "all").Expect(t, 1, "db1", reason)
	s.Run("run", "cache.grains", "tier:front", "tgt_type=pillar").Expect(t, 1, "pillar of db1 does not compile")

	started := s.Run("exec", "--async", "-I", "tier:front", "test.ping")
	started.Expect(t, 1, "not on db1")
	awaitOutcome(t, s.Mesh, jidIn(t, started.Stdout), "web1", jobs.Returned)
	result := awaitOutcome(t, s.Mesh, jidIn(t, started.Stdout), "db1", jobs.Undelivered)
	if result.Reason != jobs.ReasonUndecided {
		t.Errorf("the reason is %q", result.Reason)
	}

	// Here the id settles it.
	s.Run("exec", "-C", "web* and I@tier:front", "test.ping").Expect(t, 0, "web1")
	s.Run("exec", "-C", "db1 or I@tier:front", "test.ping").Expect(t, 0, "web1", "db1")
}

func TestTheMineServesOrFails(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newGrainSite(t, "mine_get: {'web.*': ['.*'], '.*': [public]}")
	publisher, reader := s.Agent("db1"), s.Agent("web1", "grains: {zone: a}")
	send := func(name string, options ...string) mesh.Result {
		call := []string{"call", "mine.send", name, "mine_function=test.echo", "canary"}
		return publisher.Run(append(call, options...)...)
	}
	expectRead := func(by *mesh.Node, name, want string) {
		t.Helper()
		got := by.Must("call", "--out=raw", "mine.get", "db1", name)
		want = fmt.Sprintf("{'local': %s}", want)
		if got != want {
			t.Errorf("%s reads %s as %s, want %s", by.Name, name, got, want)
		}
	}
	const served = "{'db1': 'canary'}"

	t.Run("types", func(t *testing.T) {
		publisher.Must("call", "grains.setval", "ports", "{80: 1.0, '443': 2, true: null}")
		publisher.Must("call", "mine.send", "typed", "mine_function=grains.get", "ports")
		expectRead(reader, "typed", "{'db1': {80: 1.0, '443': 2, True: None}}")
	})

	t.Run("mine_get", func(t *testing.T) {
		send("public").Expect(t, 0)
		send("private").Expect(t, 0)
		expectRead(publisher, "public", served)
		expectRead(publisher, "private", "{}")
		expectRead(reader, "private", served)
	})

	t.Run("allow_tgt by grain", func(t *testing.T) {
		send("zoned", "allow_tgt=zone:a", "allow_tgt_type=grain").Expect(t, 0)
		send("teamed", "allow_tgt=team:ops", "allow_tgt_type=grain").Expect(t, 0)
		expectRead(reader, "zoned", served)
		expectRead(reader, "teamed", "{}")

		s.rewriteGrains(reader, "team: ops")
		reader.Run("call", "mine.get", "db1", "teamed").Expect(t, 1, "(team)", "pillar.approve")
		s.Must("run", "pillar.approve", "web1")
		expectRead(reader, "teamed", served)
	})

	t.Run("an allow_tgt that cannot be matched", func(t *testing.T) {
		send("odd", "allow_tgt=absent", "allow_tgt_type=nodegroup").Expect(t, 1, "nobody can read")
		reader.Run("call", "mine.get", "db1", "odd").Expect(t, 1, "cannot be matched", "absent")

		send("tiered", "allow_tgt=said:N.*", "allow_tgt_type=pillar_pcre").Expect(t, 0)
		expectRead(reader, "tiered", served)
		s.write("pillar/common.sls", "said: {{ nothing }}")
		reader.Run("call", "mine.get", "db1", "tiered").Expect(t, 1, "pillar does not compile")
		reader.Run("call", "mine.get", "said:None", "public", "tgt_type=pillar").
			Expect(t, 1, "pillar of db1 does not compile")
	})
}
