//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

var keepAs = flag.String("keep-as", "", "also keep what this build stores, as testdata/stored/NAME.tar.gz")

const (
	// keepForEver stops a controller from trimming a history that is years old.
	keepForEver = "keep_jobs_seconds: 0"
	// followers keep their places in the store.
	followers   = "reactor: [site/*: salt://react.sls]\nschedule: {rare: {function: test.metasyntactic, days: 3650}}"
	century     = "876000h"
	largeReturn = 300_000
)

// storedJobs is the file jobs.json of an archive. Beside it are the data folders
// controller and agent, the agent's minion.d, a backup, and the credential of the user ann.
type storedJobs struct {
	Finished, Large, Interrupted, Unsent, Paused, Orchestration string
	// JoinToken lasts a century, and SiteKey is the fingerprint under which the mesh joins a higher one.
	JoinToken, SiteKey string
}

const waitingOrchestration = `
before: {salt.function: [name: test.echo, tgt: web1, arg: [first step]]}
wait: {salt.wait_for_event: [name: go/on, id_list: [web1], timeout: 3000000000]}
after: {salt.function: [name: test.echo, tgt: web1, arg: [last step]]}`

// asSite sets a mesh under a new top, and returns a way to learn the key that it shows there.
func asSite(t *testing.T, m *mesh.Mesh) (key func() string) {
	top := mesh.New(t, "order_masters: true")
	m.Set(fmt.Sprintf("syndic_id: paris\nsyndic_master: %q", top.Address))
	return func() string {
		syndic := m.Background("syndic")
		defer syndic.Kill()
		mesh.Eventually(t, "the site's key", func() bool { return strings.Contains(top.Must("key"), "syndic:paris") })
		words := strings.Fields(top.Must("key", "-f", "syndic:paris"))
		return words[len(words)-1]
	}
}

// store uses a mesh, leaves work of each kind unfinished, and returns an archive of what it stored.
func store(t *testing.T) string {
	t.Helper()
	m, dir := mesh.New(t, keepForEver), mesh.TempDir(t)
	mesh.WriteFile(t, filepath.Join(dir, "salt/greet.sls"), "greet: {test.show_notification: [text: '{{ pillar.greeting }}']}")
	mesh.WriteFile(t, filepath.Join(dir, "pillar/top.sls"), "base: {'*': [words]}")
	mesh.WriteFile(t, filepath.Join(dir, "pillar/words.sls"), "greeting: published words")
	mesh.WriteFile(t, filepath.Join(dir, "salt/react.sls"), "note: {local.test.arg: [tgt: web1]}")
	mesh.WriteFile(t, filepath.Join(dir, "salt/waiting.sls"), waitingOrchestration)
	siteKey := asSite(t, m)
	m.Set(followers, "file_roots: {base: ["+dir+"/salt]}\npillar_roots: {base: ["+dir+"/pillar]}")
	m.Restart()
	agent := m.Agent("web1", "grains: {role: web}")
	m.Must("files", "push")
	m.Must("user", "add", "ann", "--role", "viewer", "--file", filepath.Join(dir, "ann.json"))
	enrolHandmade(t, m, "intruder")
	m.Must("key", "-y", "--include-accepted", "-r", "intruder")

	made := storedJobs{JoinToken: strings.TrimSpace(m.Must("token", "--ttl", century)), SiteKey: siteKey()}
	made.Finished = jidIn(t, m.Must("exec", "--show-jid", "web1", "cmd.run", "echo from before"))
	made.Large = jidIn(t, m.Must("exec", "--show-jid", "web1", "cmd.shell", fmt.Sprintf("printf %%0%dd 0", largeReturn)))
	m.Must("exec", "web1", "mine.send", "test.ping")
	m.Must("exec", "web1", "event.send", "site/kept")
	m.Must("exec", "web1", "schedule.add", "yearly", "function=test.ping", "days=365")
	agent.Must("call", "test.echo", "called locally")
	awaitEvent(t, m, "site/kept")
	m.Must("backup", filepath.Join(dir, "backup"))
	awaitEvent(t, m, "salt/job/*/ret/web1", "test.arg")
	made.Orchestration = jidIn(t, m.Run("run", "--async", "state.orchestrate", "waiting").Stderr)
	awaitEvent(t, m, "salt/job/*/ret/web1", "first step")

	endless, ending := newGate(t), newGate(t)
	made.Interrupted = startJob(t, m, "web1", "cmd.shell", endless.wait())
	made.Unsent = startJob(t, m, "web1", "cmd.shell", ending.wait()+"echo held back")
	endless.awaitArrival()
	ending.awaitArrival()
	m.Stop()
	ending.open()
	mesh.Eventually(t, "the return to be in the outbox", func() bool {
		records, _ := filepath.Glob(filepath.Join(agent.DataDir, "outbox", "[0-9]*_return_"+made.Unsent))
		return len(records) == 1
	})
	agent.Kill()
	m.Set("auto_accept: false")
	m.Start()
	m.AwaitReady()
	if _, err := (&handmade{t: t, m: m, id: "applicant", key: newKey(t)}).dial(); !errors.Is(err, bus.ErrNotAdmitted) {
		t.Fatal(err)
	}
	made.Paused = startJob(t, m, "-b", "1", "--queue-offline", century, "web1", "cmd.run", "echo resumed")
	m.Must("jobs", "pause", made.Paused)
	m.Stop()

	index, _ := json.Marshal(made)
	mesh.WriteFile(t, filepath.Join(dir, "jobs.json"), string(index))
	archive := filepath.Join(mesh.TempDir(t), "stored.tar.gz")
	shell(t, m.Node, `cd "$1" && cp -R "$2" controller && cp -R "$3" agent && cp -R "$4"/minion.d . && rm -rf salt pillar agent/reserve minion.d/[0-9]* && tar -czf "$5" *`,
		dir, m.DataDir, agent.DataDir, agent.Dir, archive)
	return archive
}

