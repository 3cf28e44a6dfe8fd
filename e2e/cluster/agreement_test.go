//go:build unix

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// manyCalls makes it unlikely that some controller gets none, since any may answer each.
const manyCalls = 8

// newClusterWithRoots gives each controller salt/ and pillar/ in its own folder.
func newClusterWithRoots(t *testing.T, settings ...string) cluster {
	c := newCluster(t, 3, newSecret(), append(settings, "auto_accept: true")...)
	for i, m := range c {
		m.Set(fmt.Sprint("node_name: hub", i))
		m.Set(fmt.Sprintf("file_roots: {base: [%s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", m.Dir))
	}
	return c
}

func (m member) write(t *testing.T, path, text string) {
	mesh.WriteFile(t, filepath.Join(m.Dir, path), text)
}

func (m member) remove(t *testing.T, path string) {
	t.Helper()
	if err := os.RemoveAll(filepath.Join(m.Dir, path)); err != nil {
		t.Fatal(err)
	}
}

func (m member) writeTrees(t *testing.T, word string) {
	m.write(t, "salt/say.sls", "say: {test.show_notification: [text: 'file-"+word+" pillar-{{ pillar.get('word') }}']}")
	m.write(t, "pillar/top.sls", "base: {'*': [data]}")
	m.write(t, "pillar/data.sls", "word: "+word)
}

// startWithAgents does not wait for health. The agents are those of the last controller.
func (c cluster) startWithAgents(ids ...string) {
	for _, m := range c {
		m.Start()
	}
	for _, m := range c {
		m.AwaitLog("The controller is ready")
	}

	last := c[len(c)-1]
	for _, id := range ids {
		last.NewAgent(id).Start()
		last.AwaitAgent(id)
	}
}

func (m member) expectEachTime(t *testing.T, args []string, exit int, texts ...string) {
	t.Helper()
	for range manyCalls {
		m.Run(args...).Expect(t, exit, texts...)
	}
}

var say = []string{"exec", "web1", "state.apply", "say"}

func TestTreesOnOneControllerGiveRightRunsOrARefusal(t *testing.T) {
	t.Parallel()
	c := newClusterWithRoots(t)
	c[0].writeTrees(t, "one")
	c.startWithAgents("web1")

	c[2].expectEachTime(t, say, 0, "file-one pillar-one")
	awaitProblem(t, c[2].Node, "none on hub1, hub2")
	c[2].Run("files", "push").Expect(t, 1, "on controller hub0", "--force")

	// Another clone of the same commit is no difference, and another commit is one.
	c[1].writeTrees(t, "one")
	c[1].write(t, "salt/.git/index", "its own")
	c[2].Run(say...).Expect(t, 0, "file-one pillar-one")
	c[1].writeTrees(t, "two")
	c[2].Run(say...).Expect(t, 1, "different trees", "brine files push")
	c[2].Run("exec", "web1", "test.ping").Expect(t, 0)

	// Whoever has only the states must not serve them with an empty pillar.
	c[1].remove(t, "pillar")
	c[0].Stop()
	awaitProblem(t, c[2].Node, "the pillar tree is only on a controller that is down (hub0)")
	c[2].Run(say...).Expect(t, 1, "the pillar tree is only on a controller that is down (hub0)")

	c[1].remove(t, "salt")
	c[2].Run(say...).Expect(t, 1, "the trees are only on a controller that is down (hub0)")

	c[1].writeTrees(t, "two")
	c[2].Run(say...).Expect(t, 0, "file-two pillar-two")
}

func TestPublishedTreesAreServedThroughARollingUpgrade(t *testing.T) {
	t.Parallel()
	release, c := binary.FirstRelease(t), newClusterWithRoots(t)
	for _, m := range c {
		m.Program = release
	}
	c[0].writeTrees(t, "one")
	c.startWithAgents("web1")
	old := c[2].NewAgent("web2")
	old.Program = release
	old.Start()
	c[2].AwaitAgent("web2")
	c[0].Must("files", "push")

	c[1].Stop()
	c[1].Program = ""
	c[1].Start()
	c.awaitHealthy(t)

	// Each release must read what the other has pushed.
	expect := func(word string) {
		for _, m := range c {
			out := m.Must("exec", "-t", "30", "web*", "state.apply", "say")
			if strings.Count(out, fmt.Sprintf("Comment: file-%s pillar-%[1]s", word)) != 2 {
				t.Errorf("both agents should have run version %s:\n%s", word, out)
			}
		}
	}
	c[1].AwaitAgent("web1")
	c[1].AwaitAgent("web2")
	expect("one")
	c[1].writeTrees(t, "two")
	c[1].Must("files", "push")
	expect("two")
}

