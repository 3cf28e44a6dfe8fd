//go:build unix

package cluster

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

var keepAs = flag.String("keep-as", "", "also keep what this build stores, as ../testdata/stored/cluster/NAME.tar.gz")

const (
	// keepForEver stops a controller from trimming a history that is years old.
	keepForEver = "keep_jobs_seconds: 0"
	century     = "876000h"
	largeReturn = 300_000
)

// storedCluster is the file cluster.json of an archive. Beside it are the data folders 0, 1, 2 and agent, and a backup.
type storedCluster struct {
	Secret string
	// Missed is a job that controller 2 lacks, since it had been killed before.
	Finished, Large, Missed, Paused string
}

// storeCluster uses a cluster, and returns an archive of what it stored.
func storeCluster(t *testing.T) string {
	t.Helper()
	dir := mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(dir, "salt/greet.sls"), "greet: {test.show_notification: [text: '{{ pillar.greeting }}']}")
	mesh.WriteFile(t, filepath.Join(dir, "pillar/top.sls"), "base: {'G@role:web': [words]}")
	mesh.WriteFile(t, filepath.Join(dir, "pillar/words.sls"), "greeting: published words")
	roots := fmt.Sprintf("file_roots: {base: [%s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", dir)

	made := storedCluster{Secret: newSecret()}
	c := newCluster(t, 3, made.Secret, keepForEver, roots)
	c.start(t)
	first := c[0].Node
	first.Must("files", "push")
	first.Must("user", "add", "ann", "--role", "viewer", "--file", filepath.Join(t.TempDir(), "ann.json"))

	agent := enrol(t, first, "web1", "grains: {role: web}")
	intruder := enrol(t, first, "intruder")
	intruder.Stop()

	finish := func(args ...string) string {
		jid := submit(first, args...)
		first.Must("jobs", "watch", jid)
		return jid
	}
	made.Finished = finish("web1", "cmd.run", "echo from before")
	made.Large = finish("web1", "cmd.shell", fmt.Sprintf("printf %%0%dd 0", largeReturn))
	finish("web1", "mine.send", "test.ping")

	c[2].Kill()
	first.AwaitAgent("web1")
	made.Missed = finish("web1", "cmd.run", "echo while one was down")
	first.Must("key", "-y", "--include-accepted", "-r", "intruder")

	agent.Stop()
	mesh.Eventually(t, "web1 to be down", func() bool { return strings.Contains(first.Run("run", "manage.down").Stdout, "web1") })
	made.Paused = submit(first, "-b", "1", "--queue-offline", century, "web1", "cmd.run", "echo resumed")
	first.Must("jobs", "pause", made.Paused)
	first.Must("backup", filepath.Join(dir, "backup"))
	c[1].Stop()
	c[0].Kill()

	mesh.WriteFile(t, filepath.Join(dir, "cluster.json"), string(must(json.Marshal(made))))
	archive := filepath.Join(mesh.TempDir(t), "stored.tar.gz")
	shell(t, first, `cd "$1" && cp -R "$2" 0 && cp -R "$3" 1 && cp -R "$4" 2 && cp -R "$5" agent &&
		rm -rf salt pillar agent/reserve && tar -czf "$6" *`,
		dir, c[0].DataDir, c[1].DataDir, c[2].DataDir, agent.DataDir, archive)
	return archive
}

func shell(t *testing.T, at *mesh.Node, script string, args ...string) {
	t.Helper()
	result := at.Spawn("/bin/sh", append([]string{"-c", script, "sh"}, args...)...).Wait()
	if result.Exit != 0 {
		t.Fatal(result)
	}
}

// expectIn checks what both the data folders and the backup hold.
func (made storedCluster) expectIn(t *testing.T, n *mesh.Node) {
	t.Helper()
	n.Run("jobs", "show", made.Finished).Expect(t, 0, "from before")
	n.Run("jobs", "show", made.Missed).Expect(t, 0, "while one was down")
	n.Run("run", "jobs.lookup_jid", made.Large).Expect(t, 0, strings.Repeat("0", largeReturn))
	n.Run("jobs", "list", "--unfinished").Expect(t, 0, made.Paused, "paused")
	n.Run("key", "-l", "accepted").Expect(t, 0, "web1")
	n.Run("key", "-l", "rejected").Expect(t, 0, "intruder")
	n.Run("run", "mine.get", "*", "test.ping").Expect(t, 0, "web1", "True")
	n.Run("run", "pillar.show_pillar", "web1").Expect(t, 0, "published words")
	n.Run("user", "list").Expect(t, 0, "ann")
}

func expectClusterToOpenWhole(t *testing.T, archive string) {
	dir := mesh.TempDir(t)
	restored := mesh.NewController(t, keepForEver)
	shell(t, restored, `tar -C "$1" -xzf "$2"`, dir, archive)
	var made storedCluster
	if err := json.Unmarshal([]byte(mesh.ReadFile(filepath.Join(dir, "cluster.json"))), &made); err != nil {
		t.Fatal(err)
	}

	c := newCluster(t, 3, made.Secret, keepForEver)
	for i, m := range c {
		shell(t, m.Node, `mv "$1" "$2"`, filepath.Join(dir, fmt.Sprint(i)), m.DataDir)
	}
	c.start(t)
	expectReplicas(t, awaitHealthy(t, c[0].Node, len(c)), len(c))
	made.expectIn(t, c[0].Node)

	// No write gets through now unless the controller that was behind has caught up.
	c[0].Stop()
	agent := c[2].NewAgent("web1", agentSettings, "grains: {role: web}")
	shell(t, agent, `mv "$1" "$2"`, filepath.Join(dir, "agent"), agent.DataDir)
	agent.Start()
	c[2].AwaitAgent("web1")
	made.expectIn(t, c[2].Node)
	c[2].Run("exec", "web1", "state.apply", "greet").Expect(t, 0, "published words")
	c[2].Must("jobs", "resume", made.Paused)
	c[2].Run("jobs", "watch", made.Paused).Expect(t, 0, "resumed")

	restored.Must("restore", "--check", filepath.Join(dir, "backup"))
	restored.Must("restore", filepath.Join(dir, "backup"))
	restored.Start()
	restored.AwaitReady()
	made.expectIn(t, restored)
}

func TestWhatEachReleaseStoredInAClusterOpensWhole(t *testing.T) {
	t.Parallel()
	folder := must(filepath.Abs("../testdata/stored/cluster"))

	t.Run("this build", func(t *testing.T) {
		archive := storeCluster(t)
		expectClusterToOpenWhole(t, archive)
		if *keepAs != "" && !t.Failed() {
			shell(t, mesh.NewController(t), `[ ! -e "$2" ] && cp "$1" "$2"`, archive, filepath.Join(folder, *keepAs+".tar.gz"))
		}
	})

	archives := must(filepath.Glob(filepath.Join(folder, "*.tar.gz")))
	if len(archives) == 0 {
		t.Fatal("no archive is in " + folder)
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { expectClusterToOpenWhole(t, archive) })
	}
}
