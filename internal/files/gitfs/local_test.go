//go:build unix

package gitfs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryLayoutOfALocalRepository(t *testing.T) {
	r, dir := newRepo(t, "echo one >f"), t.TempDir()
	r.sh(`origin=$PWD; git worktree add -q -b side ` + dir + `/linked; cd ` + dir + `
		git clone -q --shared "$origin" shared
		git clone -q --bare --shared shared chained.git
		echo ../../shared/.git/objects >chained.git/objects/info/alternates
		git clone -q --separate-git-dir apart.git "$origin" pointing`)

	for _, layout := range []string{"linked", "shared", "chained.git", "pointing"} {
		open(t, t.TempDir(), "['file://"+dir+"/"+layout+"']").expect("base", "f=one")
	}
}

func TestARemoteThatWasNeverFetchedFailsItsReaders(t *testing.T) {
	r := newRepo(t, "echo one >f")
	s := open(t, t.TempDir(), "["+r.dir+", "+r.dir+"/absent]")

	_, err := s.States.Manifest(t.Context(), "")
	if err == nil || !strings.Contains(err.Error(), r.dir+"/absent") {
		t.Errorf("got %v", err)
	}
}

func TestBackslashesAreServedAfterAnUpgradeToo(t *testing.T) {
	r, dir := newRepo(t, `echo one >'a\x2db'; echo two >f`), t.TempDir()
	open(t, dir, "["+r.dir+"]").expect("base", `a\x2db=one f=two`)

	// An earlier release stored neither that name nor a format, and had another digest.
	stored := must(filepath.Glob(dir + "/data/gitfs/*/version.json"))[0]
	unknown := regexp.MustCompile(`\{"name":"a[^}]*\},|,"format":\d+`)
	text := unknown.ReplaceAllString(string(must(os.ReadFile(stored))), "")
	write(t, stored, strings.Replace(text, `"digest":"`, `"digest":"0`, 1))

	s := open(t, dir, "["+r.dir+"]")
	s.expect("base", "f=two")
	s.update("")
	s.expect("base", `a\x2db=one f=two`)
}
