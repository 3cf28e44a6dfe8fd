//go:build unix

package cluster

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/line"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestASlowReturnGoesOnWithAnotherController(t *testing.T) {
	t.Parallel()
	const size = 400_000
	slow := line.New(t)
	c := newCluster(t, 3, newSecret(), fmt.Sprintf("advertise_addresses: [%q]", slow.Address))
	slow.LeadTo(c[0].Address)
	for _, m := range c {
		m.Start()
	}
	for _, m := range c {
		m.AwaitReady()
	}

	agent := mesh.NewAgent(t, "far", "master: "+slow.Address, agentSettings)
	agent.Start()
	accept(t, c[0].Node, "far")

	data := make([]byte, size/2)
	_, _ = rand.Read(data)
	payload, path := hex.EncodeToString(data), filepath.Join(mesh.TempDir(t), "payload")
	mesh.WriteFile(t, path, payload)

	before := slow.Up.Carried()
	slow.Shape(256, 0)
	jid := submit(c[1].Node, "far", "cmd.run", "cat "+path)
	mesh.Eventually(t, "most of the return to cross", func() bool { return slow.Up.Carried() > before+size*3/4 })

	slow.LeadTo(c[1].Address)
	c[0].Kill()
	slow.Shape(0, 0)

	mesh.Eventually(t, "the return", func() bool { return strings.Contains(c[1].Run("jobs", "show", jid).Stdout, payload) })
	if crossed := slow.Up.Carried() - before; crossed < size || crossed > size*8/5 {
		t.Errorf("%d bytes crossed for %d", crossed, size)
	}
	if stored, err := c[1].Admin().Store.Blobs.Size(t.Context()); err != nil || stored > size*5/4 {
		t.Errorf("the blobs take %d bytes for %d: %v", stored, size, err)
	}
}
