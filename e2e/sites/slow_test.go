//go:build unix

package sites

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	slow "github.com/brinemesh/brine/e2e/internal/line"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const slowSize = 120_000

// farSite is a site with the agent web1, whose link is a slow line.
type farSite struct {
	top, beneath *mesh.Mesh
	link         *slow.Line
	agent        *mesh.Node
	// payload has slowSize bytes, and dir is for the test's files.
	payload, dir string
}

func newFarSite(t *testing.T, lostAfter int) *farSite {
	t.Helper()
	data := make([]byte, slowSize/2)
	_, _ = rand.Read(data)

	s := &farSite{
		top: mesh.New(t, "order_masters: true", fmt.Sprint("lost_after: ", lostAfter)), link: slow.New(t),
		payload: "x" + hex.EncodeToString(data), dir: mesh.TempDir(t),
	}
	s.link.LeadTo(s.top.Address)
	s.beneath = mesh.New(t, "syndic_master: "+s.link.Address, "syndic_id: far")
	startSyndic(t, s.beneath.Node)
	accept(t, s.top, "far")
	s.agent = startAgent(s.beneath, "web1")
	s.top.AwaitAgent("web1")
	return s
}

func TestASiteBehindASlowLine(t *testing.T) {
	t.Parallel()
	s := newFarSite(t, 20) // a job takes longer to cross than an agent has to take it
	top, link := s.top, s.link
	mesh.WriteFile(t, filepath.Join(s.dir, "up"), s.payload)

	caller, connections := top.Caller(), link.Connections()
	link.Shape(64, 300*time.Millisecond)
	returning := top.Background("exec", "web1", "cmd.run", "cat "+filepath.Join(s.dir, "up"))
	coming := top.Background("exec", "web1", "file.write", filepath.Join(s.dir, "down"), s.payload)
	mesh.Eventually(t, "both transfers to begin", func() bool {
		return min(link.Up.SinceShaped(), link.Down.SinceShaped()) > slowSize/8
	})

	caller.Call("web1", "test.ping")
	if crossed := max(link.Up.SinceShaped(), link.Down.SinceShaped()); crossed > slowSize {
		t.Errorf("a ping waited for %d bytes", crossed)
	}

	if result := returning.Wait(); result.Exit != 0 || !strings.Contains(result.Stdout, s.payload) {
		t.Errorf("the return did not arrive: %v", result)
	}
	coming.Wait().Expect(t, 0)
	if got := mesh.ReadFile(filepath.Join(s.dir, "down")); got != s.payload+"\n" {
		t.Errorf("the job wrote %d bytes", len(got))
	}
	if made := link.Connections() - connections; made > 0 {
		t.Errorf("the link was made again %d times", made)
	}
}

func TestALargeJobOnItsWayToASite(t *testing.T) {
	t.Parallel()
	s := newFarSite(t, 20)
	start := func(path string, crossed int) (jid string) {
		s.link.Shape(128, 0)
		jid = startJob(t, s.top, "web1", "file.write", path, s.payload)
		mesh.Eventually(t, fmt.Sprint(crossed, " bytes"), func() bool { return s.link.Down.SinceShaped() > crossed })
		return jid
	}

	// It goes on after a break.
	before, resumed := s.link.Down.Carried(), filepath.Join(s.dir, "resumed")
	jid := start(resumed, slowSize*3/4)
	s.link.Cut()
	s.link.Shape(0, 0)
	s.top.Run("jobs", "watch", jid).Expect(t, 0)

	if got := mesh.ReadFile(resumed); got != s.payload+"\n" {
		t.Errorf("the job wrote %d bytes", len(got))
	}
	if crossed := s.link.Down.Carried() - before; crossed > slowSize*8/5 {
		t.Errorf("%d bytes crossed for %d", crossed, slowSize)
	}

	// Once cancelled, it does not start. The ping's order follows the cancellation.
	cancelled := filepath.Join(s.dir, "cancelled")
	jid = start(cancelled, slowSize/20)
	s.link.Shape(64, 0)
	s.top.Must("jobs", "cancel", jid)
	s.top.AwaitAgent("web1")
	s.link.Shape(0, 0)

	awaitOutcomes(t, s.top, jid, "web1:cancelled")
	if mesh.ReadFile(cancelled) != "" {
		t.Error("the cancelled job ran")
	}
}

func TestASiteIsHeardWhileGrainsCross(t *testing.T) {
	t.Parallel()
	s := newFarSite(t, 8)
	startAgent(s.beneath, "web2")
	other := startAgent(s.beneath, "web3")
	s.top.AwaitAgent("web2")
	s.top.AwaitAgent("web3")
	mesh.WriteFile(t, filepath.Join(s.agent.Dir, "grains"), "role: slow\nlarge: "+s.payload)

	// The return waits behind the grains, which take twice as long as a job may go unmentioned.
	caller, local, connections := s.top.Caller(), s.beneath.Caller(), s.link.Connections()
	s.link.Shape(64, 0)
	refresh := s.top.Background("exec", "web1", "saltutil.refresh_grains", "refresh_pillar=False")
	mesh.Eventually(t, "the grains to set out", func() bool { return s.link.Up.SinceShaped() > slowSize/8 })

	// Other news comes meanwhile, as it does all the time in a large site.
	mesh.WriteFile(t, filepath.Join(other.Dir, "grains"), "role: other")
	local.Call("web3", "saltutil.refresh_grains")

	caller.Call("web2", "test.ping")
	if crossed := s.link.Up.SinceShaped(); crossed > slowSize {
		t.Errorf("another agent's ping waited for %d bytes", crossed)
	}

	refresh.Wait().Expect(t, 0)
	s.link.Shape(0, 0)
	expectAnswers(t, s.top, "web1", "-G", "role:slow")
	caller.Call("web3", "test.ping") // its return follows its grains
	expectAnswers(t, s.top, "web3", "-G", "role:other")
	if made := s.link.Connections() - connections; made > 0 {
		t.Errorf("the link was made again %d times", made)
	}
}
