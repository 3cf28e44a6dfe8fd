//go:build unix

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func TestAnotherControllerTakesOverTheEventReturnerAndErasesReturns(t *testing.T) {
	t.Parallel()
	trail := filepath.Join(t.TempDir(), "trail")
	c := newCluster(t, 3, newSecret(), "job_cache: False",
		"event_return: rawfile_json", "event_return_whitelist: ['salt/job/*/ret/*']", "rawfile_json.filename: "+trail)
	c.start(t)
	enrol(t, c[0].Node, "web")

	var ids []string
	echo := func(at member) {
		t.Helper()
		ids = append(ids, submit(at.Node, "web", "test.echo", "on the record"))
		tag := fmt.Sprintf("salt/job/%s/ret/web", ids[len(ids)-1])
		mesh.Eventually(t, tag, func() bool { return strings.Contains(mesh.ReadFile(trail), tag) })
	}
	// One of them has the returner.
	for i, m := range c {
		other := c[(i+1)%len(c)]
		m.Stop()
		other.AwaitAgent("web")
		echo(other)
		m.Start()
		awaitHealthy(t, other.Node, len(c))
	}

	log := c[0].Admin().Store.Log
	for _, id := range ids {
		if count := strings.Count(mesh.ReadFile(trail), "salt/job/"+id+"/ret"); count != 1 {
			t.Errorf("the return of %s was written %d times", id, count)
		}

		mesh.Eventually(t, "the return to be erased", func() bool {
			left := false
			err := log.Scan(t.Context(), bus.JobLogSubject(id), 0, func(m bus.Message) error {
				for _, entry := range must(bus.Decode[[]jobs.Entry](m.Data)) {
					left = left || entry.Transient
				}
				return nil
			})
			return err == nil && !left
		})
	}
	awaitHealthy(t, c[0].Node, len(c))
	c[0].Must("backup", filepath.Join(t.TempDir(), "backup"))
}
