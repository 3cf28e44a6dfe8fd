package file_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
)

const (
	tree    = `find . -mindepth 1 -printf '%P %y %m\n' | sort | paste -sd,`
	patched = `printf -- '--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n' > $S/p; `
)

func TestStatesConverge(t *testing.T) {
	for name, test := range map[string]struct{ prepare, sls, look, want string }{
		"managed":               {"", `$D/a/f: {file.managed: [contents: [x, 2], mode: 640, makedirs: true]}`, tree + "; cat a/f", "a d 750,a/f f 640\nx\n2"},
		"managed keeps mode":    {"echo old > f; chmod 4710 f; echo '{{ a }}{{ b }}' > $S/t", `$D/f: {file.managed: [source: "salt://t", template: jinja, defaults: {a: 1, b: 1}, context: {b: 2}]}`, tree + "; cat f", "f f 4710\n12"},
		"managed takes mode":    {"echo x > $S/t; chmod 750 $S/t", `$D/f: {file.managed: [source: ["salt://ghost", "salt://t"], mode: keep]}`, tree, "f f 750"},
		"managed behind link":   {"ln -s real f", `$D/f: {file.managed: [contents: x, mode: 600]}`, tree, "f l 777,real f 600"},
		"managed over link":     {"echo s > real; chmod 600 real; ln -s real f", `$D/f: {file.managed: [contents: x, follow_symlinks: false]}`, tree + "; cat real", "f f 600,real f 600\ns"},
		"managed converts":      {"echo é > $S/t", `$D/f: {file.managed: [source: "salt://t", encoding: latin-1]}`, "od -An -tx1 f", "e9 0a"},
		"managed keeps a code":  {`printf '\351' > $S/t`, `$D/f: {file.managed: [source: "salt://t", encoding: latin-1]}`, "od -An -tx1 f", "e9"},
		"managed closed source": {"echo x > s; chmod 600 s", `$D/f: {file.managed: [source: $D/s]}`, tree, "f f 600,s f 600"},
		"patch with a backup":   {patched + "echo a > f; ln f twin", `$D/f: {file.patch: [source: "salt://p", options: -b]}`, "cat twin f.orig", "b\na"},
		"managed large":         {"seq 900000 > $S/big; echo old > f", `$D/f: {file.managed: [source: "salt://big"]}`, "tail -1 f", "900000"},
		"managed vetted":        {"", `$D/f: {file.managed: [contents: x, mode: 644, check_cmd: "sh -c 'test $(stat -c %a $0) = 600'"]}`, tree, "f f 644"},
		"directory":             {"mkdir -p d/s; touch d/s/f; ln -s /etc/passwd d/l", `$D/d: {file.directory: [mode: 750, file_mode: 600, recurse: [mode]]}`, tree, "d d 750,d/l l 777,d/s d 750,d/s/f f 600"},
		"directory backup":      {"touch d", `$D/d: {file.directory: [mode: 700, backupname: $D/old]}`, tree, "d d 700,old f 644"},
		"directory clean": {"mkdir -p d/a d/b; touch d/a/x.keep d/a/junk d/b/junk d/mine",
			"mine: {file.exists: [name: $D/d/mine]}\n$D/d: {file.directory: [clean: true, exclude_pat: '*.keep', require: [file: mine]]}", "find d -type f | sort | paste -sd,", "d/a/x.keep,d/mine"},
		"recurse": {"mkdir -p $S/t/s d/f/in; touch $S/t/f $S/t/s/g d/s d/stray; ln -s f $S/t/l",
			`$D/d: {file.recurse: [source: "salt://t", clean: true, keep_symlinks: true, file_mode: 600, dir_mode: 700]}`, tree, "d d 700,d/f f 600,d/l l 777,d/s d 700,d/s/g f 600"},
		"absent":           {"mkdir -p d/s kept; touch kept/f; ln -s ../kept d/l", `$D/d/: file.absent`, tree, "kept d 755,kept/f f 644"},
		"symlink":          {"ln -s old l", `$D/l: {file.symlink: [target: new]}`, "readlink l", "new"},
		"symlink over dir": {"mkdir -p l/s", `$D/l: {file.symlink: [target: new, force: true]}`, tree, "l l 777"},
		"hardlink":         {"touch f l", `$D/l: {file.hardlink: [target: $D/f, force: true]}`, "stat -c %h f", "2"},
		"touch":            {"", `$D/a/f: {file.touch: [mtime: 86400, makedirs: true, creates: $D/a/f]}`, "stat -c %Y a/f", "86400"},
		"copy":             {"mkdir -m 750 d; touch d/f; chmod 600 d/f; ln -s f d/l", `$D/e: {file.copy: [source: $D/d, preserve: true]}`, "cd e; stat -c %a .; " + tree, "750\nf f 600,l l 777"},
		"rename":           {"echo x > f; mkdir -p g/s", `$D/g: {file.rename: [source: $D/f, force: true]}`, tree, "g f 644"},
		"append":           {"printf 'a  b' > f", `$D/f: {file.append: [text: [a b, c]]}`, "cat f", "a  b\nc"},
		"append exactly":   {"touch f", `$D/f: {file.append: [text: 'PATH=$PATH:(', ignore_whitespace: false]}`, "cat f", "PATH=$PATH:("},
		"prepend":          {"printf 'a\nh\n' > f", `$D/f: {file.prepend: [text: h, header: true]}`, "cat f", "h\na\nh"},
		"replace":          {"echo a=1 > f; chmod 600 f; ln f twin", `$D/f: {file.replace: [pattern: '=1', repl: '=2']}`, "cat twin f.bak; stat -c %a f.bak", "a=2\na=1\n600"},
		"line":             {"", `$D/f: {file.line: [content: x, mode: insert, location: end, create: true, file_mode: 600]}`, tree + "; cat f", "f f 600\nx"},
		"blockreplace and accumulated": {"echo top > f",
			"a: {file.accumulated: [filename: $D/f, text: [x, x, z], require_in: [file: $D/f]]}\n$D/f: {file.blockreplace: [marker_start: '<', marker_end: '>', append_if_not_found: true]}", "cat f", "top\n<\nx\nz\n>"},
		"comment":                   {"echo a > f", `$D/f: {file.comment: [regex: ^a$]}`, "cat f", "#a"},
		"uncomment":                 {"echo '#a' > f", `$D/f: {file.uncomment: [regex: ^a$]}`, "cat f", "a"},
		"keyvalue":                  {"echo a=1 > f", `$D/f: {file.keyvalue: [key: a, value: 2]}`, "cat f", "a=2"},
		"serialize":                 {"printf '[s]\na = 1\n' > f", `$D/f: {file.serialize: [serializer: configparser, merge_if_exists: true, dataset: {s: {b: x}}]}`, "cat f", "[s]\na = 1\nb = x"},
		"serialize pairs":           {"", `$D/f: {file.serialize: [serializer: keyvalue, dataset: {a: 1, b: x y}, serializer_opts: [quoting: true]]}`, "cat f", "a=1\nb='x y'"},
		"managed imports":           {`mkdir $S/a; echo '{% set d = tpldir %}' > $S/a/map; echo '{% from "a/map" import d with context %}{{ d }}' > $S/a/t`, `$D/f: {file.managed: [source: "salt://a/t", template: jinja]}`, "cat f", "a"},
		"patch":                     {patched + "echo a > f", `$D/f: {file.patch: [source: "salt://p"]}`, "ls; cat f", "f\nb"},
		"tidied":                    {"touch new; touch -d '9 days ago' old", `$D: {file.tidied: [age: 5]}`, "ls", "new"},
		"tidied keeps the excluded": {"mkdir a b; touch a/keep a/x b/x", `$D: {file.tidied: [rmdirs: true, exclude: [keep]]}`, tree, "a d 755,a/keep f 644"},
		"pruned":                    {"mkdir -p d/a/b d/c; touch d/c/f", `$D/d: {file.pruned: [ignore_errors: true]}`, "find d -type d", "d\nd/c"},
		"retention":                 {"touch b2-20200101 b2-20200102 b2-20200103 other", `$D: {file.retention_schedule: [strptime_format: b2-%Y%m%d, retain: {most_recent: 1, first_of_year: all}]}`, "ls | paste -sd,", "b2-20200101,b2-20200103,other"},
		"decode":                    {"", `$D/f: {file.decode: [encoded_data: aGk=]}`, "cat f", "hi"},
		"mknod":                     {"", `$D/p: {file.mknod: [ntype: p, mode: 640]}`, tree, "p p 640"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("patch"); err != nil && strings.HasPrefix(name, "patch") {
				t.Skip(err)
			}
			site := statetest.New(t, test.prepare)
			site.Converge(test.sls)
			site.Expect(test.look, test.want)
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	site := statetest.New(t, `echo a > f; printf '\0' > binary; mkdir d; echo '{{ ghost }}' > $S/t; echo '[1]' > list`)
	for sls, reason := range map[string]string{
		`f: {file.managed: [contents: x]}`:                                    "not an absolute path",
		`$D/f: {file.managed: [contents: x, mode: 888]}`:                      "octal digits",
		`$D/f: {file.managed: [contents: x, user: no-such-user]}`:             "no-such-user is not available",
		`$D/f: {file.managed: [contents: x, check_cmd: 'false']}`:             "check_cmd execution failed",
		`$D/f: {file.managed: [contents: x, selinux: {setype: t}]}`:           "does not implement the argument 'selinux'",
		`$D/f: {file.managed: [contents: é, encoding: ascii]}`:                "encoding_errors",
		`$D/f: {file.managed: [contents_pillar: ghost]}`:                      "pillar ghost does not exist",
		`$D/f: {file.managed: [source: "salt://t", template: jinja]}`:         "ghost",
		`$D/f: {file.managed: [contents: x, mod: 600]}`:                       "Did you mean mode",
		`$D/d: {file.managed: [contents: x]}`:                                 "is a directory",
		`$D/x/f: {file.managed: [contents: x]}`:                               "makedirs",
		`$D/d: {file.recurse: [source: "salt://ghost", clean: true]}`:         "no directory",
		`$D/d: {file.directory: [recurse: [owner]]}`:                          "recurse must be",
		`$D/f: {file.symlink: [target: x]}`:                                   "set force or backupname",
		`$D/d/in: {file.copy: [source: $D/d]}`:                                "into itself",
		`$D/binary: {file.replace: [pattern: a, repl: b]}`:                    "binary file",
		`$D/f: {file.append: []}`:                                             "give the text",
		`$D/f: {file.serialize: [dataset: 1, serializer: plist]}`:             "'plist'",
		`$D/list: {file.serialize: [dataset: {a: 1}, merge_if_exists: true]}`: "needs a dictionary",
		`$D: {file.retention_schedule: [retain: {first_of_decade: 1}]}`:       "first_of_decade",
		`$D: {file.tidied: [size: large]}`:                                    "size must be",
		`$D/ghost: file.exists`:                                               "does not exist",
		`$D/f: file.missing`:                                                  "exists",
		`a: {file.accumulated: [filename: $D/f, text: x]}`:                    "orphaned",
	} {
		site.Refuse(sls, reason)
	}

	for _, sls := range []string{`$D/f: file.exists`, `$D/ghost: file.missing`} {
		for _, test := range []bool{true, false} {
			if got := site.Untouched(sls, test); got.Result != "True" {
				t.Errorf("%s gave %+v", sls, got)
			}
		}
	}
}

func TestBackupsCanBeRestored(t *testing.T) {
	site := statetest.New(t, "echo old > f")
	if changes := site.Converge(`$D/f: {file.managed: [contents: secret, backup: minion, show_changes: false]}`); strings.Contains(changes, "secret") {
		t.Errorf("the changes show the content: %s", changes)
	}
	site.Must(site.Call("file.restore_backup", "$D/f", "0").Err)
	site.Expect("cat f", "old")
	site.Must(site.Call("file.restore_backup", "$D/f", "0").Err)
	site.Expect("cat f", "secret")
}

func TestDownloads(t *testing.T) {
	var downloads atomic.Int32
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("data")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/SUMS":
			fmt.Fprintf(w, "%s  other\n%s *data\n", strings.Repeat("0", 64), sum)
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "da")
		default:
			downloads.Add(1)
			fmt.Fprint(w, "data")
		}
	}))
	defer server.Close()

	site := statetest.New(t, "echo old > f")
	managed := func(path, more string) string {
		return fmt.Sprintf(`$D/f: {file.managed: [source: "%s/%s", %s]}`, server.URL, path, more)
	}
	site.Refuse(managed("data", "mode: 644"), "set source_hash")
	site.Refuse(managed("data", "source_hash: md5="+sum), "length of sha256")
	site.Refuse(managed("data", "source_hash: "+strings.Repeat("a", 64)), "does not match")
	site.Refuse(managed("cut", "skip_verify: true"), "unexpected EOF")
	downloads.Store(0)
	site.Converge(managed("data", `source_hash: "`+server.URL+`/SUMS"`))
	site.Expect("cat f", "data")
	site.Converge(fmt.Sprintf(`"%s/data": file.not_cached`, server.URL))
	if got := site.Untouched(managed("data", "source_hash: "+sum), false); got.Result != "True" || downloads.Load() != 1 {
		t.Errorf("a file that is in place gave %+v after %d downloads, want one", got, downloads.Load())
	}
	site.Converge(fmt.Sprintf(`"%s/data": {file.cached: [source_hash: %s]}`, server.URL, sum))
}

func BenchmarkUnchangedTemplates(b *testing.B) {
	site := statetest.New(b, "echo 'port {{ port }} for {{ name }}' > $S/t")
	user := site.Shell("id -un")
	var sls strings.Builder
	for i := range 300 {
		fmt.Fprintf(&sls, "$D/f%d: {file.managed: [source: 'salt://t', template: jinja, context: {port: %[1]d}, user: %s, mode: 644]}\n", i, user)
	}

	site.Apply(sls.String(), false)
	for b.Loop() {
		if got := site.Apply(sls.String(), false); got.Result != "True" || got.Changes != "{}" {
			b.Fatal(got)
		}
	}
}
