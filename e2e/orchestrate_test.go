//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

type stepResult struct {
	ID       string `json:"__id__"`
	JID      string `json:"__jid__"`
	Result   *bool
	Comment  string
	Warnings []string
}

// stepsOf reads an orchestration's JSON, and returns its steps by id.
func stepsOf(t *testing.T, printed string) map[string]stepResult {
	t.Helper()
	steps := map[string]stepResult{}
	for _, results := range fromJSON[struct {
		Data map[string]map[string]stepResult
	}](t, printed).Data {
		for _, step := range results {
			steps[step.ID] = step
		}
	}
	return steps
}

func expectVerdicts(t *testing.T, steps map[string]stepResult, want map[string]bool) {
	t.Helper()
	got := map[string]bool{}
	for id, step := range steps {
		got[id] = step.Result != nil && *step.Result
	}
	if !maps.Equal(got, want) {
		t.Errorf("the steps gave %v, want %v: %+v", got, want, steps)
	}
}

func (s *site) startOrchestration(name string) string {
	return jidIn(s.t, s.Run("run", "--async", "state.orchestrate", name).Stderr)
}

func (s *site) awaitSteps(jid string) map[string]stepResult {
	return stepsOf(s.t, s.Run("jobs", "watch", jid, "--out=json").Stdout)
}

func (s *site) orchestrate(name string) map[string]stepResult {
	return s.awaitSteps(s.startOrchestration(name))
}

func command(id, agent, script string, more ...string) string {
	return fmt.Sprintf("%s: {salt.function: [{name: cmd.run}, {tgt: %s}, {arg: [%q]}, %s]}\n", id, agent, script, strings.Join(more, ", "))
}

func TestAnOrchestrationOutlastsItsController(t *testing.T) {
	t.Parallel()
	remote, nested, local := newGate(t), newGate(t), newGate(t)
	s := newSite(t, "salt/inner.sls", command("inner", "web1", nested.wait()), "salt/o.sls", `
{% do salt.cmd.shell('echo rendered >>OUT/log') %}
`+command("first", "web1", "echo first >>OUT/log")+
		command("remote", "web1", "touch OUT/begun; "+remote.wait(), "{parallel: true}", "{unless: test -e OUT/begun}")+`
nested: {salt.runner: [{name: state.orchestrate}, {mods: inner}, {parallel: true}]}
wait: {salt.wait_for_event: [{name: go}, {id_list: [web1]}, {parallel: true}]}
local: {cmd.run: [{name: "`+local.wait()+`"}]}
`+command("after_local", "web1", "echo never >>OUT/log", "{require: [local]}")+
		command("last", "web1", "echo last >>OUT/log", "{require: [remote, nested, wait]}"))

	agent := s.Agent("web1")
	jid := s.startOrchestration("o")
	gates := []gate{remote, nested, local}
	for _, g := range gates {
		g.awaitArrival()
	}

	s.Kill()
	s.write("salt/o.sls", "{{ this is not rendered }}")
	agent.Must("call", "event.send", "go")
	s.Start()
	s.AwaitReady()
	for _, g := range gates {
		g.open()
	}

	steps := s.awaitSteps(jid)
	expectVerdicts(t, steps, map[string]bool{"first": true, "remote": true, "nested": true, "wait": true, "local": false, "after_local": false, "last": true})
	if !strings.Contains(steps["local"].Comment, "lost") || steps["remote"].JID == "" {
		t.Errorf("the local step must be lost, and the remote one have its job: %+v", steps)
	}

	s.expectFile("log", "rendered\nfirst\nlast\n")
	for i, g := range gates {
		if g.arrivals() != 1 {
			t.Errorf("step %d started %d times", i, g.arrivals())
		}
	}
}

func TestAnOrchestrationWaitsForAStoreThatIsAway(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t, "salt/o.sls", command("only", "web1", "echo ran >>OUT/log"))
	s.Agent("web1")

	// A missing bucket answers no read, like one that is electing its leader, until the controller makes it again.
	js, err := jetstream.New(s.Admin().Conn)
	if err == nil {
		err = js.DeleteStream(t.Context(), bus.Files.Stream())
	}
	if err != nil {
		t.Fatal(err)
	}

	jid := s.startOrchestration("o")
	s.AwaitLog("the store is open again")
	expectVerdicts(t, s.awaitSteps(jid), map[string]bool{"only": true})
	s.expectFile("log", "ran\n")
}

func TestEachStepUnderTestForRealAndAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, "salt/note.sls", "OUT/note: {file.managed: [contents: noted]}", "salt/o.sls", `
state: {salt.state: [tgt: web1, sls: note]}
function: {salt.function: [name: cmd.run, tgt: web1, arg: [echo >>OUT/function], creates: OUT/function]}
runner: {salt.runner: [name: salt.cmd, arg: [cmd.shell, echo >>OUT/runner], creates: OUT/runner]}
runners: {salt.parallel_runners: [runners: {one: [name: salt.cmd, arg: [cmd.shell, echo >>OUT/runners]]}, creates: OUT/runners]}
wheel: {salt.wheel: [name: key.delete, match: web2, onchanges: [state]]}
event: {salt.wait_for_event: [name: salt/key, id_list: [web2], require: [wheel], onchanges: [state]]}`)

	s.Agent("web1")
	s.Agent("web2").Stop()
	run := func(verdict string, args ...string) {
		t.Helper()
		result := s.Run(append([]string{"run", "state.orchestrate", "o"}, args...)...)
		for _, step := range []string{"state", "function", "runner", "runners", "wheel", "event"} {
			result.Expect(t, 0, fmt.Sprintf("] %s: %s", step, verdict))
		}
	}

	expect := func(note, line string, hasKey bool) {
		t.Helper()
		s.expectFile("note", note)
		for _, name := range []string{"function", "runner", "runners"} {
			s.expectFile(name, line)
		}
		if keys := s.Must("key"); strings.Contains(keys, "web2") != hasKey {
			t.Errorf("web2 should have a key: %v; the keys are\n%s", hasKey, keys)
		}
	}

	run("would change", "test=True")
	expect("", "", true)
	run("changed")
	expect("noted\n", "\n", false)
	run("ok")
	expect("noted\n", "\n", false)
}

