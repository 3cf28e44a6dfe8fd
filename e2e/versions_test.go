//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// releaseSLS writes what it got of the state file, of a served file and of the pillar.
const releaseSLS = `
OUT/{{ grains.id }}:
  file.managed:
    - contents: %s {{ salt['cp.get_file_str']('salt://note') }} {{ pillar.word }}
`

// release gives each part of the trees the same word.
func (s *site) release(word string) {
	s.write("salt/release.sls", fmt.Sprintf(releaseSLS, word), "salt/note", word)
	s.write("pillar/top.sls", pillarForAll, "pillar/data.sls", "word: "+word)
}

func (s *site) expectRelease(word string, agents ...string) {
	s.t.Helper()
	for _, agent := range agents {
		s.expectFile(agent, fmt.Sprintf("%s %[1]s %[1]s\n", word))
	}
}

func (s *site) report(jid string) jobs.Report {
	return fromJSON[jobs.Report](s.t, s.Must("jobs", "show", jid, "--out=json"))
}

// versions returns those that a job has recorded.
func (s *site) versions(jid string) []string {
	return fromJSON[struct{ Trees []string }](s.t, s.Must("jobs", "show", jid, "--out=json")).Trees
}

// push returns the id of the version.
func (s *site) push() string {
	return strings.TrimSuffix(strings.Fields(s.Must("files", "push"))[2], ":")
}

func TestABatchKeepsItsVersionThroughEditsAndARestart(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, published := range []bool{false, true} {
		t.Run(fmt.Sprint("published=", published), func(t *testing.T) {
			t.Parallel()
			program, g := binary.FirstRelease(t), newGate(t)
			s := newSite(t, "salt/hold.sls", "hold: {cmd.run: [name: '"+g.wait()+"']}")
			s.release("tested")
			s.Agent("web1")
			s.Agent("web2")
			old := s.NewAgent("web3")
			old.Program = program
			old.Start()
			s.AwaitAgent("web3")

			var pushed string
			if published {
				pushed = s.push()
			}
			jid := startJob(t, s.Mesh, "--canary", "1", "-b", "1", "--queue-offline", "1h",
				"web*", "state.apply", "release,hold")
			g.awaitArrival()

			s.release("unseen")
			if published {
				s.push()
			}
			s.Restart()
			s.AwaitReady()
			g.open()
			s.Must("jobs", "watch", jid)
			s.expectRelease("tested", "web1", "web2", "web3")

			recorded := s.versions(jid)
			if len(recorded) != 1 || published && recorded[0] != pushed {
				t.Fatalf("the job has recorded %v, and %q was pushed", recorded, pushed)
			}
			s.Run("jobs", "show", jid).Expect(t, 0, "Trees:     version "+recorded[0])
			if read := s.report(jid).Results[1].Trees; read != recorded[0] {
				t.Errorf("web2 has read version %q, not %s", read, recorded[0])
			}

			s.Must("exec", "web*", "state.apply", "release")
			s.expectRelease("unseen", "web1", "web2", "web3")
		})
	}
}

func TestOnlyAJobThatReadsTheTreesHasAVersion(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t, "salt/note", "first")
	s.Agent("web1")
	run := func(args ...string) []string {
		return s.versions(jidIn(t, s.Must(append([]string{"exec", "--show-jid", "web1"}, args...)...)))
	}

	if recorded := run("test.ping"); recorded != nil {
		t.Errorf("a ping has recorded %v", recorded)
	}
	if _, err := os.Stat(filepath.Join(s.DataDir, "trees")); err == nil {
		t.Error("a ping has made a snapshot")
	}

	// Nothing in this call says that it reads the trees, so its first read fixes the version.
	late := run("file.apply_template_on_contents", "{% include 'note' %}", "jinja", "{}", "{}", "base")
	if early := run("cp.get_file_str", "salt://note"); len(early) != 1 || !slices.Equal(late, early) {
		t.Errorf("two jobs on the same trees have recorded %v and %v", late, early)
	}
}

const applyRelease = "apply: {salt.state: [tgt: web1, sls: release]}\n"

func TestAnOrchestrationKeepsItsVersion(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for _, published := range []bool{false, true} {
		t.Run(fmt.Sprint("published=", published), func(t *testing.T) {
			t.Parallel()
			g := newGate(t)
			s := newSite(t, "salt/inner.sls", applyRelease, "salt/o.sls", command("hold", "web1", g.wait())+`
look: {cmd.run: [name: ls, cwd: OUT/salt]}
refresh: {salt.function: [name: saltutil.refresh_pillar, tgt: web1]}
nested: {salt.runner: [name: state.orchestrate, mods: inner]}
OUT/local: {file.managed: [source: salt://note]}`)
			s.release("tested")
			s.Agent("web1")
			if published {
				s.push()
			}

			jid := s.startOrchestration("o")
			g.awaitArrival()
			if published {
				s.release("unseen")
				s.push()
			} else {
				s.write("salt/note", "unseen") // the refresh asks for a new pillar, and there is none
			}
			g.open()

			s.Must("jobs", "watch", jid)
			s.expectRelease("tested", "web1")
			s.expectFile("local", "tested")
			if recorded := s.versions(jid); len(recorded) != 1 {
				t.Errorf("the orchestration has recorded %v", recorded)
			}
		})
	}
}

