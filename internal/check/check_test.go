package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/brinemesh/brine/internal/daemon/config"
)

// site writes files into a settings folder whose trees are its salt and pillar folders.
func site(t *testing.T, files ...txtar.File) string {
	t.Helper()
	dir := t.TempDir()
	roots := fmt.Sprintf("root_dir: %q\nfile_roots: {base: [%q]}\npillar_roots: {base: [%q]}\n", dir, filepath.Join(dir, "salt"), filepath.Join(dir, "pillar"))
	if err := txtar.Write(&txtar.Archive{Files: append(files, txtar.File{Name: "master.d/roots.conf", Data: []byte(roots)})}, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func expect(t *testing.T, dir string, want ...string) *Report {
	t.Helper()
	report, err := Run(t.Context(), config.Source{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, finding := range report.Findings {
		finding.File = filepath.ToSlash(strings.TrimPrefix(finding.File, dir+string(filepath.Separator)))
		got = append(got, finding.String())
	}

	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return report
}

// Each archive in testdata starts with the beginning of every finding, in order.
func TestTrees(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}

	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}

		want := strings.FieldsFunc(string(archive.Comment), func(r rune) bool { return r == '\n' })
		t.Run(filepath.Base(path), func(t *testing.T) { expect(t, site(t, archive.Files...), want...) })
		t.Run(filepath.Base(path)+" with a byte-order mark and CRLF", func(t *testing.T) {
			for i, file := range archive.Files {
				archive.Files[i].Data = []byte("\uFEFF" + strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
			}
			expect(t, site(t, archive.Files...), want...)
		})
	}
}

func TestMissingFunctionsAreCounted(t *testing.T) {
	dir := site(t, txtar.File{Name: "salt/a.sls", Data: []byte("a: zoo.fed\nb: zoo.fed\n{{ salt.zoo.list() }}: test.nop\n")})
	report := expect(t, dir, "salt/a.sls:1: error", "salt/a.sls:2: error", "salt/a.sls:3: error")
	if want := []Missing{{"state", "zoo.fed", 2}, {"execution", "zoo.list", 1}}; !slices.Equal(report.Missing, want) || report.Errors != 3 || report.Files != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestLinksOutOfTheRoots(t *testing.T) {
	dir := site(t, txtar.File{Name: "salt/a.sls"}, txtar.File{Name: "elsewhere.sls", Data: []byte("a: zoo.fed\n")})
	for link, target := range map[string]string{"in.sls": "a.sls", "out.sls": "../elsewhere.sls"} {
		if err := os.Symlink(target, filepath.Join(dir, "salt", link)); err != nil {
			t.Skip(err)
		}
	}
	expect(t, dir, "salt/out.sls: error: this link leads out of the roots")
}

func FuzzSLS(f *testing.F) {
	f.Add("a:\n  {% if x %}file.managed{% else %}'cmd.run'{% endif %}:\n  - \"a\": [{b: &c d}]\n  - '\n-\n{{ y }}")
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(text)
		dir := site(t, txtar.File{Name: "salt/a.sls", Data: data}, txtar.File{Name: "salt/top.sls", Data: data})
		if _, err := Run(t.Context(), config.Source{Dir: dir}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestReactionFiles(t *testing.T) {
	dir := site(t,
		txtar.File{Name: "salt/good.sls", Data: []byte("a:\n  local.test.ping:\n    - tgt: {{ data.id }}\nb:\n  runner.state.orchestrate: []\n")},
		txtar.File{Name: "reactor/bad.sls", Data: []byte("a:\n  local.test.pong: []\nb:\n  file.managed: []\n")})
	setting := fmt.Sprintf("reactor: [tag: [salt://good.sls, salt://absent.sls, %q]]", filepath.Join(dir, "reactor", "*.sls"))
	if err := os.WriteFile(filepath.Join(dir, "master"), []byte(setting), 0o600); err != nil {
		t.Fatal(err)
	}

	expect(t, dir, "reactor/bad.sls:2: error: the execution function 'test.pong'", `reactor/bad.sls:4: error: "file.managed" does not start`,
		"settings: error: reactor: salt://absent.sls is not in")
}
