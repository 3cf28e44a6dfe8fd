package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// smallDisk is a controller and the agent web1 in a sandbox. One of them keeps its data on /small.
type smallDisk struct {
	*sandbox.Box
	t *testing.T
}

func newSmallDisk(t *testing.T, size, controllerData, agentData string) smallDisk {
	d := smallDisk{sandbox.New(t, binary.Path(t)), t}
	d.Require("mount")
	d.WriteFile("/etc/brine/master", "interface: 127.0.0.1\nauto_accept: true\ndata_dir: "+controllerData+"\n")
	d.WriteFile("/etc/brine/minion", "id: web1\nmaster: 127.0.0.1\nenable_fqdns_grains: false\nacceptance_wait_time: 1\ndata_dir: "+agentData+"\n")
	d.run("mkdir /small && mount -t tmpfs -o size="+size+" none /small").Expect(t, 0)
	return d
}

func (d smallDisk) run(script string) mesh.Result { return mesh.Result(d.Run(script)) }

func (d smallDisk) await(script string) {
	d.t.Helper()
	mesh.Eventually(d.t, script, func() bool { return d.run(script).Exit == 0 })
}

func (d smallDisk) awaitLog(text string) {
	d.t.Helper()
	mesh.Eventually(d.t, "the log to say "+text, func() bool { return strings.Contains(d.Log(), text) })
}

func (d smallDisk) fill() { d.run("cat /dev/zero >>/small/junk").Expect(d.t, 1, "No space left") }

func (d smallDisk) kill(pid int) {
	d.run(fmt.Sprintf("kill -9 %d; while [ -e /proc/%[1]d ]; do sleep 0.01; done", pid))
}

func TestAnAgentWithAFullDiskCanStillBeToldToFreeIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	d := newSmallDisk(t, "16m", "/controller", "/small/agent")
	d.Start("brine", "controller")
	agent := d.Start("brine", "agent")
	d.await("brine exec web1 test.ping")
	d.fill()
	d.run("brine exec web1 cmd.run 'seq 300000' | tail -1").Expect(t, 0, "300000")
	d.awaitLog("no space left on device")

	d.kill(agent)
	d.fill()
	d.Start("brine", "agent")
	d.await("brine exec web1 test.ping")
	d.run("brine exec web1 cmd.run 'rm /small/junk; echo freed'").Expect(t, 0, "freed")
	d.await("[ $(stat -c %s /small/agent/reserve) -ge 4194304 ]")
}

func TestAnAgentThatCannotRecordAJobDoesNotRunIt(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	d := newSmallDisk(t, "4m", "/controller", "/small/agent")
	d.WriteFile("/etc/brine/minion.d/reserve.conf", "outbox_reserve_bytes: 0\n")
	d.Start("brine", "controller")
	d.Start("brine", "agent")
	d.await("brine exec web1 test.ping")
	d.fill()
	d.run("brine exec web1 cmd.run 'echo refused >>/play/runs'").Expect(t, 1, "[Not run]", "no space left on device")
	d.run("brine exec web1 test.ping").Expect(t, 0)
	d.run("rm /small/junk; brine exec web1 cmd.run 'echo ran >>/play/runs'").Expect(t, 0)
	if runs := d.run("cat runs").Stdout; runs != "ran\n" {
		t.Errorf("the jobs wrote %q", runs)
	}
}

func TestAControllerOutlastsAFullDisk(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for name, restart := range map[string]bool{"running": false, "restarted while full": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newSmallDisk(t, "64m", "/small/controller", "/agent")
			controller := d.Start("brine", "controller")
			d.Start("brine", "agent")
			d.await("brine exec web1 test.ping")
			before := jidIn(t, d.run("brine exec --show-jid web1 cmd.run 'echo stored before'").Stdout)
			during := jidIn(t, d.run("brine exec --async web1 cmd.run 'echo >>/play/runs; until [ -e /play/go ]; do sleep 0.1; done; echo kept meanwhile'").Stdout)
			d.await("[ -e runs ]")

			d.fill()
			d.run("touch go; brine exec web1 cmd.run 'echo >>/play/runs'").Expect(t, 1, "no job was started", "disk is full")
			// The store meets the full disk only when it needs a new page.
			mesh.Eventually(t, "the store to fail", func() bool {
				d.run("cat /dev/zero >>/small/junk; timeout 5 brine token --ids $(printf %05000d 0)")
				return strings.Contains(d.Log(), "the store cannot write to its disk")
			})
			d.run("brine exec web1 test.ping").Expect(t, 1, "disk is full")
			d.run("brine status").Expect(t, 1, "disk is full")
			if restart {
				d.kill(controller)
				d.fill()
				d.Start("brine", "controller")
				d.awaitLog("it starts once its folder has room folder=/small/controller")
			}

			// A start with little room must not set a limit that lasts.
			d.run("truncate -s -5M /small/junk")
			if restart {
				mesh.Eventually(t, "the second start", func() bool { return strings.Count(d.Log(), "is ready on") == 2 })
			} else {
				d.awaitLog("the store is open again")
			}
			d.run("rm /small/junk")
			d.await("brine exec web1 test.ping")
			d.run("brine exec web1 cmd.run 'seq 1000000' | tail -1").Expect(t, 0, "1000000")
			d.await("brine jobs show " + during + " | grep '^ *kept meanwhile'")
			d.run("brine run jobs.lookup_jid "+before).Expect(t, 0, "stored before")
			d.run("wc -l runs").Expect(t, 0, "1 runs")
		})
	}
}
