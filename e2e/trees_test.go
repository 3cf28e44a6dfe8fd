//go:build unix

package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/targeting"
)

// site is a mesh with a state tree, a pillar tree, and a folder for states to write in.
type site struct {
	*mesh.Mesh
	t   *testing.T
	dir string
}

// newSite takes pairs of a path under salt/ or pillar/ and its text, in which OUT stands for the folder to write in.
func newSite(t *testing.T, files ...string) *site {
	s := &site{t: t, dir: mesh.TempDir(t)}
	s.write(files...)
	s.Mesh = mesh.New(t, fmt.Sprintf("file_roots: {base: [%s/salt]}\npillar_roots: {base: [%[1]s/pillar]}", s.dir))
	return s
}

func (s *site) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		mesh.WriteFile(s.t, filepath.Join(s.dir, files[i]), strings.ReplaceAll(files[i+1], "OUT", s.dir))
	}
}

func (s *site) expectFile(name, want string) {
	s.t.Helper()
	if got := mesh.ReadFile(filepath.Join(s.dir, name)); got != want {
		s.t.Errorf("%s holds %d bytes, %.80q; want %d, %.80q", name, len(got), got, len(want), want)
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

const pillarForAll = "base: {'*': [data]}"

func TestLargeFilesPillarsAndTreesCrossTheBus(t *testing.T) {
	t.Parallel()
	binary.NeedsPlainBuild(t)
	large, text := strings.ReplaceAll(noise(3<<20), "OUT", "out"), strings.Repeat("0123456789", 200_000)
	s := newSite(t, "salt/large", large, "pillar/top.sls", pillarForAll, "pillar/data.sls", "text: "+text, "salt/s.sls", `
OUT/file: {file.managed: [{source: salt://large}]}
OUT/text: {file.managed: [{contents_pillar: text}, {contents_newline: false}]}`)
	for i := range 3000 { // their names alone make a manifest of over a megabyte
		s.write(fmt.Sprintf("salt/%s/%s%d", strings.Repeat("d", 200), strings.Repeat("f", 200), i), "")
	}

	s.Agent("web1")
	for _, serving := range []string{"withdraw", "push"} {
		s.Must("files", serving)
		s.Must("exec", "web1", "cmd.run", fmt.Sprintf("rm -f %s/file %[1]s/text", s.dir))
		large = serving + large // so that the agent's cache does not have it
		s.write("salt/large", large)
		if serving == "push" {
			s.Must("files", serving)
		}

		s.Must("exec", "web1", "state.apply", "s")
		s.expectFile("file", large)
		s.expectFile("text", text)
	}

	s.Must("cp", "--chunked", "web1", filepath.Join(s.dir, "salt/large"), filepath.Join(s.dir, "copy"))
	s.expectFile("copy", large)
	s.Run("cp", "web1", filepath.Join(s.dir, "salt"), s.dir).Expect(t, 1, "--chunked")
	s.Run("cp", "web1", filepath.Join(s.dir, "salt/s.sls"), "/no/such/folder/").Expect(t, 1, "failed")
}

func TestARunNeverMixesTwoPushes(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	// The template waits after the run has its list of files, and then asks for pillar and for a file.
	s := newSite(t, "salt/note", "file one", "pillar/top.sls", pillarForAll, "pillar/data.sls", "word: one", "salt/s.sls", `
{% do salt['cmd.shell']('`+g.wait()+`') %}
OUT/word: {file.managed: [{contents: {{ salt['pillar.items']().word }} }]}
OUT/note: {file.managed: [{source: salt://note}]}`)
	s.Agent("web1")
	s.Run("files", "push").Expect(t, 0, "4 files, 4 of them new")
	first := s.Background("exec", "web1", "state.apply", "s")
	g.awaitArrival()
	s.write("salt/note", "file two", "pillar/data.sls", "word: two")
	s.Run("exec", "web1", "cp.get_file_str", "salt://note").Expect(t, 0, "file one")
	s.Run("files", "push").Expect(t, 0, "2 of them new")
	g.open()
	first.Wait().Expect(t, 0)
	s.expectFile("word", "one\n")
	s.expectFile("note", "file one")

	s.Must("exec", "web1", "state.apply", "s")
	s.expectFile("word", "two\n")
	s.expectFile("note", "file two")
	s.Run("status").Expect(t, 0, "published version")
	s.Run("files", "list").Expect(t, 0, "served", "kept")

	s.write("salt/note", "file three")
	s.Must("files", "withdraw")
	s.Run("exec", "web1", "cp.get_file_str", "salt://note").Expect(t, 0, "file three")
}

func TestAnAgentReadsOnlyWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	const secret = "password: canary-for-db1\n"
	s := newSite(t, "salt/a", "a", "outside", "canary-outside", "pillar/top.sls", "base: {db1: [secret], '*': [data]}",
		"pillar/secret.sls", secret, "pillar/data.sls", "me: {{ grains.id }}")
	if err := syscall.Mkfifo(filepath.Join(s.dir, "salt/fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../outside", filepath.Join(s.dir, "salt/link")); err != nil {
		t.Fatal(err)
	}
	s.Agent("db1")
	s.Must("exec", "db1", "mine.send", "private", "mine_function=test.echo", "canary-in-mine", "allow_tgt=db*")
	s.Must("exec", "db1", "mine.send", "claimed", "mine_function=test.ping", "allow_tgt=id:db1", "allow_tgt_type=grain")
	s.Must("exec", "db1", "mine.send", "test.ping")
	other := enrolHandmade(t, s.Mesh, "web1")
	posing, _ := value.EncodeCBOR(value.NewDict().Set("id", value.Str("db1")))

	for _, serving := range []string{"withdraw", "push"} {
		s.Must("files", serving)
		pillar, err := trees.OpPillar.Call(t.Context(), other.link, mesh.WaitLimit, trees.PillarRequest{Grains: posing})
		if got := value.Repr(value.Readable(pillar.Data)); err != nil || got != "{'me': 'web1'}" {
			t.Errorf("with db1's id as a grain, web1 got the pillar %s, %v", got, err)
		}

		for content, served := range map[string]bool{"a": true, secret: false, "canary-outside": false} {
			sum := sha256.Sum256([]byte(content))
			data, err := trees.OpContent.Call(t.Context(), other.link, mesh.WaitLimit, trees.ContentRequest{Hash: hex.EncodeToString(sum[:]), Limit: 100})
			if served && string(data) != content || !served && bus.CodeOf(err) != bus.NotFound {
				t.Errorf("asking for %q by its hash gave %q, %v", content, data, err)
			}
		}
	}
	if _, err := trees.OpPillar.Call(t.Context(), other.link, mesh.WaitLimit, trees.PillarRequest{Version: trees.Unpublished}); bus.CodeOf(err) != bus.NotFound {
		t.Errorf("asking for the unpublished pillar gave %v", err)
	}
	for _, path := range []string{"../outside", s.dir + "/outside", "link", `..\outside`, "fifo", "../pillar/secret.sls"} {
		if result := s.Run("exec", "db1", "cp.get_file_str", "salt://"+path); strings.Contains(result.Stdout, "canary") {
			t.Errorf("salt://%s gave %s", path, result.Stdout)
		}
	}

	query := trees.MineQuery{Target: targeting.Target{Expr: "*"}, Names: []string{"private", "claimed", "test.ping"}}
	if found, err := trees.OpMineGet.Call(t.Context(), other.link, mesh.WaitLimit, query); err != nil || found.String() != "{'db1': {'test.ping': True}}" {
		t.Errorf("web1 read %s, %v from the mine", found, err)
	}
	query.Target = targeting.Target{Type: targeting.Compound, Expr: "I@password:c*"}
	if _, err := trees.OpMineGet.Call(t.Context(), other.link, mesh.WaitLimit, query); bus.CodeOf(err) != bus.Refused {
		t.Errorf("guessing at a pillar through the mine gave %v", err)
	}
	s.Run("run", "mine.get", "db1", "private").Expect(t, 0, "canary-in-mine")
	s.Must("key", "-y", "-d", "db1")
	if got := s.Must("run", "--out=json", "mine.get", "*", "private"); got != "{}" {
		t.Errorf("a deleted agent's mine still holds %s", got)
	}
}

func TestABrokenPillarRunsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, "salt/s.sls", "OUT/ran: file.touch", "pillar/top.sls", "base: {'*': [data], db1: [broken]}",
		"pillar/data.sls", "tier: front", "pillar/broken.sls", "password: canary\nother: {{ nothing }}")
	s.Agent("web1")
	s.Agent("db1")
	s.Run("exec", "db1", "state.apply", "s").Expect(t, 1, "broken")
	if _, err := os.Stat(filepath.Join(s.dir, "ran")); err == nil {
		t.Error("a state ran on a broken pillar")
	}

	for _, target := range []string{"I@tier:front", "not I@tier:back"} {
		s.Run("exec", "--preview-target", "-C", target).Expect(t, 1, "the pillar of db1 does not compile")
	}

	s.Run("run", "pillar.show_pillar", "db1").Expect(t, 1, "_errors")
	s.Run("run", "pillar.show_top", "db1").Expect(t, 0, "broken")
	if log := s.Log(); !strings.Contains(log, "broken.sls") || strings.Contains(log, "canary") {
		t.Errorf("the log should name the file and hold no value:\n%s", log)
	}
}

