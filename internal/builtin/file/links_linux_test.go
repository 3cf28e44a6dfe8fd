package file_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestNoFunctionFollowsAUsersLinkToRootsFiles(t *testing.T) {
	statetest.RequireRoot(t)
	site := statetest.New(t, `mkdir -p home vault/empty; echo secret > vault/f; echo x > spare; ln -s f vault/l
		ln -s ../vault home/box; ln -s ../vault/f home/link; ln vault/f home/hard; chown -h 40000 home home/box home/link`)
	const vault = `find vault -printf '%p %i %n %U %G %m %s %T@\n' | sort; cat vault/f`
	before := site.Shell(vault)

	check := func(call, path string) {
		words := strings.Fields(strings.ReplaceAll(call, "$P", "$D/home/"+path))
		got := value.Text(site.Call("file."+words[0], words[1:]...).Value)
		if !strings.Contains(got, "followed only to that user's own files") {
			t.Errorf("%s with %s gave %s", call, path, got)
		}
	}
	for _, call := range []string{
		"read $P", "search $P secret", "contains $P secret", "grep $P secret", "sed_contains $P secret",
		"get_hash $P", "get_sum $P", "seek_read $P 3 0", "get_diff $P $D/spare", "stats $P hash_type=md5", "lsattr $P",
		"write $P x", "append $P x", "prepend $P x", "seek_write $P x 0", "truncate $P 0", "touch $P",
		"replace $P secret x", "psed $P secret x", "sed $P secret x", "comment $P secret", "patch $P $D/spare",
		"set_mode $P 666", "chown $P 40000 40000", "chgrp $P 40000", "chattr $P operator=add attributes=d",
		"check_perms $P {} 40000 40000 666 follow_symlinks=True", "copy $P $D/out", "copy $D/spare $P",
		"manage_file $P None {} None {} None None 666 None base None contents=x",
	} {
		for _, path := range []string{"link", "box/f", "hard"} {
			check(call, path)
		}
	}
	for _, call := range []string{
		"remove $P/f", "rmdir $P/empty", "rename $P/f $D/out", "rename $D/spare $P/f", "move $P/f $D/out", "move $D/spare $P",
		"mkdir $P/new", "makedirs $P/new/f", "mknod_fifo $P/new", "symlink x $P/new", "link $P/f $D/out", "link $D/spare $P/new",
		"lchown $P/l 40000 40000", "readdir $P", "find $P delete", "copy $P $D/out recurse=True", "diskusage $P",
	} {
		check(call, "box")
	}
	site.Expect(vault, before)
}
