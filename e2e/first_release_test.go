//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const greetingSLS = `
OUT/greeting-{{ grains.id }}:
  file.managed:
    - contents_pillar: greeting
OUT/large-{{ grains.id }}:
  file.managed:
    - source: salt://large
`

// In an upgrade the controllers go first, so everything that an agent does must work across the releases.
func TestAnAgentOfTheFirstReleaseWorksWithThisController(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	program := binary.FirstRelease(t)
	large := strings.ReplaceAll(noise(2<<20), "OUT", "out") // site.write replaces that word
	s := newSite(t,
		"salt/top.sls", "base: {'*': [greeting]}",
		"salt/greeting.sls", greetingSLS,
		"salt/large", large,
		"salt/roll.sls", "roll: {salt.state: [tgt: '*', highstate: true, batch: 1]}",
		"pillar/top.sls", "base: {'G@role:web': [words]}",
		"pillar/words.sls", "greeting: hello",
	)

	old := s.NewAgent("old", "grains: {role: web}")
	old.Program = program
	old.Start()
	s.AwaitAgent("old")
	current := s.Agent("new", "grains: {role: web}")

	t.Run("states, with files and pillar", func(t *testing.T) {
		s.Run("exec", "-I", "greeting:hello", "state.apply").Expect(t, 0, "old:", "new:")
		s.expectFile("greeting-old", "hello\n")
		s.expectFile("large-old", large)
		old.Run("call", "state.apply").Expect(t, 0, "Succeeded: 2")
	})

	t.Run("published trees, in a batch and an orchestration", func(t *testing.T) {
		s.write("pillar/words.sls", "greeting: published")
		s.Must("files", "push")
		s.Run("exec", "-b", "1", "--canary", "1", "*", "state.apply").Expect(t, 0, "old:", "new:")
		s.expectFile("greeting-old", "published\n")
		expectVerdicts(t, s.orchestrate("roll"), map[string]bool{"roll": true})
	})

	t.Run("a large job and a large return", func(t *testing.T) {
		s.Must("cp", "old", filepath.Join(s.dir, "salt/large"), filepath.Join(s.dir, "copied"))
		s.expectFile("copied", large)

		const size = 1_500_000
		printed := s.Must("exec", "--out=json", "old", "cmd.shell", fmt.Sprintf("printf %%0%dd 0", size))
		if got := fromJSON[map[string]string](t, printed)["old"]; got != strings.Repeat("0", size) {
			t.Errorf("the return has %d bytes, not %d", len(got), size)
		}
	})

	t.Run("events and the mine", func(t *testing.T) {
		s.Must("exec", "old", "event.send", "site/hello")
		awaitEvent(t, s.Mesh, "site/hello")

		s.Must("exec", "*", "mine.send", "grains.get", "id")
		old.Run("call", "mine.get", "new", "grains.get").Expect(t, 0, "new:")
		current.Run("call", "mine.get", "old", "grains.get").Expect(t, 0, "old:")
	})

	t.Run("a cancel", func(t *testing.T) {
		endless := newGate(t)
		jid := startJob(t, s.Mesh, "old", "cmd.shell", endless.wait())
		endless.awaitArrival()
		s.Must("jobs", "cancel", jid)
		if result := awaitOutcome(t, s.Mesh, jid, "old", jobs.Returned); result.Succeeded() {
			t.Errorf("the cancelled job succeeded: %s", result.Value)
		}
	})

	t.Run("a return outlasts a restart of the controller", func(t *testing.T) {
		held := newGate(t)
		jid := startJob(t, s.Mesh, "old", "cmd.shell", held.wait()+"echo held back")
		held.awaitArrival()
		s.Kill()
		held.open()
		s.Start()
		s.AwaitReady()
		s.Run("jobs", "watch", jid).Expect(t, 0, "held back")
	})

	t.Run("a queued job reaches it after its upgrade", func(t *testing.T) {
		old.Stop()
		awaitOffline(t, s.Mesh, "old")
		jid := startJob(t, s.Mesh, "--queue-offline", "1h", "old", "state.apply")
		old.Program = ""
		old.Start()
		if result := awaitOutcome(t, s.Mesh, jid, "old", jobs.Returned); !result.Succeeded() {
			t.Errorf("the job failed: %s", result.Value)
		}
		s.Run("status").Expect(t, 0)
	})
}