func TestOrchestrationSteps(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t)
	s.Agent("web1")
	s.Agent("web2").Stop()
	awaitOffline(t, s.Mesh, "web2")
	within := func(name string, test func(t *testing.T, s *site)) {
		t.Run(name, func(t *testing.T) { test(t, &site{s.Mesh, t, s.dir}) })
	}

	within("show live, and are cancelled with their jobs", func(t *testing.T, s *site) {
		g := newGate(t)
		s.write("salt/slow.sls", command("quick", "web1", "true")+command("slow", "web1", g.wait())+command("next", "web1", "touch OUT/next"))
		running := s.Background("run", "state.orchestrate", "slow")
		running.Await("[1/3] quick: changed")
		running.Await("slow: running as job ")
		g.awaitArrival()
		_, mention, _ := strings.Cut(running.Stderr(), "slow: running as job ") // under load, the quick step is mentioned too
		child := jidIn(t, mention)
		parent := fromJSON[[]jobs.Summary](t, s.Must("jobs", "list", "--out=json", "--function", "*orchestrate", "--unfinished"))[0].ID
		s.Must("jobs", "cancel", string(parent))
		running.Wait().Expect(t, 1, "cancelled by")
		if awaitOutcome(t, s.Mesh, child, "web1", jobs.Returned).Retcode == 0 {
			t.Error("the step's job was not killed")
		}
		if _, err := os.Stat(filepath.Join(s.dir, "next")); err == nil {
			t.Error("a step started after the cancellation")
		}
	})

	within("a wait sees the start of an agent that died in the step before", func(t *testing.T, s *site) {
		g, db := newGate(t), s.Agent("db")
		s.write("salt/reboot.sls", command("reboot", "db", g.wait(), "{fail_minions: [db]}")+
			"back: {salt.wait_for_event: [{name: salt/minion/*/start}, {id_list: [db]}, {require: [reboot]}]}\n"+
			command("after", "db", "echo up >OUT/db", "{require: [back]}", "{expect_minions: true}"))
		jid := s.startOrchestration("reboot")
		g.awaitArrival()
		db.Kill()
		g.open()
		db.Start()
		expectVerdicts(t, s.awaitSteps(jid), map[string]bool{"reboot": true, "back": true, "after": true})
		s.expectFile("db", "up\n")
	})

	within("an event serves one wait, from its earliest requisite on", func(t *testing.T, s *site) {
		const fire = "{salt.function: [{name: event.send}, {tgt: web1}, {arg: [up]}]}\n"
		wait := func(more string) string {
			return "{salt.wait_for_event: [{name: up}, {id_list: [web1]}, {timeout: 0}, " + more + "]}\n"
		}
		s.write("salt/waits.sls", "fire: "+fire+"pause: test.nop\ntoo_late: "+wait("")+
			"reaches_back: "+wait("{require: [pause, fire]}")+"used_up: "+wait("{require: [fire]}")+"again: "+fire+"follows: "+wait(""))
		expectVerdicts(t, s.orchestrate("waits"), map[string]bool{
			"fire": true, "pause": true, "too_late": false, "reaches_back": true, "used_up": false, "again": true, "follows": true,
		})
	})

	within("an offline agent is named", func(t *testing.T, s *site) {
		s.write("salt/nop.sls", "nop: test.nop", "salt/offline.sls", `
skipped: {salt.function: [{name: test.ping}, {tgt: 'web*'}]}
expected: {salt.state: [{sls: nop}, {tgt: 'web*'}]}
batched: {salt.state: [{sls: nop}, {tgt: 'web*'}, {batch: 1}]}
allowed: {salt.state: [{sls: nop}, {tgt: 'web*'}, {allow_fail: 1}]}
excused: {salt.state: [{sls: nop}, {tgt: 'web*'}, {fail_minions: web2}]}
nobody: {salt.function: [{name: test.ping}, {tgt: 'nobody*'}]}`)

		steps := s.orchestrate("offline")
		expectVerdicts(t, steps, map[string]bool{"skipped": true, "expected": false, "batched": false, "allowed": true, "excused": true, "nobody": false})
		if !strings.Contains(fmt.Sprint(steps["skipped"].Warnings), "web2") || !strings.Contains(steps["expected"].Comment, "web2 did not return") {
			t.Errorf("web2 is not named: %+v", steps)
		}
	})

	within("runners run side by side", func(t *testing.T, s *site) {
		meet := func(own, other string) string {
			return fmt.Sprintf("[{name: salt.cmd}, {arg: [cmd.shell, 'touch OUT/%s; until test -e OUT/%s; do sleep 0.1; done; echo met']}]", own, other)
		}
		s.write("salt/both.sls", "both: {salt.parallel_runners: [{runners: {a: "+meet("a", "b")+", b: "+meet("b", "a")+"}}]}\n"+
			"one_fails: {salt.parallel_runners: [{runners: {test.arg: null, c: [{name: salt.cmd}, {arg: [test.false]}, {kwarg: {no: such}}]}}]}")
		steps := s.orchestrate("both")
		expectVerdicts(t, steps, map[string]bool{"both": true, "one_fails": false})
		if comment := steps["one_fails"].Comment; !strings.HasPrefix(comment, "Runner c failed") {
			t.Errorf("the comment is %q", comment)
		}
	})

	within("a retry is a new job", func(t *testing.T, s *site) {
		s.write("salt/retry.sls", command("flaky", "web1", "echo >>OUT/tries; test $(wc -l <OUT/tries) = 3", "{retry: {attempts: 5, interval: 0}}"))
		expectVerdicts(t, s.orchestrate("retry"), map[string]bool{"flaky": true})
		s.expectFile("tries", "\n\n\n")
	})

	within("bad input names its cause", func(t *testing.T, s *site) {
		s.write("salt/loop.sls", "again: {salt.runner: [{name: state.orchestrate}, {mods: loop}]}",
			"salt/bad.sls", command("size", "web1", "true", "{batch: many}")+command("ssh", "web1", "true", "{ssh: true}")+
				"runner: {salt.runner: [{name: manage.upp}]}\nstates: {salt.state: [{tgt: web1}]}")
		s.Run("run", "state.orchestrate", "loop").Expect(t, 1, "over 20 deep")
		s.Run("run", "state.orchestrate", "missing").Expect(t, 1, "missing")
		s.Run("run", "state.orchestrate", "bad").Expect(t, 1, `"many" is neither`, "'ssh'", "manage.up", "one of highstate, sls and top")
		s.Run("exec", "web1", "state.apply", "loop").Expect(t, 1, "only on a controller")
	})

	within("a pillar template calls a runner", func(t *testing.T, s *site) {
		s.write("pillar/top.sls", "base: {web1: [data]}", "pillar/data.sls", "known: {{ salt.saltutil.runner('cache.grains', tgt='*') | sort | join(' ') }}")
		s.Run("exec", "web1", "pillar.items").Expect(t, 0, "web1 web2")
		s.write("pillar/data.sls", `{% set all = salt.saltutil.runner('cache.grains', tgt='*') %}{% do all.web1.cpu_flags.append('own') %}
marked: <{% for id in all if 'own' in all[id].cpu_flags %}{{ id }}{% endfor %}>`)
		s.Run("exec", "web1", "pillar.items").Expect(t, 0, "<web1>")
		s.write("pillar/data.sls", "own: {{ salt.saltutil.runner('pillar.show_pillar', minion='web1') }}")
		s.Run("run", "pillar.show_pillar", "web1").Expect(t, 1, "_errors")
		s.AwaitLog("cannot compile a pillar")
	})
}

func TestTheRollingUpgradeExample(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	example, err := filepath.Abs("../examples/rolling-upgrade")
	if err != nil {
		t.Fatal(err)
	}
	s := &site{mesh.New(t, fmt.Sprintf("file_roots: {base: [%q]}", example)), t, mesh.TempDir(t)}
	s.Agent("web1")
	web2 := s.Agent("web2")
	upgrade := []string{"run", "state.orchestrate", "orch.upgrade", fmt.Sprintf(`pillar={version: "2.1", folder: %s}`, s.dir)}
	s.Run(append(upgrade, "test=True")...).Expect(t, 0, "[8/8] serve web2: would change")
	s.expectFile("web1/version", "")
	s.Run(upgrade...).Expect(t, 0, "[3/8] await web1: changed", "[8/8] serve web2: changed")
	s.expectFile("web1/version", "2.1\n")
	s.expectFile("web2/version", "2.1\n")

	web2.Stop()
	s.Run("run", "state.orchestrate", "orch.upgrade", fmt.Sprintf(`pillar={version: "2.2", folder: %s}`, s.dir)).Expect(t, 1, "web2 is down")
	s.expectFile("web1/version", "2.2\n")
}
