//go:build unix

package cluster

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const logStream = "BRINE_LOG"

func storeOf(n *mesh.Node) string { return filepath.Join(n.DataDir, "store") }

// blockOf returns the largest file of a stream's messages, or an empty text.
func blockOf(storeDir, stream string) (largest string) {
	dir := filepath.Join(storeDir, "jetstream", bus.AccountStore, "streams", stream, "msgs")
	blocks, _ := filepath.Glob(filepath.Join(dir, "*.blk"))
	for _, block := range blocks {
		if len(mesh.ReadFile(block)) > len(mesh.ReadFile(largest)) {
			largest = block
		}
	}
	return largest
}

// flipBit changes a file in place, at the last occurrence of a text.
func flipBit(t *testing.T, path, text string) {
	t.Helper()
	at := strings.LastIndex(mesh.ReadFile(path), text)
	if at < 0 {
		t.Fatalf("%s does not have %q", path, text)
	}

	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteAt([]byte{text[0] ^ 1}, int64(at)))
}

func cutInHalf(t *testing.T, path string) {
	t.Helper()
	if err := os.Truncate(path, int64(len(mesh.ReadFile(path))/2)); err != nil {
		t.Fatal(err)
	}
}

func removeAll(t *testing.T, path string) {
	t.Helper()
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
}

const needles = 6

func needle(i int) string { return fmt.Sprintf("needle-%d", i) }

// storeNeedles runs jobs that can be found in the store's files.
func storeNeedles(n *mesh.Node) {
	for i := range needles {
		n.Must("run", "test.arg", needle(i))
	}
}

// countNeedles reads the log itself, since the list of jobs comes from an index.
func countNeedles(t *testing.T, n *mesh.Node) (count int) {
	t.Helper()
	var log []byte
	mesh.Eventually(t, "the log to be read", func() bool {
		return n.Admin().Store.Log.Copy(t.Context(), func(m bus.Message) error {
			log = append(log, m.Data...)
			return nil
		}) == nil
	})

	for i := range needles {
		if bytes.Contains(log, []byte(needle(i))) {
			count++
		}
	}
	return count
}

func awaitNeedlesIn(t *testing.T, storeDir string) {
	t.Helper()
	mesh.Eventually(t, "every job to be in "+storeDir, func() bool {
		data := mesh.ReadFile(blockOf(storeDir, logStream))
		for i := range needles {
			if !strings.Contains(data, needle(i)) {
				return false
			}
		}
		return true
	})
}

func expectNoAlarm(t *testing.T, n *mesh.Node) {
	t.Helper()
	if log := n.Log(); strings.Contains(log, "damaged") {
		t.Errorf("%s has raised a false alarm:\n%s", n.Name, log)
	}
}

func TestALoneControllerNamesALossUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	flip := func(t *testing.T, block string) { flipBit(t, block, needle(1)) }
	for _, test := range []struct {
		name         string
		stop         func(*mesh.Node)
		damage       func(t *testing.T, block string)
		leastNeedles int
	}{
		{"a flipped bit", (*mesh.Node).Stop, flip, needles - 1},
		{"a cut after a kill", (*mesh.Node).Kill, cutInHalf, 1},
		{"a cut while it runs", nil, cutInHalf, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			n := mesh.NewController(t)
			monitor := n.Monitor()
			n.Start()
			n.AwaitReady()
			storeNeedles(n)

			if test.stop != nil {
				test.stop(n)
			}
			test.damage(t, blockOf(storeOf(n), logStream))
			if test.stop != nil {
				n.Start()
			}
			awaitProblem(t, n, "stream BRINE_LOG is damaged")
			monitor.Await("brine_store_damaged_streams", 1)

			t.Log("neither a restart nor further work hides the loss")
			n.Restart()
			n.AwaitReady()
			n.Must("run", "test.arg", "later")
			n.Run("status").Expect(t, 1, "stream BRINE_LOG is damaged", "brine store accept-loss")
			if count := countNeedles(t, n); count < test.leastNeedles {
				t.Errorf("only %d jobs are left", count)
			}

			n.Run("store", "accept-loss").Expect(t, 0, "Accepted: stream BRINE_LOG is damaged")
			n.Run("status").Expect(t, 0, "healthy")
			n.Kill()
			n.Start()
			n.AwaitReady()
			n.Run("store", "accept-loss").Expect(t, 0, "No loss is on record")
			monitor.Await("brine_store_damaged_streams", 0)
		})
	}
}

