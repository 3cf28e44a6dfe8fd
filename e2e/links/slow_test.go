//go:build unix

package links

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const (
	slowRate  = 64
	slowDelay = 600 * time.Millisecond
	// slowSize takes that line longer than three heartbeats may go unanswered, and once travelled in one message.
	slowSize = 120_000
)

// crossSlowly slows the line, starts a transfer, and checks that a ping overtakes it and that the link holds.
func (o *outpost) crossSlowly(start func() *mesh.Process) mesh.Result {
	o.t.Helper()
	caller, before := o.Caller(), o.carried()
	o.line.Shape(slowRate, slowDelay)
	transfer := start()

	o.awaitCarried(before + slowSize/8)
	connections := o.line.Connections()
	caller.Call("far", "test.ping")
	if crossed := o.carried() - before; crossed > slowSize {
		o.t.Errorf("a ping waited for %d bytes", crossed)
	}

	result := transfer.Wait()
	if made := o.line.Connections() - connections; made > 0 {
		o.t.Errorf("the link was made again %d times", made)
	}
	return result
}

func TestEveryPayloadCrossesASlowLine(t *testing.T) {
	t.Parallel()
	payload := noise(slowSize)

	together(t, map[string]func(*testing.T){
		"return": func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			path := o.write("payload", payload)

			expectText(t, o.crossSlowly(func() *mesh.Process { return o.exec("cmd.run", "cat "+path) }), payload)
			o.expectStoredOnce(slowSize)
		},

		"live output": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			command := fmt.Sprintf("for i in $(seq 20); do echo %s; sleep 0.15; done; echo last", payload[:slowSize/40])

			result := o.crossSlowly(func() *mesh.Process { return o.Background("exec", "--follow", "far", "cmd.run", command) })
			if count := strings.Count(result.Stdout+result.Stderr, payload[:slowSize/40]); result.Exit != 0 || count < 20 {
				t.Errorf("%d lines arrived: %v", count, result)
			}
		}),

		"file": func(t *testing.T) {
			o := newOutpost(t)
			o.write("salt/payload", payload)
			o.far()

			o.crossSlowly(func() *mesh.Process { return o.exec("cp.get_file", "salt://payload", o.path("copy")) }).Expect(t, 0)
			o.expectFile("copy", payload)
		},

		"job": func(t *testing.T) {
			o := newOutpost(t)
			o.far()

			o.crossSlowly(func() *mesh.Process { return o.exec("file.write", o.path("copy"), payload) }).Expect(t, 0)
			o.expectFile("copy", payload+"\n")
		},

		"pillar": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			o.write("pillar/large.sls", "large: "+payload+"\nend: "+payload[slowSize-40:]+"x")
			o.write("pillar/top.sls", "base: {far: [large]}")

			refresh := func() *mesh.Process { return o.exec("saltutil.refresh_pillar", "wait=True") }
			o.crossSlowly(refresh).Expect(t, 0)
			expectText(t, o.exec("pillar.get", "end").Wait(), payload[slowSize-40:])
		}),

		"grains": func(t *testing.T) {
			o := newOutpost(t)
			agent := o.far()
			mesh.WriteFile(t, agent.Dir+"/grains", "role: slow\nlarge: "+payload)

			refresh := func() *mesh.Process { return o.exec("saltutil.refresh_grains", "refresh_pillar=False") }
			o.crossSlowly(refresh).Expect(t, 0)
			o.Run("exec", "-G", "role:slow", "test.ping").Expect(t, 0, "True")
		},

		"mine": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			path := o.write("payload", payload)

			send := func() *mesh.Process { return o.exec("mine.send", "large", "mine_function=cmd.run", "cat "+path) }
			o.crossSlowly(send).Expect(t, 0)
			expectText(t, o.Run("run", "--out=json", "mine.get", "far", "large"), payload)
		}),

		"event": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			o.write("salt/event.sls", "large: {event.send: [data: {text: "+payload[:slowSize/2]+"}]}")
			o.exec("cp.cache_file", "salt://event.sls").Wait().Expect(t, 0)

			// The state's return repeats the data.
			o.crossSlowly(func() *mesh.Process { return o.exec("state.apply", "event") }).Expect(t, 0)
			expectText(t, o.Run("events", "--no-follow", "large"), payload[:slowSize/2])
		}),

		"file list": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			o.far()
			for name := range slices.Chunk([]byte(payload[:slowSize*3/4]), 200) {
				o.write("salt/many/"+string(name), "")
			}

			list := func() *mesh.Process { return o.exec("cp.list_master", "prefix=many/"+payload[:20]) }
			expectText(t, o.crossSlowly(list), payload[:200])
		}),

		"brine call beside the agent": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			agent := o.far()
			path, before := o.write("payload", payload), o.line.Up.Carried()
			o.line.Shape(slowRate, 0)

			expectText(t, agent.Run("call", "cmd.run", "cat "+path), payload)
			o.line.Shape(0, 0)
			mesh.Eventually(t, "an empty outbox", func() bool {
				left, err := os.ReadDir(filepath.Join(agent.DataDir, "outbox"))
				return err == nil && len(left) == 0
			})
			o.AwaitAgent("far")

			o.expectStoredOnce(slowSize)
			if crossed := o.line.Up.Carried() - before; crossed > slowSize*8/5 {
				t.Errorf("%d bytes crossed for %d", crossed, slowSize)
			}
		}),

		"brine call": plainOnly(func(t *testing.T) {
			o := newOutpost(t)
			agent := o.far()
			agent.Stop() // so that nothing else can send the return
			path := o.write("payload", payload)
			o.line.Shape(slowRate, slowDelay)

			expectText(t, agent.Run("call", "cmd.run", "cat "+path), payload)
			o.expectStoredOnce(slowSize)
		}),
	})
}

