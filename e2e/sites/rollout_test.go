//go:build unix

package sites

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestRestartsClonesAndKeysBehindASyndic(t *testing.T) {
	t.Parallel()
	top := mesh.New(t, "order_masters: true")
	s := join(t, top, "paris", nil)
	a, b := startAgent(s.Mesh, "a"), startAgent(s.Mesh, "b", "acceptance_wait_time: 0.2")
	top.AwaitAgent("a")
	top.AwaitAgent("b")

	t.Run("a slot ends when the agent is back", func(t *testing.T) {
		turns := mesh.NewTurns(t)
		running := top.Background("exec", "-b", "1", "*", "cmd.run", turns.Command())
		turns.Await("+a")
		a.Daemon.Signal(syscall.SIGUSR2)
		a.AwaitLog("stops as soon as it runs no job")
		turns.Finish(0, "a", "b")
		a.Daemon.Wait()

		running.Await("a has returned, and keeps its slot")
		top.Must("exec", "b", "test.ping")
		turns.Expect("+a -a")

		a.Start()
		running.Wait().Expect(t, 0)
		turns.Expect("+a -a +b -b")
	})

	t.Run("a clone does not get a running job", func(t *testing.T) {
		clone := s.NewAgent("b", "grains: {which: clone}")
		clone.Env = []string{mesh.NameVariable + "=clone"}
		mesh.WriteFile(t, filepath.Join(clone.DataDir, "agent.key"), mesh.ReadFile(filepath.Join(b.DataDir, "agent.key")))
		turns := mesh.NewTurns(t)
		jid := startJob(t, top, "b", "cmd.run", turns.Command())
		turns.Await("+b")

		b.Daemon.Signal(syscall.SIGSTOP)
		clone.Start()
		awaitText(t, top, "clone", "exec", "-t", "1", "b", "grains.get", "which")
		b.Daemon.Signal(syscall.SIGCONT)
		turns.Finish(0, "b", "clone")

		awaitOutcomes(t, top, jid, "b:returned")
		turns.Expect("+b -b")
	})

	t.Run("a queued job ends with its key", func(t *testing.T) {
		a.Stop()
		awaitText(t, top, "- a", "run", "manage.not_present")
		jid := startJob(t, top, "--queue-offline", "1h", "a", "cmd.run", "exit 0")

		// The higher mesh sees only that the key is another.
		s.line.cut()
		s.Must("key", "-y", "-d", "a")
		startAgent(s.Mesh, "a")
		s.line.mend()
		awaitOutcomes(t, top, jid, "a:undelivered")
	})
}
