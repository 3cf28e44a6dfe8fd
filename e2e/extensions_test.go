//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestAnAgentsExtensions(t *testing.T) {
	t.Parallel()
	requireTool(t, "python3")
	s := newSite(t, "salt/_grains/rack.py", "def rack(): return {'rack': 'r7'}", "salt/_modules/work.py", `
import time
def steps():
    yield "first"
    yield "second"
def stuck():
    open("OUT/stuck", "w").write("\n")
    time.sleep(600)
`, "salt/_returners/ledger.py", `
def returner(ret):
    with open("OUT/ledger", "a") as file:
        file.write("%(id)s %(fun)s %(return)s\n" % ret)
`, "salt/_beacons/counter.py", `
def validate(config):
    return "word" in config[0], "it needs a word"
def beacon(config):
    __context__["n"] = __context__.get("n", 0) + 1
    return [{"tag": config[0]["word"], "n": __context__["n"]}] if __context__["n"] == 3 else []
`, "salt/_engines/herald.py", `
import os, time
def start(word):
    if not os.path.exists("OUT/fell"):
        open("OUT/fell", "w")
        os._exit(1)
    __salt__["event.send"]("herald/" + word, {"rack": __grains__["rack"]})
    time.sleep(600)
`)
	web := s.Agent("web1", patientLoading)
	s.Must("exec", "web1", "saltutil.sync_all")
	web.Set("engines: [crier: {engine_module: herald, word: up}]")
	web.Restart()
	s.AwaitAgent("web1")
	s.Run("exec", "-G", "rack:r7", "test.echo", "kept", "--return", "ledger").Expect(t, 0, "kept")
	if got := mesh.AwaitFile(t, filepath.Join(s.dir, "ledger")); got != "web1 test.echo kept\n" {
		t.Errorf("the returner wrote %q", got)
	}
	awaitEvent(t, s.Mesh, "herald/up", "r7")

	s.Run("exec", "web1", "beacons.add", "counter", "[{other: 1}]").Expect(t, 1, "it needs a word")
	s.Must("exec", "web1", "beacons.add", "counter", "[{word: third}, {interval: 0.05}]")
	awaitEvent(t, s.Mesh, "salt/beacon/web1/counter/third")

	stuck := startJob(t, s.Mesh, "web1", "work.stuck")
	mesh.AwaitFile(t, filepath.Join(s.dir, "stuck"))
	awaitEvent(t, s.Mesh, "salt/job/"+startJob(t, s.Mesh, "web1", "work.steps")+"/prog/web1/1", "second")
	s.Must("exec", "web1", "saltutil.kill_job", stuck)
	if result := awaitOutcome(t, s.Mesh, stuck, "web1", jobs.Returned); result.Retcode == 0 {
		t.Errorf("the killed job gave %+v", result)
	}
}

