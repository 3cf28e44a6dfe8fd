package archive_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

func TestTarThatEndsBetweenEntries(t *testing.T) {
	site := statetest.New(t, `mkdir -p out/app $S/app; echo old > out/app/b; cd $S; head -c 1024 /dev/zero > app/a
		echo new > app/b; tar cf a.tar app/a app/b; head -c 1536 a.tar > cut.tar; head -c 3072 a.tar > lone.tar
		sha256sum cut.tar > SUMS`)

	site.Refuse(`$D/out: {archive.extracted: [source: "salt://cut.tar", clean: true]}`, "no end marker")
	site.Expect("cat out/app/b", "old")

	site.Converge(`$D/out: {archive.extracted: [source: "salt://lone.tar"]}`)
	site.Converge(`$D/published: {archive.extracted: [source: "salt://cut.tar", source_hash: "salt://SUMS"]}`)
}

func TestCleanLeavesATreeWithAMountPoint(t *testing.T) {
	if !statetest.HasOwnMounts(t) {
		return
	}
	site := statetest.New(t, app+"mkdir -p out/app/data")
	data := site.Dir + "/out/app/data"
	site.Must(unix.Mount("none", data, "tmpfs", 0, ""))
	t.Cleanup(func() { _ = unix.Unmount(data, unix.MNT_DETACH) })
	site.Shell("touch out/app/data/kept")

	for _, way := range []string{"clean", "clean_parent"} {
		site.Refuse(`$D/out: {archive.extracted: [source: "salt://a.tgz", `+way+`: true]}`, "is a mount point")
		site.Expect("echo $(find .)", ". ./out ./out/app ./out/app/data ./out/app/data/kept")
	}
}

func TestFilesInheritFromTheFolderThatTheyLandIn(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, `mkdir -p $S/app/var/log out/app/var; touch $S/app/plain $S/app/var/log/x
		chgrp 50 out/app/var; chmod g+s out/app/var`)
	site.Must(site.Call("archive.zip", site.Roots+"/a.zip", "app", "cwd="+site.Roots).Err)

	// This is u::rwx,u:33:rwx,g::r-x,m::rwx,o::r-x as the kernel stores it.
	const anyone = "\xff\xff\xff\xff"
	const list = "\x02\x00\x00\x00" + "\x01\x00\x07\x00" + anyone + "\x02\x00\x07\x00\x21\x00\x00\x00" +
		"\x04\x00\x05\x00" + anyone + "\x10\x00\x07\x00" + anyone + "\x20\x00\x05\x00" + anyone
	err := unix.Setxattr(site.Dir+"/out/app/var", "system.posix_acl_default", []byte(list), 0)
	statetest.Require(t, err == nil, "a file system with access lists")

	site.Converge(`$D/out: {archive.extracted: [source: "salt://a.zip"]}`)
	site.Expect("echo $(stat -c %g out/app/plain out/app/var/log/x)", "0 50")
	for name, want := range map[string]bool{"plain": false, "var/log/x": true} {
		if _, err := unix.Getxattr(site.Dir+"/out/app/"+name, "system.posix_acl_access", nil); (err == nil) != want {
			t.Errorf("the access list of %s gave %v, want one: %t", name, err, want)
		}
	}
}
