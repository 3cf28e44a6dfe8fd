package archive_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin/statetest"
	"github.com/brinemesh/brine/internal/lang/value"
)

func TestTarAndGzip(t *testing.T) {
	site := statetest.New(t, "mkdir in out; echo a > in/a.txt; echo b > in/b.txt; echo c > in/c.log")

	packed := site.Call("archive.tar", "cvf", "$D/x.tar", "sources=*.txt", "cwd=$D/in")
	if got := value.Text(packed.Value); got != "['a.txt', 'b.txt']" {
		t.Errorf("archive.tar gave %s", got)
	}

	site.Must(site.Call("archive.gzip", "$D/x.tar").Err)
	site.Expect("ls x.*", "x.tar.gz")
	site.Must(site.Call("archive.gunzip", "$D/x.{{'tar'}}.gz", "template=jinja").Err)
	site.Must(site.Call("archive.tar", "xf", "$D/x.tar", "dest=$D/out").Err)
	site.Expect("cat out/*", "a\nb")

	for want, words := range map[string][]string{
		"tar failed: ":      {"xf", "$D/missing.tar"},
		"the absolute path": {"xf", "$D/x.tar", "cwd=out"},
	} {
		if err := site.Call("archive.tar", words...).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", words, err, want)
		}
	}
}

func TestZipPrograms(t *testing.T) {
	_, zipErr := exec.LookPath("zip")
	_, unzipErr := exec.LookPath("unzip")
	statetest.Require(t, zipErr == nil && unzipErr == nil, "zip and unzip")
	site := statetest.New(t, "echo a > a; echo b > b; zip -qP 'two words' locked.zip a b")

	site.Must(site.Call("archive.cmd_zip", "$D/x.zip", "a, b", "cwd=$D").Err)
	unpacked := site.Call("archive.cmd_unzip", "$D/x.zip", "$D/plain", "excludes=b", "trim_output=1")
	if got := value.Text(unpacked.Value); !strings.HasSuffix(got, "'List trimmed after 1 files.']") {
		t.Errorf("archive.cmd_unzip gave %s", got)
	}
	site.Expect("ls plain", "a")

	if site.Call("archive.cmd_unzip", "$D/locked.zip", "$D/wrong", "password=other").Err == nil {
		t.Error("a wrong password was taken")
	}
	site.Must(site.Call("archive.cmd_unzip", "$D/locked.zip", "$D/opened", "password=two words").Err)
	site.Expect("cat opened/*", "a\nb")
}