func TestAPingGetsThroughALineThatHasSlowedDown(t *testing.T) {
	t.Parallel()
	const size = 6 << 20
	o := newOutpost(t)
	payload := noise(size)
	o.write("salt/payload", payload)
	o.far()

	caller, before := o.Caller(), o.line.Down.Carried()
	o.line.Shape(16_000, 0)
	transfer := o.exec("cp.get_file", "salt://payload", o.path("copy"))
	o.awaitCarried(before + size/3)

	o.line.Shape(slowRate, 0)
	mesh.Eventually(t, "the slow rate to apply", func() bool { return o.line.Down.SinceShaped() > 4000 })
	caller.Limits.Timeout = time.Minute
	caller.Call("far", "test.ping")
	if crossed := o.line.Down.SinceShaped(); crossed > 300_000 {
		t.Errorf("a ping waited for %d bytes", crossed)
	}

	o.line.Shape(0, 0)
	transfer.Wait().Expect(t, 0)
	o.expectFile("copy", payload)
}

func TestAgentsThatShareALineKeepTheirLinks(t *testing.T) {
	t.Parallel()
	binary.NeedsPlainBuild(t)
	const agents, size = 12, 400_000
	o := newOutpost(t)
	for i := range agents {
		o.newAgent(fmt.Sprint("far", i)).Start()
	}
	for i := range agents {
		o.AwaitAgent(fmt.Sprint("far", i))
	}
	payload := noise(size)
	path := o.write("payload", payload)

	connections := o.line.Connections()
	o.line.Shape(3000, 20*time.Millisecond)
	result := o.Run("exec", "--out=json", "*", "cmd.run", "cat "+path)

	if count := strings.Count(result.Stdout, payload); count != agents {
		t.Errorf("%d returns arrived: %v", count, result)
	}
	if made := o.line.Connections() - connections; made > 0 {
		t.Errorf("links were made again %d times", made)
	}
	o.expectStoredOnce(agents * size)
}

// Such an agent gives up on a delivery after 6 s, whether or not that is still on its way.
func TestWhatAnAgentOfTheFirstReleaseSendsAgainIsStoredOnce(t *testing.T) {
	t.Parallel()
	binary.NeedsPlainBuild(t)
	program := binary.FirstRelease(t)

	test := func(size, rate int) func(*testing.T) {
		return func(t *testing.T) {
			o := newOutpost(t)
			agent := o.newAgent("far")
			agent.Program = program
			agent.Start()
			o.AwaitAgent("far")
			payload := noise(size)

			o.line.Shape(rate, 0)
			expectText(t, o.exec("cmd.run", "cat "+o.write("payload", payload)).Wait(), payload)

			// The ping's return comes after every repeat.
			o.line.Shape(0, 0)
			o.AwaitAgent("far")
			o.expectStoredOnce(size)
		}
	}
	together(t, map[string]func(*testing.T){"inline": test(120_000, 136), "pulled": test(450_000, 512)})
}
