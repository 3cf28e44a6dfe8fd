package file_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/builtin/file"
	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/host/fileops"
	"github.com/brinemesh/brine/internal/lang/proptest"
)

// A subject is a state that changes the folder $BOX, or its file $FILE, or makes $OUT of one of them.
// $LONG is text that needs more room than the file has.
type subject struct {
	name, function, arguments string
	traits                    trait
}

type trait int

const (
	// edits marks a state that changes some lines of the file, and leaves the rest.
	edits trait = 1 << iota
	// repeats marks a state that acts on every run, as Salt's does.
	repeats
	// served marks a state whose source is on the file server.
	served
	// dropsLinks marks a state that takes a link for a thing to remove, replace or move, and not for the way to one.
	dropsLinks
)

var subjects = []subject{
	{"managed contents", "file.managed", "name: $FILE, contents: $LONG", 0},
	{"managed source", "file.managed", "name: $FILE, source: 'salt://tree/f', backup: minion", served},
	{"managed template", "file.managed", "name: $FILE, source: 'salt://tree/f', template: jinja", served},
	{"managed mode", "file.managed", "name: $FILE, replace: false, mode: 400", edits},
	{"managed over a link", "file.managed", "name: $FILE, contents: $LONG, follow_symlinks: false, backup: minion", 0},
	{"managed from", "file.managed", "name: $OUT, source: $FILE, mode: keep", 0},
	{"managed from without a mode", "file.managed", "name: $OUT, source: $FILE", 0},
	{"decode", "file.decode", "name: $FILE, encoded_data: $LONG", 0},
	{"serialize", "file.serialize", "name: $FILE, dataset: {key: $LONG}, serializer: json, backup: minion", 0},
	{"append", "file.append", "name: $FILE, text: $LONG", edits},
	{"append from", "file.append", "name: $FILE, source: 'salt://tree/f'", edits | served},
	{"prepend", "file.prepend", "name: $FILE, text: $LONG", edits},
	{"replace", "file.replace", "name: $FILE, pattern: key=old, repl: key=$LONG", edits},
	{"replace bare", "file.replace", "name: $FILE, pattern: key=old, repl: key=$LONG, backup: false", edits},
	{"line", "file.line", "name: $FILE, mode: replace, match: key=, content: key=$LONG, backup: true", edits},
	{"blockreplace", "file.blockreplace", "name: $FILE, marker_start: '#S', marker_end: '#E', source: 'salt://tree/f'", edits | served},
	{"comment", "file.comment", "name: $FILE, regex: key=old", edits},
	{"uncomment", "file.uncomment", "name: $FILE, regex: off=1", edits},
	{"keyvalue", "file.keyvalue", "name: $FILE, key: key, value: $LONG", edits},
	{"patch", "file.patch", "name: $FILE, source: 'salt://patch', options: --binary", edits | served},
	{"touch", "file.touch", "name: $FILE", edits | repeats},
	{"absent file", "file.absent", "name: $FILE", dropsLinks},
	{"absent folder", "file.absent", "name: $BOX/", dropsLinks},
	{"symlink", "file.symlink", "name: $FILE, target: elsewhere, force: true", dropsLinks},
	{"symlink aside", "file.symlink", "name: $BOX, target: elsewhere, backupname: $OUT", dropsLinks},
	{"hardlink onto", "file.hardlink", "name: $FILE, target: $D/spare, force: true", dropsLinks},
	{"hardlink from", "file.hardlink", "name: $OUT, target: $FILE", dropsLinks},
	{"copy onto", "file.copy", "name: $FILE, source: $D/spare, force: true", repeats | dropsLinks},
	{"copy from", "file.copy", "name: $OUT, source: $FILE", 0},
	{"copy preserving", "file.copy", "name: $OUT, source: $FILE, preserve: true", 0},
	{"copy of a tree", "file.copy", "name: $OUT, source: $BOX, preserve: true", 0},
	{"rename onto", "file.rename", "name: $FILE, source: $D/spare, force: true", dropsLinks},
	{"rename from", "file.rename", "name: $OUT, source: $FILE", dropsLinks},
	{"rename of a tree", "file.rename", "name: $OUT, source: $BOX", dropsLinks},
	{"mknod", "file.mknod", "name: $BOX/pipe, ntype: p", 0},
	{"directory", "file.directory", "name: $BOX/new/deep, makedirs: true", 0},
	{"directory force", "file.directory", "name: $FILE, force: true", dropsLinks},
	{"directory modes", "file.directory", "name: $BOX, dir_mode: 710, file_mode: 400, recurse: [mode], follow_symlinks: true", edits},
	{"directory owners", "file.directory", "name: $BOX, user: $USER, dir_mode: 710, file_mode: 600, recurse: [user, mode]", edits},
	{"directory clean", "file.directory", "name: $BOX, clean: true", 0},
	{"recurse", "file.recurse", "name: $BOX, source: 'salt://tree', clean: true, backup: minion", served},
	{"recurse template", "file.recurse", "name: $BOX, source: 'salt://tree', clean: true, template: jinja", served},
	{"tidied", "file.tidied", "name: $BOX, rmdirs: true, followlinks: true", 0},
	{"pruned", "file.pruned", "name: $BOX, ignore_errors: true", 0},
	{"retention_schedule", "file.retention_schedule", "name: $BOX, retain: {most_recent: 1}", 0},
	{"archive", "archive.extracted", "name: $BOX, source: 'salt://tar', archive_format: tar, enforce_toplevel: false, overwrite: true, user: $USER", served | repeats},
	{"archive clean", "archive.extracted", "name: $D/home, source: 'salt://boxed', archive_format: tar, clean: true", served | dropsLinks},
}

