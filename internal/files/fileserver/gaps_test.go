//go:build unix

package fileserver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// expectGap wants a read to fail with a reason, and not as absent.
func expectGap(t *testing.T, tree *Snapshot, name, reason string) {
	t.Helper()
	_, err := tree.ReadFile(t.Context(), "base", name)
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s gave %v, want %q", name, err, reason)
	}
}

func gapPaths(gaps []*Gap) []string {
	var paths []string
	for _, gap := range gaps {
		paths = append(paths, gap.Path)
	}
	return paths
}

// treeWithLinks has a root "one" with links to "elsewhere" and to nothing, and a root "two" behind it.
func treeWithLinks(t *testing.T) Options {
	dir := t.TempDir()
	for _, name := range []string{`one/conf/a\x2db`, "one/whole/f", "two/conf/file", "two/conf/dir/f", "elsewhere/f"} {
		put(dir, name, name)
	}

	links := map[string]string{"file": "../../elsewhere/f", "dir": "../../elsewhere", "broken": "nothing"}
	for link, target := range links {
		check(os.Symlink(target, filepath.Join(dir, "one/conf", link)))
	}

	check(os.Symlink(".", dir+"/elsewhere/self"))
	return Options{Roots: roots("base", dir+"/one", dir+"/two")}
}

func TestWhatIsNotServedIsNotAbsent(t *testing.T) {
	tree := snapshot(t, treeWithLinks(t))
	env := tree.Env("base")

	// The second root has two of these, and must not stand in for the first.
	expectGap(t, tree, "conf/file", "conf/file is a link that leads out")
	expectGap(t, tree, "conf/dir/f", "conf/dir is a link that leads out")
	expectGap(t, tree, "conf/dir/any/thing", "conf/dir is a link that leads out")
	expectGap(t, tree, "conf/broken", "leads nowhere")
	expectGap(t, tree, "conf/broken/init.sls", "leads nowhere")
	if got := string(must(tree.ReadFile(t.Context(), "base", `conf/a\x2db`))); got != `one/conf/a\x2db` {
		t.Errorf("the name with a backslash gave %q", got)
	}

	for dir, want := range map[string][]string{
		"conf":         {"conf/broken", "conf/dir", "conf/dir/f", "conf/file"},
		"conf/dir/sub": {"conf/dir/sub"},
		"whole":        nil,
	} {
		if got := gapPaths(env.Gaps(dir)); !slices.Equal(got, want) {
			t.Errorf("the gaps of %s are %q, want %q", dir, got, want)
		}
	}
	for pattern, whole := range map[string]bool{"*": false, "conf.b*": false, "conf.dir.*": false, "whole.*": true} {
		if err := env.CheckStateGlob(pattern); (err == nil) != whole {
			t.Errorf("the glob %s gave %v", pattern, err)
		}
	}
	for prefix, whole := range map[string]bool{"": false, "conf/dir/x": false, "conf/b": true, "whole": true} {
		if err := env.CheckListing(prefix); (err == nil) != whole {
			t.Errorf("the prefix %q gave %v", prefix, err)
		}
	}
}

func TestStrayLinksStopOnlyWhatNeedsThem(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"root/web/init.sls", "root/web/files/site", "root/.git/HEAD", "hooks/commit"} {
		put(dir, name, name)
	}
	check(os.Symlink("ann@desk.4242:1700000000", dir+"/root/web/.#init.sls"))
	check(os.Symlink(dir+"/only-on-agents", dir+"/root/web/files/enabled"))
	check(os.Symlink(dir+"/hooks", dir+"/root/.git/hooks"))
	env := snapshot(t, Options{Roots: roots("base", dir+"/root", dir+"/never-made")}).Env("base")

	if got := gapPaths(env.Gaps("web")); !slices.Equal(got, []string{"web/files/enabled"}) {
		t.Errorf("the gaps are %q", got)
	}
	if file, found := env.Lookup("web/.#init.sls"); found {
		t.Errorf("the editor's lock is listed as %+v", file)
	}
	if err := errors.Join(env.CheckListing(""), env.CheckStateGlob("*"), env.CheckStateGlob("web.*")); err != nil {
		t.Error(err)
	}
	if env.CheckStateGlob("web.files.*") == nil || env.CheckPillarGlob("web.*") == nil {
		t.Error("a glob passes over a link that may stand for a folder")
	}
}

func TestAPillarTreeFollowsItsLinks(t *testing.T) {
	options := treeWithLinks(t)
	options.FollowOutside = true
	tree := snapshot(t, options)

	for _, name := range []string{"conf/file", "conf/dir/f"} {
		if got, err := tree.ReadFile(t.Context(), "base", name); string(got) != "elsewhere/f" {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
	if got := gapPaths(tree.Env("base").Gaps("")); !slices.Equal(got, []string{"conf/broken"}) {
		t.Errorf("the gaps are %q", got)
	}
}

func TestARootThatLeadsNowhereIsNoEmptyTree(t *testing.T) {
	root := filepath.Join(t.TempDir(), "pillar")
	check(os.Symlink("unmounted", root))

	_, err := must(NewServer(Options{Roots: roots("base", root)})).Manifest(t.Context(), "")
	if err == nil || !strings.Contains(err.Error(), "unmounted") {
		t.Errorf("got %v", err)
	}
}

func TestANameThatIsNotUTF8IsAGap(t *testing.T) {
	dir := t.TempDir()
	if err := Store(dir+"/conf/caf\xe9", strings.NewReader("")); err != nil {
		t.Skip("this file system refuses such a name:", err)
	}

	gaps := snapshot(t, Options{Roots: roots("base", dir)}).Env("base").Gaps("conf")
	if len(gaps) != 1 || gaps[0].Fault != NotUTF8 {
		t.Errorf("the gaps are %v", gaps)
	}
}

func TestGapsOfAManifestFromAnEarlierRelease(t *testing.T) {
	source := &published{manifest: []byte(`{"version": "1", "envs": [{"name": "base", "dirs": ["conf", "conf/shut"],
		"files": [{"path": "conf/shut/*", "size": 0, "mode": 0, "fault": "permission denied"}],
		"links": [{"path": "conf/out", "target": "/srv/shared", "outside": true}]}]}`)}
	tree := must(NewClient(source, "").Snapshot(t.Context()))

	expectGap(t, tree, "conf/out", "leads out")
	expectGap(t, tree, "conf/shut/f", "permission denied")
	if got := gapPaths(tree.Env("base").Gaps("conf")); !slices.Equal(got, []string{"conf/shut", "conf/out"}) {
		t.Errorf("the gaps are %q", got)
	}
}