func TestAControllersExtensions(t *testing.T) {
	t.Parallel()
	requireTool(t, "python3")
	s := newSite(t, "salt/_runners/site.py", `
import salt.client, salt.runner, salt.utils.event
def hold(tag, patience=120):
    bus = salt.utils.event.get_master_event(__opts__, __opts__["sock_dir"], listen=True)
    bus.subscribe(tag=tag)
    open("OUT/holding-" + tag.replace("/", "-"), "w")
    return bus.get_event(wait=patience, tag=tag)["id"]
def survey():
    print("asking")
    client = salt.client.LocalClient()
    return [
        client.cmd(["web1", "ghost"], "test.echo", ["text=hi"], tgt_type="list"), client.cmd("none*", "test.ping"),
        [sorted(item["web1"]) for item in client.cmd_iter("web1", "test.ping")],
        salt.runner.RunnerClient(__opts__).cmd("site.double", ["2"]), salt.client.Caller().cmd("shop.price"),
    ]
def double(n): return 2 * n
`, "salt/_modules/shop.py", "def price(): return 4", "salt/_pillar/depot.py", `
def ext_pillar(minion_id, pillar, word):
    return {"depot": [word, __grains__["id"], pillar["price"], 1 // (minion_id != "db1")]}
`, "salt/_engines/echo.py", `
import salt.utils.event
def start():
    bus = salt.utils.event.get_event("master", opts=__opts__)
    open("OUT/listening", "w").write("\n")
    for event in bus.iter_events(tag="call/", full=True):
        bus.fire_event({"up": __runners__["manage.up"]()}, "answer/" + event["tag"])
`, "pillar/top.sls", pillarForAll, "pillar/data.sls", "price: {{ salt['shop.price']() }}",
		"reaction.sls", "#!py\ndef run():\n    return {'a': {'runner.event.send': [{'tag': 'reacted/' + data['id']}]}}",
		"own/where.py", "def master(): return [open('OUT/address').read()]")
	s.Run("run", "site.double", "1").Expect(t, 1, "not available")
	s.Run("run", "saltutil.sync_all").Expect(t, 0, "runners.site", "pillar.depot")
	s.Set(patientLoading, "ext_pillar: [depot: north]", "engines: [echo]", "reactor: [call/*: "+s.dir+"/reaction.sls]")
	s.Restart()
	s.AwaitReady()
	s.write("address", s.Address)
	web := s.Agent("web1", patientLoading, "master_type: func", "master: where.master", "module_dirs: ["+s.dir+"/own]")

	t.Run("pillar", func(t *testing.T) {
		s.Run("exec", "web1", "pillar.get", "depot", "--out=txt").Expect(t, 0, "['north', 'web1', 4, 1]")
		s.Run("run", "pillar.show_pillar", "db1").Expect(t, 1, "Failed to load ext_pillar depot")
	})
	t.Run("a runner starts jobs", func(t *testing.T) {
		s.Run("run", "site.survey", "--out=raw").Expect(t, 0, "asking", "'web1': 'hi'", "'ghost': False", "}, {}, [['jid', 'ret', 'retcode']], 4, 4]")
	})
	t.Run("an engine and a reaction", func(t *testing.T) {
		mesh.AwaitFile(t, filepath.Join(s.dir, "listening"))
		s.Must("exec", "web1", "event.send", "call/one")
		awaitEvent(t, s.Mesh, "answer/call/one", "web1")
		awaitEvent(t, s.Mesh, "reacted/web1")
	})
	t.Run("a roll in which a runner waits for each stage", func(t *testing.T) {
		for _, mode := range []string{"{kwarg: {bg: true}}", "{parallel: true}"} {
			name := strings.Trim(mode[:6], "{")
			s.write("salt/"+name+".sls", fmt.Sprintf(`
{%% for n in (1, 2) %%}
work {{ n }}:
  salt.function:
    - name: cmd.shell
    - tgt: web1
    - arg: ['until [ -e OUT/holding-%[1]s-{{ n }} -o ! -d OUT ]; do sleep 0.1; done; echo {{ n }} >>OUT/%[1]s; %[3]s call -c %[4]s event.send %[1]s/{{ n }}']
    - %[2]s
    - require: [{%% if n > 1 %%}salt: done {{ n - 1 }}{%% endif %%}]
done {{ n }}: {salt.runner: [name: site.hold, arg: [%[1]s/{{ n }}]]}
{%% endfor %%}`, name, mode, binary.Path(t), web.Dir))

			expectVerdicts(t, s.orchestrate(name), map[string]bool{"work 1": true, "done 1": true, "work 2": true, "done 2": true})
			s.expectFile(name, "1\n2\n")
		}
	})
	t.Run("a runner misses no event while it starts", func(t *testing.T) {
		g := newGate(t)
		s.write("salt/_runners/late.py", fmt.Sprintf(`
import os, salt.utils.event
def listen():
    os.system(%q)
    return salt.utils.event.get_master_event(__opts__, None).get_event(wait=120, tag="early")["word"]
`, g.wait()))

		s.Must("run", "saltutil.sync_runners")
		late := s.Background("run", "late.listen")
		g.awaitArrival()
		s.Must("run", "event.send", "early", "{word: heard}")
		g.open()
		late.Wait().Expect(t, 0, "heard")
	})
}