func shell(t *testing.T, at *mesh.Node, script string, args ...string) {
	t.Helper()
	if result := at.Spawn("/bin/sh", append([]string{"-c", script, "sh"}, args...)...).Wait(); result.Exit != 0 {
		t.Fatal(result)
	}
}

// expectHistory checks what both a data folder and a backup hold.
func expectHistory(t *testing.T, m *mesh.Mesh, made storedJobs) {
	t.Helper()
	m.Run("jobs", "show", made.Finished).Expect(t, 0, "from before")
	m.Run("run", "jobs.lookup_jid", made.Large).Expect(t, 0, strings.Repeat("0", largeReturn))
	m.Run("jobs", "list").Expect(t, 0, made.Finished, "test.echo")
	m.Run("key", "-l", "accepted").Expect(t, 0, "web1")
	m.Run("key", "-l", "rejected").Expect(t, 0, "intruder")
	m.Run("exec", "--preview-target", "-G", "role:web").Expect(t, 0, "web1")
	m.Run("run", "mine.get", "*", "test.ping").Expect(t, 0, "web1", "True")
	m.Run("run", "pillar.show_pillar", "web1").Expect(t, 0, "published words")
	m.Run("user", "list").Expect(t, 0, "ann")
	awaitEvent(t, m, "site/kept")
}

func expectAdmissions(t *testing.T, m *mesh.Mesh, made storedJobs) {
	t.Helper()
	m.Run("key", "-l", "pre").Expect(t, 0, "applicant")
	token, err := trust.ParseJoinToken(made.JoinToken)
	if err != nil {
		t.Fatal(err)
	}

	link, err := bus.DialAgent(t.Context(), bus.AgentDial{
		ID: "joiner", Instance: handmadeInstance, Key: newKey(t), JoinSecret: token.Secret, Address: m.Address, TLS: meshTLS(t, m), Timeout: mesh.WaitLimit,
	})
	if err != nil {
		t.Fatalf("the join token admits nobody: %v", err)
	}
	link.Close()
}