// expectKeyStaysOut damages the record that rejects a key, which leaves the older one that accepts it.
func expectKeyStaysOut(t *testing.T, n *mesh.Node, whileStopped func(damage func(storeDir string))) {
	t.Helper()
	agent := enrol(t, n, "web")
	n.Must("key", "-y", "--include-accepted", "-r", "web")
	whileStopped(func(storeDir string) { flipBit(t, blockOf(storeDir, bus.Keys.Stream()), string(admin.Rejected)) })

	awaitProblem(t, n, "no agent or user is admitted")
	agent.Kill()
	agent.Start()
	agent.AwaitLog("accept")
	if result := n.Run("exec", "-t", "1", "web", "test.ping"); result.Exit == 0 {
		t.Errorf("the rejected agent is back: %v", result)
	}

	awaitStatus(t, n, "a quorum", func(status admin.Status, _ int) bool { return len(status.Streams) > 0 })
	n.Run("store", "accept-loss").Expect(t, 0, "pending again")
	awaitHealthy(t, n, 1)
	if accepted := n.Must("key", "-l", "acc"); strings.Contains(accepted, "web") {
		t.Errorf("the rejected key is accepted: %s", accepted)
	}
	accept(t, n, "web")
}

func TestDamageDoesNotBringBackARejectedKey(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		n := mesh.NewController(t)
		n.Start()
		n.AwaitReady()
		expectKeyStaysOut(t, n, func(damage func(string)) {
			n.Kill()
			damage(storeOf(n))
			n.Start()
		})
	})

	t.Run("external", func(t *testing.T) {
		t.Parallel()
		c, servers := newExternal(t, 1, 1)
		server := servers[0]
		server.start(server.config())
		c.start(t)
		expectKeyStaysOut(t, c[0].Node, func(damage func(string)) {
			server.Kill()
			damage(server.dir)
			server.start(server.config())
		})
	})
}

func TestDamageUnderARunningControllerDoesNotLetARejectedKeyIn(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t, "auto_accept: True")
	n.Start()
	n.AwaitReady()
	agent := n.NewAgent("web", agentSettings)
	agent.Start()
	n.AwaitAgent("web")
	n.Must("key", "-y", "--include-accepted", "-r", "web")
	agent.Kill()

	// Without its record, the store takes the key for a new one. This is what a server makes of a flipped length.
	keys := n.Admin().Store.Stream(bus.Keys.Stream())
	last := must(keys.Last(t.Context(), ""))
	if err := keys.Trim(t.Context(), last.Subject, last.Seq); err != nil {
		t.Fatal(err)
	}

	agent.Start()
	agent.AwaitLog("waiting for acceptance")
	if stored := must(keys.Last(t.Context(), last.Subject)); stored.Seq != 0 {
		t.Errorf("the key is back as %s", stored.Data)
	}
}

func TestDamageBesideTheRecordsChangesNoKey(t *testing.T) {
	t.Parallel()
	n := mesh.NewController(t)
	n.Start()
	n.AwaitReady()
	enrol(t, n, "web")
	n.Must("key", "-y", "--include-accepted", "-r", "web")

	for _, name := range []string{"msgs/index.db", "meta.inf", "meta.sum"} {
		n.Stop()
		path := filepath.Join(storeOf(n), "jetstream", bus.AccountStore, "streams", bus.Keys.Stream(), name)
		data := mesh.ReadFile(path)
		flipBit(t, path, data[len(data)/2:])
		n.Start()
		awaitHealthy(t, n, 1)
		if rejected := n.Must("key", "-l", "rej"); !strings.Contains(rejected, "web") {
			t.Errorf("after a flipped bit in %s, the rejected keys are: %s", name, rejected)
		}
	}
}

func TestAFileThatCannotBeReadFailsTheStatus(t *testing.T) {
	t.Parallel()
	n := mesh.New(t).Node

	// A folder opens and then fails to read, as a file with a bad sector does.
	block := filepath.Join(filepath.Dir(blockOf(storeOf(n), bus.LeaseStream)), "0.blk")
	if err := os.Mkdir(block, 0o700); err != nil {
		t.Fatal(err)
	}
	awaitProblem(t, n, "its store cannot be read")

	removeAll(t, block)
	awaitHealthy(t, n, 1)
}

func TestDamageDoesNotBringBackARemovedUser(t *testing.T) {
	t.Parallel()
	n := mesh.New(t).Node
	credentials := filepath.Join(n.Dir, "mallory.creds")
	n.Must("user", "add", "mallory", "--role", "admin", "--file", credentials)
	n.Must("status", "--credentials", credentials)
	block := blockOf(storeOf(n), bus.Users.Stream())
	beforeRemoval := must(os.Stat(block)).Size()
	n.Must("user", "remove", "mallory")

	n.Kill()
	if err := os.Truncate(block, beforeRemoval); err != nil {
		t.Fatal(err)
	}
	n.Start()
	awaitProblem(t, n, "stream KV_brine_users is damaged")
	if result := n.Run("key", "--credentials", credentials); result.Exit == 0 {
		t.Errorf("the removed user is back: %v", result)
	}

	n.AwaitReady()
	n.Run("store", "accept-loss").Expect(t, 0, "All users and logins are removed")
	if users := n.Must("user", "list"); strings.Contains(users, "mallory") {
		t.Errorf("the removed user is listed: %s", users)
	}
}