func TestEveryStateIsASubject(t *testing.T) {
	writeNoManagedFile := []string{"file.exists", "file.missing", "file.accumulated", "file.cached", "file.not_cached"}
	for _, function := range file.Module.States {
		covered := slices.ContainsFunc(subjects, func(s subject) bool { return s.function == function.Name })
		if !covered && !slices.Contains(writeNoManagedFile, function.Name) {
			t.Errorf("no property is tested of %s", function.Name)
		}
	}
}

func (s subject) is(t trait) bool { return s.traits&t != 0 }

// forEachSubject checks a property of each subject that has the traits, on a new scene for each draw.
func forEachSubject(t *testing.T, traits trait, draws int, property func(*scene)) {
	for _, s := range subjects {
		if s.traits&traits != traits {
			continue
		}

		t.Run(s.name, func(t *testing.T) {
			if s.function == "file.patch" {
				_, err := exec.LookPath("patch")
				statetest.Require(t, err == nil, "patch")
			}
			proptest.CheckFew(t, draws, func(rt *rapid.T) {
				property(&scene{T: rt, subject: s, test: t, text: drawText(rt), user: os.Geteuid()})
			})
		})
	}
}

const (
	// secret is in the file of every scene.
	secret = "s3cr3t"
	// alice is a user without rights. She needs no account.
	alice = 40000
)

var long = strings.Repeat("bmV3", 1500)

// text is a file as people save it.
type text struct {
	whole, lineEnd string
	// bystanders are the lines that no subject is asked to change, with their ends.
	bystanders []string
}

func drawText(t *rapid.T) text {
	lineEnd := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
	odd := rapid.SampledFrom([]string{"", "  indented\t", "ol\xe1", "é ü 世", "nul\x00", "form\ffeed", "{{ x }}", "\u2028", "a\\1"})

	drawn := text{whole: rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark"), lineEnd: lineEnd}
	add := func(line string) {
		drawn.whole += line
		drawn.bystanders = append(drawn.bystanders, line)
	}
	add("token " + secret + lineEnd)
	for _, named := range []string{"top" + lineEnd + "key=old" + lineEnd + "end", "#off=1", "#S" + lineEnd + "#E"} {
		for _, line := range rapid.SliceOfN(odd, 0, 3).Draw(t, "lines") {
			add(line + lineEnd)
		}
		drawn.whole += named + lineEnd
	}
	add("last" + rapid.SampledFrom([]string{"", lineEnd}).Draw(t, "last line end"))
	return drawn
}

// scene is one subject, and the files that it works on.
type scene struct {
	*rapid.T
	subject
	test *testing.T
	site *statetest.Site
	text text
	// user is the one to whom the subject gives files.
	user int
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) path(name string) string { return filepath.Join(s.site.Dir, name) }

func (s *scene) write(path, content string) {
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(content), 0o644))
}