func expectToOpenWhole(t *testing.T, archive string) {
	m, dir := &mesh.Mesh{Node: mesh.NewController(t, keepForEver, followers)}, mesh.TempDir(t)
	agent, siteKey := m.NewAgent("web1"), asSite(t, m)
	shell(t, m.Node, `cd "$1" && tar -xzf "$2" && mv controller "$3" && mv agent "$4" && mv minion.d/* "$5"/minion.d`, dir, archive, m.DataDir, agent.DataDir, agent.Dir)
	// With this file the agent would see that it runs on a copy, and leave the interrupted job to the original.
	shell(t, m.Node, `rm -f "$1"/lineage`, agent.DataDir)
	made := fromJSON[storedJobs](t, mesh.ReadFile(filepath.Join(dir, "jobs.json")))
	m.Start()
	m.AwaitReady()
	expectHistory(t, m, made)
	expectAdmissions(t, m, made)
	if key := siteKey(); key != made.SiteKey {
		t.Errorf("the site's key is %s, and was %s", key, made.SiteKey)
	}

	// This controller accepts no key by itself, so the agent's must have lasted.
	agent.Start()
	m.AwaitAgent("web1")
	for jid, text := range map[string]string{made.Unsent: "held back", made.Interrupted: "stopped while this job was running"} {
		if got := awaitOutcome(t, m, jid, "web1", jobs.Returned).Value.String(); !strings.Contains(got, text) {
			t.Errorf("job %s returned %q, not %q", jid, got, text)
		}
	}
	m.Run("jobs", "list", "--unfinished").Expect(t, 0, made.Paused, "paused")
	m.Must("jobs", "resume", made.Paused)
	if got := awaitOutcome(t, m, made.Paused, "web1", jobs.Returned).Value.String(); !strings.Contains(got, "resumed") {
		t.Errorf("the batch returned %q", got)
	}
	m.Run("exec", "web1", "state.apply", "greet").Expect(t, 0, "published words")
	m.Run("exec", "web1", "schedule.list").Expect(t, 0, "yearly")
	m.Must("exec", "web1", "event.send", "go/on")
	expectVerdicts(t, stepsOf(t, m.Must("jobs", "watch", made.Orchestration, "--out=json")), map[string]bool{"before": true, "wait": true, "after": true})
	m.Must("exec", "web1", "event.send", "site/later")
	mesh.Eventually(t, "one reaction to the old event, and one to the new", func() bool {
		return len(fromJSON[[]struct{}](t, m.Must("jobs", "list", "--out=json", "--function", "test.arg"))) == 2
	})
	if log := m.Log() + agent.Log(); strings.Contains(log, "ERR") {
		t.Errorf("something did not open:\n%s", log)
	}

	ann := workstation(t)
	credential := fromJSON[map[string]json.RawMessage](t, mesh.ReadFile(filepath.Join(dir, "ann.json")))
	credential["addresses"], _ = json.Marshal([]string{m.Address})
	moved, _ := json.Marshal(credential)
	mesh.WriteFile(t, ann.file, string(moved))
	ann.Run("jobs", "list").Expect(t, 0, made.Finished)

	restored := &mesh.Mesh{Node: mesh.NewController(t, keepForEver)}
	restored.Must("restore", filepath.Join(dir, "backup"))
	restored.Start()
	restored.AwaitReady()
	expectHistory(t, restored, made)
}

func TestWhatEachReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	folder, _ := filepath.Abs("testdata/stored")
	t.Run("this build", func(t *testing.T) {
		archive := store(t)
		expectToOpenWhole(t, archive)
		if *keepAs != "" && !t.Failed() {
			shell(t, mesh.NewController(t), `[ ! -e "$2" ] && cp "$1" "$2"`, archive, filepath.Join(folder, *keepAs+".tar.gz"))
		}
	})

	archives, _ := filepath.Glob(filepath.Join(folder, "*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("no archive is in " + folder)
	}

	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { expectToOpenWhole(t, archive) })
	}
}

func TestADaemonLeavesANewerFormatAlone(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	agent := m.Agent("web1")
	agent.Stop()
	m.Stop()
	const newer = `{"v":2}`
	for _, c := range []struct {
		node               *mesh.Node
		daemon, file, text string
	}{
		{m.Node, "controller", "node.json", newer},
		{agent, "agent", "mesh.json", newer},
		{agent, "agent", "journal", fmt.Sprintf("\n%08x %s", crc32.ChecksumIEEE([]byte(newer)), newer)},
	} {
		path := filepath.Join(c.node.DataDir, c.file)
		current := mesh.ReadFile(path)
		mesh.WriteFile(t, path, c.text)
		c.node.Run(c.daemon).Expect(t, 1, path, "too old", "format version 2")
		if got := mesh.ReadFile(path); got != c.text {
			t.Errorf("%s became %q", c.file, got)
		}
		mesh.WriteFile(t, path, current)
	}
}