func TestALoneControllerDoesNotStartWithoutItsStore(t *testing.T) {
	t.Parallel()
	n := mesh.New(t).Node
	storeNeedles(n)
	backup := filepath.Join(n.Dir, "backup")
	n.Must("backup", backup)
	loseStore := func() {
		n.Stop()
		removeAll(t, storeOf(n))
		n.Run("controller").Expect(t, 1, "the store is missing", "brine restore FILE", "brine store accept-loss")
	}

	loseStore()
	n.Must("restore", backup)
	n.Start()
	awaitHealthy(t, n, 1)
	if count := countNeedles(t, n); count != needles {
		t.Errorf("%d jobs are restored", count)
	}

	loseStore()
	n.Run("store", "accept-loss").Expect(t, 0, "Accepted: the store is missing")
	n.Start()
	awaitHealthy(t, n, 1)
}

func TestKillsAndDeletionsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	m := mesh.New(t, "keep_jobs_seconds: 1")
	m.Agent("web")
	for round := range 3 {
		storeNeedles(m.Node)
		name := fmt.Sprint("user", round)
		m.Must("user", "add", name, "--role", "viewer", "--file", filepath.Join(m.Dir, name))
		m.Must("user", "remove", name)
		m.Must("token", "--revoke", m.Must("token"))
		if round == 1 {
			mesh.Eventually(t, "the history to be trimmed", func() bool { return countNeedles(t, m.Node) == 0 })
		}

		m.Background("exec", "web", "cmd.run", "seq 200000")
		m.Kill()
		m.Start()
		m.AwaitAgent("web")
	}

	awaitHealthy(t, m.Node, 1)
	expectNoAlarm(t, m.Node)
}

func TestADamagedReplicaIsMendedFromTheOthers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	storeNeedles(c[0].Node)
	awaitMended := func(m member) {
		t.Helper()
		m.AwaitLog("is copied again from the others")
		awaitNeedlesIn(t, storeOf(m.Node))
		c.awaitHealthy(t)
	}

	t.Log("a file is cut while its controller is stopped")
	awaitNeedlesIn(t, storeOf(c[0].Node))
	c[0].Stop()
	cutInHalf(t, blockOf(storeOf(c[0].Node), logStream))
	c[0].Start()
	awaitMended(c[0])

	t.Log("a bit flips while it runs")
	flipBit(t, blockOf(storeOf(c[1].Node), logStream), needle(1))
	awaitMended(c[1])

	t.Log("a store is gone, so that none of the first three copies is left")
	c[2].Stop()
	removeAll(t, storeOf(c[2].Node))
	c[2].Start()
	awaitMended(c[2])

	if count := countNeedles(t, c[2].Node); count != needles {
		t.Errorf("%d jobs are left", count)
	}
	c[0].Run("store", "accept-loss").Expect(t, 0, "No loss is on record")
}

// Only the other replicas can tell of a cut from before a controller kept its checks.
func TestAReplicaThatWasShortBeforeAnUpgradeIsMended(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	storeNeedles(c[0].Node)
	awaitNeedlesIn(t, storeOf(c[2].Node))

	c[2].Stop()
	cutInHalf(t, blockOf(storeOf(c[2].Node), logStream))
	removeAll(t, filepath.Join(c[2].DataDir, "checks"))
	c[2].Start()
	c[2].AwaitLog("the replica of stream BRINE_LOG on " + nameOf(t, c[2].Node) + " is damaged")
	awaitNeedlesIn(t, storeOf(c[2].Node))
	c.awaitHealthy(t)
}

func TestTheLastOfThreeStoresIsSaved(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	storeNeedles(c[0].Node)
	enrol(t, c[0].Node, "web")
	awaitNeedlesIn(t, storeOf(c[0].Node))
	for _, m := range c {
		m.Stop()
	}

	wipe(t, c[1].Node)
	wipe(t, c[2].Node)
	backup := filepath.Join(c[0].Dir, "backup")
	c[0].Must("backup", backup)
	wipe(t, c[0].Node)

	c.start(t)
	c[0].Must("restore", backup)
	c[1].AwaitAgent("web")
	if count := countNeedles(t, c[2].Node); count != needles {
		t.Errorf("%d jobs are restored", count)
	}
	c.awaitHealthy(t)
}

