//go:build unix

package cluster

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// TestReactionsOutlastTheirController kills the reactor's owner with one file
// behind, after the history has been trimmed of an event that is then sent again.
func TestReactionsOutlastTheirController(t *testing.T) {
	t.Parallel()
	dir, slow := mesh.TempDir(t), newGate(t)
	file := func(name, before string) string {
		path := filepath.Join(dir, name+".sls")
		mesh.WriteFile(t, path, fmt.Sprintf("%sa: {local.cmd.run: [tgt: web, queue_offline: 300, arg: ['echo {{ tag }} >> %s']]}", before, filepath.Join(dir, name)))
		return path
	}
	held := fmt.Sprintf("{%% if tag == 'n/2' %%}{%% do salt['cmd.run'](%q, python_shell=True) %%}{%% endif %%}", slow.command())
	c := newCluster(t, 3, newSecret(), "keep_jobs_seconds: 1", "reactor: ['n/*': "+list(file("quick", ""), file("slow", held))+"]")
	c.start(t)
	enrol(t, c[0].Node, "web")
	store := c[0].Admin().Store
	send := func(n uint64) {
		entries := []jobs.Entry{{Kind: jobs.KindEvent, Agent: "web", Instance: "earlier", Seq: n, Tag: fmt.Sprint("n/", n), Data: jobs.Text("")}}
		mesh.Eventually(t, "the event to be stored", func() bool { return jobs.NewLedger(store).Append(t.Context(), entries) == nil })
	}
	expect := func(name string, want ...string) {
		t.Helper()
		var got []string
		mesh.Eventually(t, name+" to react", func() bool {
			got = slices.Sorted(strings.FieldsSeq(mesh.ReadFile(filepath.Join(dir, name))))
			return len(got) >= len(want)
		})

		if !slices.Equal(got, want) {
			t.Fatalf("%s reacted to %q, want %q", name, got, want)
		}
	}
	send(1)
	sent := must(store.Log.Last(t.Context(), bus.SharedLogSubject)).Seq
	expect("slow", "n/1")
	var cursor struct {
		Owner string `json:"owner"`
		Keep  uint64 `json:"keep"`
	}
	mesh.Eventually(t, "the first event to leave the history", func() bool {
		log, logErr := store.Log.Info(t.Context())
		stored, err := bus.OpenBucket[json.RawMessage](store, bus.Cursors).Get(t.Context(), "reactor")
		if logErr != nil || err != nil || json.Unmarshal(stored.Value, &cursor) != nil {
			return false
		}
		if log.State.FirstSeq > cursor.Keep {
			t.Fatalf("the history starts at %d, past the cursor at %d", log.State.FirstSeq, cursor.Keep)
		}
		return log.State.FirstSeq > sent
	})

	send(2)
	slow.awaitStart()
	expect("quick", "n/1", "n/2")
	owner := slices.IndexFunc(c, func(m member) bool { return nameOf(t, m.Node) == cursor.Owner })
	store = c[(owner+1)%3].Admin().Store
	c[owner].Kill()
	slow.open()
	for n := range uint64(3) {
		send(n + 1)
	}
	for _, name := range []string{"quick", "slow"} {
		expect(name, "n/1", "n/2", "n/3")
	}
	send(4) // a doubled job would have started before this one's
	for _, name := range []string{"quick", "slow"} {
		expect(name, "n/1", "n/2", "n/3", "n/4")
	}
}

func TestARestoredReactorStartsAtThePresent(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	file, log := filepath.Join(dir, "note.sls"), filepath.Join(dir, "log")
	mesh.WriteFile(t, file, fmt.Sprintf("a: {local.cmd.run: [tgt: web, arg: ['echo {{ tag }} >> %s']]}", log))
	n := mesh.NewController(t, "reactor: ['n/*': "+list(file)+"]")
	n.Start()
	n.AwaitReady()
	enrol(t, n, "web")
	react := func(tag string) {
		n.Must("exec", "web", "event.send", tag)
		mesh.Eventually(t, "a reaction to "+tag, func() bool { return strings.Contains(mesh.ReadFile(log), tag) })
	}

	react("n/stored")
	backup := filepath.Join(mesh.TempDir(t), "backup")
	n.Must("backup", backup)
	react("n/forgotten")
	n.Must("exec", "web", "test.ping") // the agent has now been told that its event is stored
	n.Kill()
	wipe(t, n)
	n.Must("restore", backup)
	n.Start()
	n.AwaitAgent("web")
	react("n/new")
	if got := strings.Fields(mesh.ReadFile(log)); !slices.Equal(got, []string{"n/stored", "n/forgotten", "n/new"}) {
		t.Errorf("the reactions were %q", got)
	}
}
