//go:build unix

package cluster

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

type mineRecord struct {
	Text string `json:"text"`
}

// contents is what a mesh holds before a backup, and must hold after the restore.
type contents struct {
	large, largeJob string
}

func fill(t *testing.T, n *mesh.Node) contents {
	t.Helper()
	var large strings.Builder
	for large.Len() < 3<<20 {
		large.WriteString(rand.Text())
	}

	path := filepath.Join(t.TempDir(), "large")
	mesh.WriteFile(t, path, large.String())
	c := contents{large.String(), submit(n, "web", "cmd.run", "cat "+path)}
	n.Must("jobs", "watch", c.largeJob)
	tree := filepath.Join(t.TempDir(), "tree")
	mesh.WriteFile(t, filepath.Join(tree, "motd"), "published text")
	n.Set("file_roots: {base: " + list(tree) + "}\npillar_roots: {base: " + list(t.TempDir()) + "}")
	n.Must("files", "push")
	mesh.WriteFile(t, filepath.Join(tree, "motd"), "a later edit")
	must(bus.OpenBucket[mineRecord](n.Admin().Store, bus.Mine).Put(t.Context(), bus.Record[mineRecord]{Key: "a.key", Value: mineRecord{"ore"}}))
	return c
}

func (c contents) expectIn(t *testing.T, n *mesh.Node) {
	t.Helper()
	if !strings.Contains(n.Must("jobs", "show", c.largeJob), c.large) {
		t.Error("the large return is not whole")
	}

	n.Run("exec", "web", "cp.get_file_str", "salt://motd").Expect(t, 0, "published text")
	n.Run("jobs", "list", "-n", "1000").Expect(t, 0, c.largeJob)
	if record := must(bus.OpenBucket[mineRecord](n.Admin().Store, bus.Mine).Get(t.Context(), "a.key")); record.Value.Text != "ore" {
		t.Errorf("the mine holds %+v", record)
	}
}

func TestLoneControllerIsRestoredFromNothing(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t, "lost_after: 4")
	n.Start()
	n.AwaitReady()
	enrol(t, n, "web")
	away := enrol(t, n, "away")
	stored := fill(t, n)
	away.Stop()
	mesh.Eventually(t, "away to be down", func() bool { return strings.Contains(n.Must("run", "manage.down"), "away") })
	resumed, cancelled, unowned := newGate(t), newGate(t), newGate(t)
	queue := func(g gate) string { return submit(n, "--queue-offline", "1h", "away", "cmd.run", g.command()) }
	toResume, toCancel, withoutWork := queue(resumed), queue(cancelled), queue(unowned)
	// This is how a backup sees a job that begins after it has read the bucket of work.
	if err := bus.OpenBucket[struct{}](n.Admin().Store, bus.Work).Delete(t.Context(), withoutWork); err != nil {
		t.Fatal(err)
	}
	backup := filepath.Join(t.TempDir(), "backup")
	n.Run("backup", backup).Expect(t, 0, "holds the cluster secret")
	if mode := must(os.Stat(backup)).Mode(); mode != 0o600 {
		t.Errorf("the backup's mode is %v", mode)
	}
	n.Run("restore", backup).Expect(t, 1, "has jobs of its own")
	later := submit(n, "web", "test.ping")
	n.Must("jobs", "watch", later)
	// An agent sends in order, so once this returns it has no record of the other left to send again.
	n.Must("exec", "web", "test.ping")
	n.Kill()
	wipe(t, n)

	whole := mesh.ReadFile(backup)
	middle := len(whole) / 2
	for name, text := range map[string]string{
		"half": whole[:middle], "last byte": whole[:len(whole)-1], "empty": "", "other": "not a backup",
		"flipped": whole[:middle] + string([]byte{^whole[middle]}) + whole[middle+1:],
	} {
		damaged := filepath.Join(t.TempDir(), name)
		mesh.WriteFile(t, damaged, text)
		n.Run("restore", damaged).Expect(t, 1, damaged+" is ")
		if _, err := os.Stat(n.DataDir); err == nil {
			t.Fatalf("restoring the backup %q has changed the data folder", name)
		}
	}

	n.Run("restore", backup).Expect(t, 0, "returns stored since then are gone", "keys deleted", "Unfinished jobs paused: 3")
	n.Start()
	away.Start()
	n.AwaitAgent("web")
	n.AwaitAgent("away")
	stored.expectIn(t, n)
	n.Run("jobs", "show", later).Expect(t, 1, "no job has the id")
	for _, jid := range []string{toResume, toCancel, withoutWork} {
		n.Run("jobs", "show", jid).Expect(t, 0, "paused")
	}
	n.Must("jobs", "cancel", toCancel)
	n.Run("jobs", "watch", toCancel).Expect(t, 1, "cancelled")
	for jid, g := range map[string]gate{toResume: resumed, withoutWork: unowned} {
		g.expectStarts(0)
		g.open()
		n.Must("jobs", "resume", jid)
		n.Run("jobs", "watch", jid).Expect(t, 0, "passed")
		g.expectStarts(1)
	}
	cancelled.expectStarts(0)

	stranger := mesh.New(t)
	stranger.Run("restore", backup).Expect(t, 1, "another secret than the backup")
}

func TestOneControllerGrowsToThree(t *testing.T) {
	t.Parallel()
	lone := newMember(t, "")
	if err := os.Remove(filepath.Join(lone.Dir, "master.d", "secret.conf")); err != nil {
		t.Fatal(err)
	}
	lone.Start()
	lone.AwaitReady()
	agent := enrol(t, lone.Node, "web")
	stored := fill(t, lone.Node)
	running := newGate(t)
	jid := submit(lone.Node, "web", "cmd.run", running.command())
	running.awaitStart()

	secret := lone.Must("controller", "secret", "--current")
	backup := filepath.Join(t.TempDir(), "backup")
	lone.Must("backup", backup)
	lone.Stop()
	running.open() // its return waits in the outbox
	setSecrets(t, lone.Node, secret)
	c := cluster{lone, newMember(t, secret), newMember(t, secret)}
	c.listPeers()
	lone.Run("controller").Expect(t, 1, "the store of a lone controller", "brine backup")
	if err := os.Rename(lone.DataDir, lone.DataDir+".old"); err != nil {
		t.Fatal(err)
	}
	// Their own trees differ, so the mesh is not healthy until the published ones are back.
	for _, m := range c {
		m.Start()
	}
	c[0].AwaitLog("The controller is ready")
	c[1].AwaitLog("The controller is ready")
	live := must(c[1].Admin().Conn.SubscribeSync("brine.events.>"))
	lone.Run("restore", backup).Expect(t, 0, "Unfinished jobs paused: 1")

	c[2].AwaitAgent("web")
	expectReplicas(t, awaitHealthy(t, c[1].Node, 3), 3)
	awaitLearned(t, agent, c.addresses()...)
	stored.expectIn(t, c[1].Node)
	c[2].Run("jobs", "watch", jid).Expect(t, 0, "passed")
	running.expectStarts(1)
	c[2].Must("jobs", "resume", jid)
	mesh.Eventually(t, "no job to be unfinished", func() bool { return !strings.Contains(c[2].Must("jobs", "list", "--unfinished"), jid) })

	fresh := submit(c[2].Node, "web", "test.ping")
	for subject := ""; !strings.Contains(subject, fresh); {
		subject = must(live.NextMsg(mesh.WaitLimit)).Subject
		if strings.Contains(subject, stored.largeJob) {
			t.Fatalf("the restore has replayed %s", subject)
		}
	}
}
