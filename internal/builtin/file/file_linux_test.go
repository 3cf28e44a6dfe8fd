package file_test

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

// The calls run in order, on one folder.
func TestFunctions(t *testing.T) {
	site := statetest.New(t, "mkdir -p d/sub; printf 'a=1' > d/f; touch 'd/sub/x y.log'; echo '{{ n }}' > $S/t")
	for _, test := range [][]string{
		{"file.append", "$D/d/f", "args=[b=2]", `Wrote 1 lines to "$D/d/f"`},
		{"file.append", "$D/d/f", "c=3", "ERROR executing 'file.append': a line that holds '=' reads as a keyword: pass it in args=[...]"},
		{"file.replace", "$D/d/f", "B", "c", "flags=I", "dry_run=True", "--- \n+++ \n@@ -1,2 +1,2 @@\n a=1\n-b=2\n+c=2\n"},
		{"file.psed", "$D/d/f", `\d`, "0", "backup=False", "None"},
		{"file.seek_write", "$D/d/f", "A", "0", "1"},
		{"file.read", "$D/d/f", "A=0\nb=0\n"},
		{"file.search", "$D/ghost", "a", "ignore_if_missing=True", "False"},
		{"file.copy", "$D/d", "$D/e", "ERROR executing 'file.copy': copying a folder takes recurse=True"},
		{"file.copy", "$D/d", "$D/e", "recurse=True", "True"},
		{"file.find", "$D/e", "grep=A", "print=name,size", "[['f', 8]]"},
		{"file.find", "$D/e", "name=*.log", "exec=basename {}", "['basename $D/e/sub/x y.log:\\nx y.log\\n\\n']"},
		{"file.find", "$D/e", "name=f", "exec=rm {}", "test=True", "['rm $D/e/f:\\n\\n']"},
		{"file.find", "$D/e", "delete", "['$D/e/f', '$D/e/sub/x y.log']"},
		{"file.find", "$D/e", "['$D/e', '$D/e/sub']"},
		{"file.find", "$D/e", "size=big", "ERROR executing 'file.find': option 'size': a size looks like 512, +10k or -1.5m"},
		{"file.rmdir", "$D/d", "False"},
		{"file.rmdir", "$D/e", "recurse=True", "True"},
		{"file.remove", "$D/e", "False"},
		{"file.manage_file", "$D/m", "''", "{}", "salt://t", "{}", "None", "None", "600", "None", "base", "''",
			"{'name': '$D/m', 'result': True, 'comment': 'File $D/m updated', 'changes': {'diff': 'New file'}}"},
		{"file.check_managed_changes", "$D/m", "salt://t", "''", "None", "None", "None", "640", "None", "jinja", "{n: 1}", "None", "base",
			`{'diff': '--- \n+++ \n@@ -1 +1 @@\n-{{ n }}\n+1\n', 'mode': '0640'}`},
	} {
		words, want := test[1:len(test)-1], test[len(test)-1]
		if got := strings.ReplaceAll(value.Text(site.Call(test[0], words...).Value), site.Dir, "$D"); got != want {
			t.Errorf("%s %q gave %q, want %q", test[0], words, got, want)
		}
	}
}

func TestGetManagedLeavesAPrivateRendering(t *testing.T) {
	site := statetest.New(t, "echo '{{ name }} {{ n }}' > $S/t")
	result := site.Call("file.get_managed", "/x", "jinja", "salt://t", "''", "None", "None", "None", "None", "None", "base", "{n: 1}", "None")
	parts, _ := value.Sequence(result.Value)
	if len(parts) != 3 || value.Truth(parts[2]) {
		t.Fatalf("got %s", value.Repr(result.Value))
	}
	site.Expect("f='"+value.Text(parts[0])+`'; cat "$f"; stat -c %a "$f"`, "/x 1\n600")
}