// restartDamaged stops every controller, damages the log of some, and starts them all.
func (c cluster) restartDamaged(t *testing.T, some cluster, damage func(t *testing.T, block string)) {
	t.Helper()
	for _, m := range c {
		awaitNeedlesIn(t, storeOf(m.Node))
	}

	for _, m := range c {
		m.Stop()
	}

	for _, m := range some {
		damage(t, blockOf(storeOf(m.Node), logStream))
	}

	for _, m := range c {
		m.Start()
	}
}

func TestTheLastSoundReplicaWins(t *testing.T) {
	t.Parallel()
	dir := mesh.TempDir(t)
	file, reacted := filepath.Join(dir, "note.sls"), filepath.Join(dir, "reacted")
	mesh.WriteFile(t, file, fmt.Sprintf("a: {local.cmd.run: [tgt: web, arg: ['echo yes > %s']]}", reacted))
	c := newCluster(t, 3, newSecret(), "reactor: ['n/*': "+list(file)+"]")
	c.start(t)
	enrol(t, c[0].Node, "web")
	storeNeedles(c[0].Node)

	c.restartDamaged(t, c[:2], cutInHalf)
	c.awaitHealthy(t)
	if count := countNeedles(t, c[0].Node); count != needles {
		t.Errorf("%d jobs are left", count)
	}

	t.Log("no sound replica is left")
	c.restartDamaged(t, c, cutInHalf)
	for _, m := range c {
		m.AwaitLog("The controller is ready")
		awaitProblem(t, m.Node, "stream BRINE_LOG is damaged")
	}
	c[1].Run("store", "accept-loss").Expect(t, 0, "Accepted: stream BRINE_LOG is damaged")
	for _, m := range c {
		awaitHealthy(t, m.Node, len(c))
	}

	t.Log("the reactor follows the log that has begun again")
	c[0].AwaitAgent("web")
	c[0].Must("exec", "web", "event.send", "n/new")
	mesh.AwaitFile(t, reacted)
}

func TestWhatIsLeftOfThreeDamagedCopiesIsSaved(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	storeNeedles(c[0].Node)
	c.restartDamaged(t, c, func(t *testing.T, block string) { flipBit(t, block, needle(1)) })
	for _, m := range c {
		awaitProblem(t, m.Node, "run `brine backup FILE` on one")
		m.AwaitLog("The controller is ready")
	}

	for _, m := range c {
		m.Stop()
	}
	backup := filepath.Join(c[0].Dir, "backup")
	c[0].Run("backup", backup).Expect(t, 1, "stream BRINE_LOG is damaged")

	n := mesh.NewController(t)
	n.Must("restore", backup)
	n.Start()
	n.AwaitReady()
	if count := countNeedles(t, n); count < needles-1 {
		t.Errorf("only %d jobs are restored", count)
	}
}

// A replica's newest records are synced only in its Raft log.
func TestAPowerCutOfAllControllersLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, newSecret())
	c.start(t)
	marksOf := func(m member) string { return filepath.Join(m.DataDir, "checks", "files.json") }
	marks := make([]string, len(c))
	for i, m := range c {
		mesh.Eventually(t, m.Name+" to sync its log", func() bool {
			marks[i] = mesh.ReadFile(marksOf(m))
			return strings.Contains(marks[i], logStream)
		})
	}

	storeNeedles(c[0].Node)
	for _, m := range c {
		awaitNeedlesIn(t, storeOf(m.Node))
	}
	for _, m := range c {
		m.Kill()
	}
	for i, m := range c {
		block := blockOf(storeOf(m.Node), logStream)
		data := []byte(mesh.ReadFile(block))
		at := bytes.Index(data, []byte(needle(1)))
		if at < 0 {
			t.Fatalf("%s lacks the job", block)
		}

		clear(data[at:][:512])
		mesh.WriteFile(t, block, string(data))
		mesh.WriteFile(t, marksOf(m), marks[i])
	}

	c.start(t)
	if count := countNeedles(t, c[0].Node); count != needles {
		t.Errorf("%d jobs are left", count)
	}
	for _, m := range c {
		expectNoAlarm(t, m.Node)
	}
}

func TestADamagedExternalReplicaIsNamed(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*testing.T, string){
		"a cut":         cutInHalf,
		"a flipped bit": func(t *testing.T, block string) { flipBit(t, block, needle(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, servers := newExternal(t, 1, 3)
			for _, server := range servers {
				server.start(server.config())
			}
			c.start(t)
			storeNeedles(c[0].Node)

			server := servers[2]
			awaitNeedlesIn(t, server.dir)
			server.stop()
			damage(t, blockOf(server.dir, logStream))
			server.start(server.config())
			awaitProblem(t, c[0].Node, "replica of stream BRINE_LOG")

			server.stop()
			removeAll(t, filepath.Join(server.dir, "jetstream"))
			server.start(server.config())
			awaitNeedlesIn(t, server.dir)
			awaitHealthy(t, c[0].Node, 1)
		})
	}
}
