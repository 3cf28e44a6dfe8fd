package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// reactions is a folder of reaction files, and of the files that their jobs append to.
type reactions struct {
	t   *testing.T
	dir string
}

// file writes a reaction file, in which DIR is the folder.
func (r reactions) file(name, text string) string {
	path := filepath.Join(r.dir, name+".sls")
	mesh.WriteFile(r.t, path, strings.ReplaceAll(text, "DIR", r.dir))
	return path
}

// noting returns a file whose reaction appends an event's n to the file of that name.
func (r reactions) noting(name string) string {
	return r.file(name, "note:\n  local.cmd.run:\n    - tgt: web\n    - args:\n      - cmd: echo {{ data.data.n }} >> DIR/"+name+"\n")
}

func (r reactions) noted(name string) string {
	return strings.Join(strings.Fields(mesh.ReadFile(filepath.Join(r.dir, name))), " ")
}

func (r reactions) await(name, want string) {
	r.t.Helper()
	mesh.Eventually(r.t, name+" to hold "+want, func() bool {
		return strings.Count(r.noted(name), " ") >= strings.Count(want, " ") && r.noted(name) != ""
	})
	if got := r.noted(name); got != want {
		r.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func TestReactor(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	m := mesh.New(t, "site.password: hunter2", fmt.Sprintf("reactor: [salt/minion/*/start: %s]", reactions{t, dir}.file("started", "a: {local.cmd.run: [tgt: {{ data.id }}, arg: ['echo {{ data.id }} >> DIR/started']]}")))
	web := m.Agent("web")
	send := func(tag string, args ...string) {
		m.Must(append([]string{"exec", "web", "event.send", tag}, args...)...)
	}
	on := func(t *testing.T, tag string, files ...string) {
		m.Run("run", "reactor.add", tag, "reactors=["+strings.Join(files, ", ")+"]").Expect(t, 0, "Reactor added.")
	}
	jobsOf := func(function string) int {
		return len(fromJSON[[]struct{}](t, m.Must("jobs", "list", "--out=json", "-n", "1000", "--function", function)))
	}
	reactions{t, dir}.await("started", "web")

	t.Run("a broken or hanging file blocks no other", func(t *testing.T) {
		r, hang := reactions{t, dir}, newGate(t)
		broken := r.file("broken", "{{ nothing.here }}")
		hanging := r.file("hanging", fmt.Sprintf("{%% do salt['cmd.run'](%q, python_shell=True) %%}{{ salt['file.read'](%q) | length }}: runner.test.metasyntactic", hang.wait(), broken))
		on(t, "mixed", broken, hanging, filepath.Join(dir, "absent.sls"), r.noting("sound"))
		send("mixed", "n=1")
		hang.awaitArrival()
		send("mixed", "n=2")
		r.await("sound", "1 2")
		hang.open()
		awaitEvent(t, m, "brine/reactor/error", "broken.sls:1", "nothing")
		awaitEvent(t, m, "brine/reactor/error", "absent.sls cannot be read")
		m.AwaitLog("broken.sls:1")
		mesh.Eventually(t, "the status to name the file", func() bool { return strings.Contains(m.Run("status").Stdout, "broken.sls") })
		mesh.Eventually(t, "the slow file's jobs", func() bool { return jobsOf("*test.metasyntactic") == 2 })
	})

	t.Run("an agent's text adds no reaction", func(t *testing.T) {
		r := reactions{t, dir}
		on(t, "text", r.noting("text"))
		send("text", `data={"n": "1\nadded:\n  local.cmd.run:\n    - tgt: web\n    - args:\n      - cmd: echo added"}`)
		awaitEvent(t, m, "brine/reactor/injection", "text.sls:", "would change the structure")
		send("text", "n=2")
		r.await("text", "2")
	})

	for name, declaration := range map[string]string{
		"agent":         "local.event.send: [tgt: web, arg: [{{ tag }}]]",
		"runner":        "runner.event.send: [tag: {{ tag }}]",
		"caller":        "caller.event.send: [args: [{{ tag }}]]",
		"command":       fmt.Sprintf("local.cmd.run: [tgt: web, arg: ['%s call -c %s event.send {{ tag }}']]", binary.Path(t), web.Dir),
		"orchestration": "runner.salt.execute: [arg: [web, event.send, [{{ tag }}]]]",
		"counting":      "local.event.send: [tgt: web, arg: [{{ tag }}], kwarg: {n: {{ data.data.n + 1 }} }]",
	} {
		t.Run("a loop is stopped: "+name, func(t *testing.T) {
			on(t, "loop/"+name, reactions{t, dir}.file(name, "again:\n  "+declaration))
			send("loop/"+name, "n=1")
			awaitEvent(t, m, "brine/reactor/loop", name+".sls")
			if got, want := strings.Count(storedEvents(m, "loop/"+name), "\n")+1, map[bool]int{false: 2, true: 9}[name == "counting"]; got != want {
				t.Errorf("%d events, want %d", got, want)
			}
		})
	}

	t.Run("returns start a chain, which a loop ends", func(t *testing.T) {
		r := reactions{t, dir}
		on(t, "salt/job/*/ret/*", r.file("chain", "{% if data.fun in ('test.echo', 'test.arg') %}next: {local.test.arg: [tgt: {{ data.id }}]}{% endif %}"))
		m.Must("exec", "web", "test.echo", "go")
		awaitEvent(t, m, "brine/reactor/loop", "chain.sls")
		if got := jobsOf("test.arg"); got != 1 {
			t.Errorf("%d jobs", got)
		}

		m.Run("run", "reactor.list").Expect(t, 0, "salt/job/*/ret/*", "chain.sls", "started.sls")
		m.Run("run", "reactor.delete", "salt/job/*/ret/*").Expect(t, 0, "Reactor deleted.")
		m.Run("run", "reactor.delete", "salt/job/*/ret/*").Expect(t, 0, "does not exist")
	})

	t.Run("wheel functions list and change keys", func(t *testing.T) {
		wheel := func(args ...string) mesh.Result {
			return m.Run(append([]string{"run", "--out=json", "salt.cmd", "saltutil.wheel"}, args...)...)
		}
		m.Agent("spare")
		wheel("key.list", "acc").Expect(t, 0, `"minions"`, "spare", "web")
		wheel("minions.connected").Expect(t, 0, "spare", "web")
		wheel("key.finger", "spare").Expect(t, 0, fromJSON[map[string]map[string]string](t, m.Must("key", "--out=json", "-f", "spare"))["minions"]["spare"])
		wheel("key.reject_dict", "{minions: [spare]}", "include_accepted=True").Expect(t, 0, "minions_rejected")
		wheel("key.accept", "spare").Expect(t, 0, "minions_rejected")
		wheel("key.accept", "sp*", "include_rejected=True").Expect(t, 0, `"minions": [`)
		if text := wheel("config.values").Stdout; strings.Contains(text, "hunter2") || !strings.Contains(text, "site.password") {
			t.Errorf("config.values: %s", text)
		}
		if text := wheel("key.gen_accept", "new").String(); !strings.Contains(text, "key.gen_accept is not supported") {
			t.Errorf("key.gen_accept: %s", text)
		}
	})

	t.Run("a beacon starts a batch, and presence a runner", func(t *testing.T) {
		r := reactions{t, dir}
		on(t, "salt/beacon/*/memusage/", r.file("beacon", "a: {local.cmd.run: [tgt: {{ data.id }}, batch: 1, arg: ['echo {{ data.id }} >> DIR/beacon']]}"))
		on(t, "salt/presence/change", r.file("presence", "{% if 'brief' in data.new %}a: {caller.file.write: [args: [DIR/presence, came]]}{% endif %}"))
		m.Agent("brief", "beacons: {memusage: [percent: 0%, run_once: true]}")
		r.await("beacon", "brief")
		r.await("presence", "came")
		if !strings.Contains(m.Must("jobs", "list", "--function", "cmd.run"), " done, ") {
			t.Error("the reaction's job is no batch")
		}
	})

	t.Run("a key event starts a wheel function", func(t *testing.T) {
		r := reactions{t, dir}
		on(t, "salt/auth", r.file("auth", "{% if data.id == 'stray' and data.act != 'reject' %}out: {wheel.key.reject: [match: {{ data.id }}, include_accepted: true]}{% endif %}"))
		on(t, "salt/key", r.file("key", "{% if data.act == 'reject' %}note: {caller.file.write: [args: [DIR/key, {{ data.id }}]]}{% endif %}"))
		m.NewAgent("stray").Start()
		r.await("key", "stray")
		awaitEvent(t, m, "salt/wheel/*/ret", "wheel.key.reject", "minions_rejected", "Reactor")
	})
}

func TestReactorStartsAtThePresentAndOutlastsACrash(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	r, hang := reactions{t, mesh.TempDir(t)}, newGate(t)
	m := mesh.New(t)
	m.Agent("web")
	send := func(n string) { m.Must("run", "event.send", "tick", "{data: {n: "+n+"}}") }
	restart := func(setting string) {
		m.Set(setting)
		m.Start()
		m.AwaitReady()
		m.AwaitAgent("web")
	}
	m.Run("run", "reactor.list").Expect(t, 1, "not running")
	send("1")
	m.Stop()
	slow := r.file("slow", fmt.Sprintf("{%% do salt['cmd.run'](%q, python_shell=True) %%}a: {runner.salt.cmd: [arg: [file.append, DIR/slow, 'n{{ data.data.n }}']]}", hang.wait()))
	mesh.WriteFile(t, filepath.Join(r.dir, "slow"), "")
	setting := fmt.Sprintf("reactor: [tick: [%s, %s]]", r.noting("quick"), slow)
	restart(setting)
	send("2")
	r.await("quick", "2")
	hang.awaitArrival()
	m.Kill()
	hang.open()
	restart(setting)
	r.await("slow", "n2")
	send("3")
	r.await("quick", "2 3")
	r.await("slow", "n2 n3")

	// Without the setting the cursor goes, and with it all that happens meanwhile.
	m.Stop()
	restart("reactor: null")
	send("4")
	m.Stop()
	restart(setting)
	send("5")
	r.await("quick", "2 3 5")
}

func TestAnAgentReactsToItsOwnEvents(t *testing.T) {
	t.Parallel()
	r := reactions{t, mesh.TempDir(t)}
	m := mesh.New(t)
	m.Agent("web", fmt.Sprintf("reactor: [tick: [%s, %s, %s]]",
		r.file("own", "a: {caller.cmd.run: [args: [cmd: 'echo {{ data.data.n }} >> DIR/own']]}"),
		r.file("again", "a: {caller.event.send: [args: [tag: tick, n: 2]]}"), r.noting("local")))
	m.Must("exec", "web", "event.send", "tick", "n=1")
	mesh.Eventually(t, "the loop and the local reaction to be refused", func() bool {
		failures := storedEvents(m, "salt/minion/web/reactor/error")
		return strings.Contains(failures, "again.sls: reaction a is stopped") && strings.Contains(failures, "only caller reactions")
	})
	mesh.Eventually(t, "a run for each event", func() bool { return r.noted("own") == "1 2" || r.noted("own") == "2 1" })
}