// open starts the scene on a new site, with nothing in its folder yet.
func (s *scene) open() {
	s.site = statetest.New(s.test, "")
	source := func(name, content string) { s.write(filepath.Join(s.site.Roots, name), content) }

	source("tree/f", long+"\n")
	source("patch", "--- f\n+++ f\n@@ -1,3 +1,3 @@\n"+
		strings.ReplaceAll(" top\n-key=old\n+key="+long+"\n end\n", "\n", s.text.lineEnd))
	for name, entries := range map[string][]string{"tar": {"f"}, "boxed": {"box/f", "box/g"}} {
		var packed bytes.Buffer
		archive := tar.NewWriter(&packed)
		for _, entry := range entries {
			header := &tar.Header{Name: entry, Mode: 0o600, Size: int64(len(long)), Uid: os.Geteuid(), Gid: os.Getegid()}
			s.must(archive.WriteHeader(header))
			_, err := archive.Write([]byte(long))
			s.must(err)
		}

		s.must(archive.Close())
		source(name, packed.String())
	}
}

// furnish makes the subjects' files, with the box in a folder of the site's.
func (s *scene) furnish(folder string) {
	s.write(s.path("spare"), long)
	s.write(s.path(folder+"/box/f"), s.text.whole)
	s.write(s.path(folder+"/box/stray"), "stray "+secret)
	s.must(os.MkdirAll(s.path(folder+"/box/empty"), 0o755))
	s.must(os.MkdirAll(s.path("home"), 0o755))
	s.must(os.MkdirAll(s.path("out"), 0o755))

	lastWeek := time.Now().AddDate(0, 0, -7)
	s.must(os.Chtimes(s.path(folder+"/box/f"), lastWeek, lastWeek))
}

func (s *scene) run(test bool) statetest.Outcome {
	arguments := strings.NewReplacer(
		"$FILE", "$D/home/box/f", "$BOX", "$D/home/box", "$OUT", "$D/out/copy", "$LONG", long, "$USER", fmt.Sprint(s.user),
	).Replace(s.arguments)
	outcome := s.site.Apply(fmt.Sprintf("it: {%s: [%s]}", s.function, arguments), test)
	outcome.Changes = strings.ReplaceAll(outcome.Changes, long, "$LONG")
	return outcome
}

func (s *scene) succeed() statetest.Outcome {
	s.Helper()
	outcome := s.run(false)
	if outcome.Result != "True" {
		s.Fatalf("the state gave %+v", outcome)
	}
	return outcome
}

// entry is what a snapshot knows of a path.
type entry struct {
	content  string
	mode     fs.FileMode
	uid, gid int
	inode    uint64
	modified int64
}

type snapshot map[string]entry

func (s *scene) snapshot(dir string) snapshot {
	all := snapshot{}
	s.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}

		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		details := fileops.DetailsOf(info)
		all[path] = entry{string(content), info.Mode(), details.UID, details.GID, details.Inode, info.ModTime().UnixNano()}
		return err
	}))

	return all
}

// expectSame fails unless a folder is as it was.
func (s *scene) expectSame(dir string, before snapshot, after statetest.Outcome) {
	s.Helper()
	now := s.snapshot(dir)
	for path, was := range before {
		if now[path] != was {
			s.Fatalf("%s changed, or went, in a run that gave %+v", path, after)
		}
	}

	for path := range now {
		if _, existed := before[path]; !existed {
			s.Fatalf("%s appeared in a run that gave %+v", path, after)
		}
	}
}
