package file_test

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/host/fileops"
)

func TestOnlyAStateWithAttrsChangesALockedFile(t *testing.T) {
	if !statetest.HasOwnMounts(t) {
		return
	}

	for _, letter := range []string{"i", "a"} {
		site := statetest.New(t, "")
		site.Must(unix.Mount("tmpfs", site.Dir, "tmpfs", 0, "")) // so that no locked file outlives the test
		t.Cleanup(func() { _ = unix.Unmount(site.Dir, unix.MNT_DETACH) })
		managed := func(arguments string) string { return "$D/f: {file.managed: [" + arguments + "]}" }
		expect := func(want string) {
			t.Helper()
			if got, err := fileops.Attrs(site.Dir + "/f"); got != want {
				t.Errorf("the attributes are %q (%v), want %q", got, err, want)
			}
		}

		site.Converge(managed("contents: one, attrs: d" + letter))
		site.Converge(managed("contents: two, attrs: d" + letter))
		site.Converge(managed("mode: 600, attrs: " + letter))
		expect(letter)

		if got := site.Apply(managed("contents: three"), false); got.Result != "False" {
			t.Errorf("a state without attrs gave %+v", got)
		}
		site.Expect("ls -A; cat f", "f\ntwo")

		site.Converge(managed("contents: four, attrs: ''"))
		expect("")
	}
}

func TestGivingATreeAway(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, "mkdir -p real/sub; touch real/a; ln real/a real/sub/b; ln -s real link")

	site.Converge(`$D/link: {file.directory: [user: 40000, recurse: [user]]}`)
	site.Expect("find link real -printf '%U\n' | sort -u", "40000")
	site.Converge(`$D/link/f: {file.managed: [contents: x]}`)
}

func TestALinkThatRootGaveAwayIsFollowed(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, "mkdir www site")

	site.Converge(`$D/www/site: {file.symlink: [target: $D/site, user: 40000, group: 40000]}`)
	site.Converge(`$D/www/site/index: {file.managed: [contents: x]}`)
	site.Expect("cat site/index", "x")
}

func TestHardLinksWithinATreeAreGivenAwayWithIt(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, `mkdir -p old/a old/z mixed leaky; touch old/a/f mixed/f outside
		ln old/a/f old/z/f; ln mixed/f mixed/g; ln outside leaky/f; ln outside leaky/g
		chown -R 40001 old; chown 40000 mixed leaky`)
	statetest.Require(t, site.Shell("cat /proc/sys/fs/protected_hardlinks") == "1", "fs.protected_hardlinks")

	site.Converge(`$D/old: {file.directory: [user: 40000, recurse: [user]]}`)
	site.Converge(`$D/mixed: {file.directory: [user: 40000, recurse: [user]]}`)
	site.Refuse(`$D/leaky: {file.directory: [user: 40000, recurse: [user]]}`, "hard link")
	site.Expect("stat -c %u old/a/f mixed/f outside", "40000\n40000\n0")
}

func TestACopyLendsNoRightsOfItsNewOwner(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, "mkdir d; touch d/f; chown 40000:40000 d/f; chmod 6755 d/f")

	site.Converge(`$D/one: {file.copy: [source: $D/d/f]}`)
	site.Converge(`$D/tree: {file.copy: [source: $D/d]}`)
	site.Converge(`$D/same: {file.copy: [source: $D/d/f, preserve: true]}`)
	site.Expect("stat -c '%u %a' one tree/f same", "0 755\n0 755\n40000 6755")
}

func TestTheLowerLayerOfAnOverlayCanBeChanged(t *testing.T) {
	if !statetest.HasOwnMounts(t) {
		return
	}

	site := statetest.New(t, "")
	site.Must(unix.Mount("tmpfs", site.Dir, "tmpfs", 0, ""))
	t.Cleanup(func() { _ = unix.Unmount(site.Dir, unix.MNT_DETACH) })
	site.Shell("mkdir -p lower/d/sub upper work view; touch lower/d/sub/f; echo a > lower/f; ln lower/f lower/twin")
	layers := "redirect_dir=off,lowerdir=" + site.Dir + "/lower,upperdir=" + site.Dir + "/upper,workdir=" + site.Dir + "/work"
	statetest.Require(t, unix.Mount("overlay", site.Dir+"/view", "overlay", 0, layers) == nil, "overlayfs")

	site.Converge(`$D/view/d: {file.symlink: [target: elsewhere, force: true]}`)
	site.Converge(`$D/view/f: {file.append: [text: b]}`)
	site.Expect("ls -A view | paste -sd,; readlink view/d; cat view/f", "d,f,twin\nelsewhere\na\nb")
}

func TestRejectsOfAPatchNameTheFile(t *testing.T) {
	_, err := exec.LookPath("patch")
	statetest.Require(t, err == nil, "patch")
	site := statetest.New(t, patched+"echo other > f")

	if got := site.Apply(`$D/f: {file.patch: [source: "salt://p", reject_file: $D/rejects]}`, false); got.Result != "False" {
		t.Errorf("the state gave %+v", got)
	}
	site.Expect("cat f; grep -c brine- rejects || tail -2 rejects", "other\n0\n-a\n+b")
}
