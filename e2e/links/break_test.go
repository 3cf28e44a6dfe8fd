//go:build unix

package links

import (
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

// interrupt lets three quarters of a transfer cross, has it broken, and checks that it did not start again from nothing.
func (o *outpost) interrupt(size int, start func(), breakIt func(), finish func()) {
	o.t.Helper()
	const seconds = 12
	before := o.carried()
	o.line.Shape(size*8/1000/seconds, 0)
	start()

	o.awaitCarried(before + size*3/4)
	breakIt()
	o.line.Shape(0, 0)
	finish()

	if crossed := o.carried() - before; crossed > size*8/5 {
		o.t.Errorf("%d bytes crossed for %d", crossed, size)
	}
}

func TestATransferGoesOnAfterABreak(t *testing.T) {
	t.Parallel()
	dropLink := func(o *outpost, _ *mesh.Node) { o.line.Cut() }
	killAgent := func(_ *outpost, agent *mesh.Node) {
		agent.Kill()
		agent.Start()
	}
	killController := func(o *outpost, _ *mesh.Node) {
		o.Kill()
		o.Start()
		o.AwaitReady()
	}

	// Each transfer takes a payload, and returns what starts it and what checks it.
	type transfer func(o *outpost, payload string) (call []string, check func(shown mesh.Result))
	aReturn := func(o *outpost, payload string) ([]string, func(mesh.Result)) {
		return []string{"cmd.run", "cat " + o.write("payload", payload)}, func(shown mesh.Result) {
			expectText(o.t, shown, payload)
			o.expectStoredOnce(len(payload))
		}
	}
	aFile := func(o *outpost, payload string) ([]string, func(mesh.Result)) {
		o.write("salt/payload", payload)
		return []string{"cp.get_file", "salt://payload", o.path("copy")}, func(mesh.Result) { o.expectFile("copy", payload) }
	}
	aJob := func(o *outpost, payload string) ([]string, func(mesh.Result)) {
		third := payload[:len(payload)/3]
		return []string{"file.write", o.path("copy"), third, third, third}, func(mesh.Result) {
			o.expectFile("copy", strings.Repeat(third+"\n", 3))
		}
	}

	test := func(what transfer, size int, fault func(*outpost, *mesh.Node)) func(*testing.T) {
		return func(t *testing.T) {
			o := newOutpost(t)
			agent := o.far()
			call, check := what(o, noise(size))

			var jid string
			start := func() {
				said := strings.Fields(o.Must(append([]string{"exec", "--async", "far"}, call...)...))
				jid = said[len(said)-1]
			}
			finish := func() { check(o.Run("jobs", "watch", "--out=json", jid)) }
			o.interrupt(size, start, func() { fault(o, agent) }, finish)
		}
	}
	together(t, map[string]func(*testing.T){
		"return, dropped link":       test(aReturn, 400_000, dropLink),
		"return, killed controller":  plainOnly(test(aReturn, 400_000, killController)),
		"small return, killed agent": plainOnly(test(aReturn, 128_000, killAgent)),
		"file, killed controller":    test(aFile, 400_000, killController),
		"job, dropped link":          test(aJob, 360_000, dropLink),
	})
}

func TestACommandOutlastsAStallButNotAnAbsence(t *testing.T) {
	t.Parallel()
	o := newOutpost(t)
	agent := o.far()
	agent.Stop()

	// Each has given up on its first connection by the time that it makes a second.
	o.Daemon.Signal(syscall.SIGSTOP)
	command := o.Background("key")
	before := o.line.Connections()
	call := agent.Background("call", "cp.list_master")
	mesh.Eventually(t, "a second attempt", func() bool { return o.line.Connections() >= before+2 || !call.Running() })

	o.Daemon.Signal(syscall.SIGCONT)
	command.Wait().Expect(t, 0, "far")
	call.Wait().Expect(t, 0, "top.sls")

	o.Stop()
	o.Run("key").Expect(t, 1, "no controller is in reach", "no servers available")
}