func TestAnOrchestrationSeesWhatItsOwnStepsUpdate(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t,
		"update.sh", `echo "word: $1" >OUT/pillar/data.sls`,
		"salt/update.sls", "OUT/pillar/data.sls: {file.managed: [contents: 'word: agent-state']}",
	)
	s.release("first")
	s.Agent("web1")
	push := fmt.Sprintf("%s files push -c %s", binary.Path(t), s.Dir)

	expectUpdate := func(word, steps string) {
		t.Helper()
		s.write("salt/o.sls", steps+"\n"+applyRelease)
		if word == "push" {
			s.push()
		}

		jid := s.startOrchestration("o")
		s.Must("jobs", "watch", jid)
		s.expectFile("web1", "first first "+word+"\n")
		if recorded := s.versions(jid); len(recorded) != 2 {
			t.Errorf("%s: the orchestration has recorded %v", word, recorded)
		}
	}
	expectUpdate("state", "OUT/pillar/data.sls: {file.managed: [contents: 'word: state']}")
	expectUpdate("command", `edit: {cmd.run: [name: "echo 'word: command' >data.sls", cwd: OUT/pillar]}`)
	expectUpdate("agent-command", command("edit", "web1", "echo 'word: agent-command' >OUT/pillar/data.sls"))
	expectUpdate("agent-state", "edit: {salt.state: [tgt: web1, sls: update]}")
	expectUpdate("fetch", "sh OUT/update.sh fetch: cmd.run\nfileserver.update: salt.runner")
	expectUpdate("refresh", "sh OUT/update.sh refresh: cmd.run\nsaltutil.refresh_pillar: {salt.function: [tgt: web1]}")
	expectUpdate("push", "sh OUT/update.sh push: cmd.run\n"+push+": cmd.run")
}

func TestRemovingMostOfATreeTakesForceAndIsOnTheRecord(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t, "salt/note", "first")
	s.write("pillar/top.sls", pillarForAll, "pillar/data.sls", "word: kept")
	s.Agent("web1")

	// An admin's own machine, which has no trees.
	credentials := filepath.Join(s.dir, "ann.json")
	s.Must("user", "add", "ann", "--role", "admin", "--file", credentials)
	laptop := s.NewAgent("laptop")
	laptop.Run("files", "push", "--credentials", credentials).Expect(t, 1, "all 2 files of the pillar tree", "--force")

	first := s.push()
	awaitEvent(t, s.Mesh, "brine/files/push", first)
	if err := os.RemoveAll(filepath.Join(s.dir, "pillar")); err != nil {
		t.Fatal(err)
	}
	s.Run("files", "push").Expect(t, 1, "all 2 files of the pillar tree", "--force")
	s.Run("files", "withdraw").Expect(t, 1, "all 2 files of the pillar tree", "--force")
	s.Run("exec", "web1", "pillar.items").Expect(t, 0, "kept")

	laptop.Must("files", "push", "--force", "--credentials", credentials)
	awaitEvent(t, s.Mesh, "brine/files/push", `"ann"`, first)
	laptop.Must("files", "withdraw", "--credentials", credentials)
	awaitEvent(t, s.Mesh, "brine/files/withdraw", `"ann"`)
	s.Run("exec", "web1", "cp.get_file_str", "salt://note").Expect(t, 0, "first")
}

func TestOnlyARunThatHasBegunReadsASupersededVersion(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "salt/s.sls", `
{% do salt['cmd.shell']('`+g.wait()+`') %}
OUT/word: {file.managed: [contents: {{ salt['pillar.items']().word }}]}`)
	s.release("first")
	first := s.push()

	call := s.Agent("web1").Background("call", "state.apply", "s")
	g.awaitArrival()
	s.release("second")
	s.push()
	g.open()
	call.Wait().Expect(t, 0)
	s.expectFile("word", "first\n")

	// A push may have taken a secret away from an agent, so naming the version before must not bring it back.
	other := enrolHandmade(t, s.Mesh, "web2")
	for _, reader := range []trees.Reader{{}, {Job: jobs.NewID(), Ticket: fmt.Sprint(time.Now().Unix(), ".00")}} {
		request := trees.PillarRequest{Version: first, Reader: reader}
		_, err := trees.OpPillar.Call(t.Context(), other.link, mesh.WaitLimit, request)
		if bus.CodeOf(err) != bus.NotFound {
			t.Errorf("asking for the superseded pillar as %+v gave %v", reader, err)
		}
	}
}
