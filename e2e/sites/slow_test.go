//go:build unix

package sites

import (
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"strings"
	"testing"
	"time"

	slow "github.com/brinemesh/brine/e2e/internal/line"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestASiteBehindASlowLine(t *testing.T) {
	t.Parallel()
	const size = 120_000
	// The job takes longer to cross than an agent has to take it.
	top := mesh.New(t, "order_masters: true", "lost_after: 20")
	link := slow.New(t)
	link.LeadTo(top.Address)
	beneath := mesh.New(t, "syndic_master: "+link.Address, "syndic_id: far")
	startSyndic(t, beneath.Node)
	accept(t, top, "far")
	startAgent(beneath, "web1")
	top.AwaitAgent("web1")

	data := make([]byte, size/2)
	_, _ = rand.Read(data)
	payload, dir := "x"+hex.EncodeToString(data), mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(dir, "up"), payload)

	connections, up, down := link.Connections(), link.Up.Carried(), link.Down.Carried()
	link.Shape(64, 300*time.Millisecond)
	returning := top.Background("exec", "web1", "cmd.run", "cat "+filepath.Join(dir, "up"))
	coming := top.Background("exec", "web1", "file.write", filepath.Join(dir, "down"), payload)
	mesh.Eventually(t, "both transfers to begin", func() bool {
		return link.Up.Carried() > up+size/8 && link.Down.Carried() > down+size/8
	})

	top.Run("exec", "web1", "test.ping").Expect(t, 0, "True")
	if crossed := max(link.Up.Carried()-up, link.Down.Carried()-down); crossed > size {
		t.Errorf("a ping waited for %d bytes", crossed)
	}

	if result := returning.Wait(); result.Exit != 0 || !strings.Contains(result.Stdout, payload) {
		t.Errorf("the return did not arrive: %v", result)
	}
	coming.Wait().Expect(t, 0)
	if got := mesh.ReadFile(filepath.Join(dir, "down")); got != payload+"\n" {
		t.Errorf("the job wrote %d bytes", len(got))
	}
	if made := link.Connections() - connections; made > 0 {
		t.Errorf("the link was made again %d times", made)
	}
}
