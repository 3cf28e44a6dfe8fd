//go:build unix

package cluster

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

func TestEveryControllerFollowsGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git is not installed")
	}
	t.Parallel()
	repo := filepath.Join(t.TempDir(), "repo")
	settings := "fileserver_backend: [gitfs]\ngitfs_remotes: [" + repo + ": [root: salt]]\ngitfs_update_interval: 3600\n" +
		"ext_pillar: [git: [__env__ " + repo + ": [root: pillar], master " + repo + ": [root: lib, mountpoint: shared]]]\ngit_pillar_update_interval: 3600"
	c := newCluster(t, 3, newSecret(), "auto_accept: true", settings)
	commit := func(branch, word string) {
		mesh.WriteFile(t, repo+"/salt/note", "file "+word)
		mesh.WriteFile(t, repo+"/pillar/top.sls", "{{ saltenv }}: {'*': [data{{ ', shared.more' if saltenv == 'base' }}]}")
		mesh.WriteFile(t, repo+"/pillar/data.sls", "word: pillar "+word)
		mesh.WriteFile(t, repo+"/lib/more.sls", "more: mounted "+word)
		c[0].Spawn("sh", "-ec", `cd "$0"; git init -q; git checkout -qB "$1"; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x`, repo, branch).Wait().Expect(t, 0)
	}
	commit("dev", "zero")
	commit("master", "one")
	c.start(t)
	c.awaitHealthy(t)
	c[1].NewAgent("web1").Start()
	c[1].AwaitAgent("web1")
	expect := func(word string) {
		t.Helper()
		c[2].Run("exec", "web1", "cp.get_file_str,pillar.items", "salt://note", ",").Expect(t, 0, "file "+word, "pillar "+word, "mounted "+word)
	}
	expect("one")
	c[0].Run("exec", "web1", "pillar.items", "pillarenv=dev").Expect(t, 0, "pillar zero")
	c[0].Run("run", "fileserver.envs").Expect(t, 0, "- base\n- dev")
	c[0].Run("run", "fileserver.file_list", "dev", "backend=git").Expect(t, 0, "- note")

	commit("master", "two")
	c[0].Run("run", "fileserver.update").Expect(t, 0, "True")
	c[0].Run("run", "git_pillar.update").Expect(t, 0, "master "+repo+":\n    True")
	for _, m := range c {
		if copies, _ := filepath.Glob(fmt.Sprintf("%s/gitfs/*/content/%x", m.DataDir, sha256.Sum256([]byte("file two")))); len(copies) != 1 {
			t.Errorf("the controller at %s has not fetched the commit", m.Address)
		}
	}
	expect("two")
	masterless := mesh.NewAgent(t, "alone", settings)
	masterless.Run("call", "--local", "pillar.get", "more").Expect(t, 0, "mounted two")
	masterless.Run("call", "--local", "cp.get_file_str", "salt://note").Expect(t, 0, "file two")

	if err := os.Rename(repo, repo+".away"); err != nil {
		t.Fatal(err)
	}
	c[0].Run("run", "fileserver.update").Expect(t, 1, "last good version")
	awaitProblem(t, c[0].Node, "the gitfs remote "+repo+" cannot be fetched")
	expect("two")
	masterless.Run("call", "--local", "pillar.get", "more").Expect(t, 0, "mounted two")
	if err := os.Rename(repo+".away", repo); err != nil {
		t.Fatal(err)
	}

	commit("master", "three")
	c[0].Run("files", "push").Expect(t, 0, "git remotes")
	commit("master", "four")
	c[0].Run("run", "fileserver.update").Expect(t, 1, "brine files push")
	expect("three")
}