func TestPillarIsRefreshedAndCached(t *testing.T) {
	t.Parallel()
	s := newSite(t, "pillar/top.sls", pillarForAll, "pillar/data.sls", "word: one")
	agent := s.Agent("web1", "minion_pillar_cache: true")
	s.write("pillar/data.sls", "word: two")
	s.Run("exec", "web1", "pillar.get", "word").Expect(t, 0, "one")
	s.Must("exec", "web1", "saltutil.refresh_pillar", "wait=True")
	s.Run("exec", "-I", "word:two", "pillar.get", "word").Expect(t, 0, "two")
	mesh.Eventually(t, "an event for the first pillar and one for the refresh", func() bool {
		return strings.Count(storedEvents(s.Mesh, "/salt/minion/minion_pillar_refresh_complete"), "web1") == 2
	})
	awaitEvent(t, s.Mesh, "minion/refresh/web1")
	s.Stop()
	agent.Run("call", "pillar.get", "word").Expect(t, 0, "two")
	agent.Run("call", "state.apply").Expect(t, 1, "unreachable")
}

func TestFollowShowsEachStateAsItEnds(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "salt/s.sls", "first: test.succeed_with_changes\nsecond: {cmd.run: [{name: '"+g.wait()+"'}]}")
	s.Agent("web1")
	run := s.Background("exec", "--follow", "web1", "state.apply", "s")
	run.Await("web1 | [1/2] first: changed")
	g.open()
	run.Wait().Expect(t, 0, "web1 | [2/2] second: changed", "Succeeded: 2")
	awaitEvent(t, s.Mesh, "salt/job/*/prog/web1/1", "second")
}

func TestStartupStatesShowInTheHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t, "salt/boot.sls", "booted: test.succeed_without_changes")
	s.Agent("web1", "startup_states: sls\nsls_list: [boot]")
	jid := jidIn(t, awaitEvent(t, s.Mesh, "salt/job/*[13579]/ret/web1", "booted"))
	s.Run("jobs", "show", jid).Expect(t, 0, "state.sls", "Succeeded: 1")
}