func TestABatchKeepsItsPublishedVersionThroughAFailover(t *testing.T) {
	t.Parallel()
	c, g := newClusterWithRoots(t), newGate(t)
	for i, word := range []string{"tested", "unseen"} {
		c[i].writeTrees(t, word)
		c[i].write(t, "salt/hold.sls", fmt.Sprintf("hold: {cmd.run: [name: %q]}", g.command()))
	}
	c.startWithAgents("web1", "web2")
	c[0].Must("files", "push")
	c.awaitHealthy(t)

	jid := submit(c[0].Node, "--canary", "1", "-b", "1", "web*", "state.apply", "say,hold")
	g.awaitStart()
	c[1].Must("files", "push")
	c[0].Kill()
	g.open()

	c[2].Must("jobs", "watch", jid)
	if shown := c[2].Must("jobs", "show", jid); strings.Count(shown, "Comment: file-tested pillar-tested") != 2 {
		t.Errorf("both agents should have run the first version:\n%s", shown)
	}
	c[2].Run(say...).Expect(t, 0, "file-unseen pillar-unseen")
}

func TestSettingsThatDifferAreNamedAndDecideNothing(t *testing.T) {
	t.Parallel()
	c := newClusterWithRoots(t, "ext_pillar: [file_tree: {root_dir: tree}]\npillarenv: base")
	for i, m := range c {
		m.writeTrees(t, "one")
		m.Set(fmt.Sprintf("nodegroups: {same: 'web*', front: 'web%d', outer: 'N@front'}", 1+i/2))
	}
	c[1].Set("failhard: true")
	c.startWithAgents("web1")
	c[0].Must("files", "push")

	awaitProblem(t, c[0].Node, "nodegroups differs between the controllers (hub0, hub1 against hub2)")
	awaitProblem(t, c[0].Node, "failhard differs between the controllers (hub0, hub2 against hub1)")
	for _, m := range c {
		m.Run("exec", "-N", "same", "state.apply", "say").Expect(t, 0, "pillar-one")
		m.Run("exec", "-N", "front", "test.ping").Expect(t, 1, "'front'", "differs")
		m.Run("exec", "-C", "web1 and N@outer", "test.ping").Expect(t, 1, "'front'", "differs")
	}

	c[0].write(t, "pillar/top.sls", "base: {front: [match: nodegroup, data]}")
	c[0].Must("files", "push")
	c[2].expectEachTime(t, say, 1, "'front'", "differs")

	c[0].write(t, "pillar/tree/hosts/web1/key", "only here")
	awaitProblem(t, c[0].Node, "file_tree differ between the controllers (hub0 against hub1, hub2)")
	mesh.Eventually(t, "a refusal for file_tree", func() bool {
		return strings.Contains(c[2].Run(say...).String(), "file_tree")
	})
}

func TestAControllerWithoutTheGPGKeyLeavesThePillarToAnother(t *testing.T) {
	if _, err := exec.LookPath("gpg"); err != nil {
		testenv.Missing(t, "gpg is not installed")
	}
	t.Parallel()
	c := newClusterWithRoots(t)
	keys := filepath.Join(mesh.TempDir(t), "k")
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", keys, "--kill", "gpg-agent").Run() })
	c[0].Set("gpg_keydir: " + keys)
	c[1].Set("gpg_keydir: " + keys)

	c[0].writeTrees(t, "one")
	c[0].Spawn("sh", "-ec", `export GNUPGHOME="$0"; mkdir -m 700 "$0"
		gpg -q --batch --passphrase '' --quick-generate-key t@example.com future-default default never
		{ printf '#!yaml|gpg\nword: |\n'; printf plain | gpg -q --batch -ear t@example.com | sed 's/^/  /'; } >"$1"`,
		keys, filepath.Join(c[0].Dir, "pillar/data.sls")).Wait().Expect(t, 0)
	c[0].write(t, "salt/say.sls", "say: {test.configurable_test_state: [result: {{ pillar.word | trim == 'plain' }}]}")
	c.startWithAgents("web1")
	c[0].Must("files", "push")

	awaitProblem(t, c[0].Node, "controller hub2 lacks the GPG secret key")
	c[2].expectEachTime(t, say, 0)
}
