//go:build unix

package gitfs_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
)

func TestRefsBecomeEnvironments(t *testing.T) {
	r := newRepo(t, "mkdir sub; echo first >sub/f; save; echo master >sub/f")
	first := r.sh("git rev-parse HEAD~")
	r.sh(`git checkout -qb dev; echo tag >sub/f; save; git tag -am v v1; git tag both
echo dev >sub/f; save; git branch both; git gc -q`)
	t.Setenv("PATH", "") // reading a repository needs no git program

	for _, c := range []struct{ options, global, envs, env, files string }{
		{"", "", "base both dev v1", "both", "sub/f=dev"},
		{"ref_types: [tag, branch]", "", "base both dev v1", "both", "sub/f=tag"},
		{"", "gitfs_ref_types: [branch]", "base both dev", "v1", ""},
		{"base: dev", "gitfs_base: v1", "base both master v1", "base", "sub/f=dev"},
		{"base: '" + first[:9] + "'", "", "base both dev master v1", "base", "sub/f=first"},
		{"mountpoint: 'salt://a/b/'", "gitfs_root: sub", "base both dev v1", "v1", "a/b/f=tag"},
		{
			"saltenv: [qa: [mountpoint: m]]", "gitfs_saltenv: [qa: [ref: v1, root: sub]]",
			"base both dev qa", "qa", "m/f=tag",
		},
		{"saltenv_whitelist: [base, 'v\\d', 'd*']", "gitfs_saltenv_blacklist: [dev]", "base v1", "dev", ""},
		{"disable_saltenv_mapping: true", "", "base", "dev", ""},
		{"all_saltenvs: v1", "", "base both dev v1", "any", "sub/f=tag"},
		{"fallback: dev", "", "base both dev v1", "any", "sub/f=dev"},
		{"fallback: dev, saltenv_blacklist: [v1]", "", "base both dev", "v1", ""},
		{"", "file_ignore_glob: [sub]", "base both dev v1", "base", ""},
	} {
		t.Run(c.options+c.global, func(t *testing.T) {
			s := open(t, t.TempDir(), "['file://"+r.dir+"': ["+c.options+"]]", c.global)
			if got := strings.Join(s.snapshot().EnvNames(), " "); got != c.envs {
				t.Errorf("the environments are %q, want %q", got, c.envs)
			}
			s.expect(c.env, c.files)
		})
	}
}

func TestTheFirstBackendWins(t *testing.T) {
	r, dir := newRepo(t, "echo git >f; echo git >g"), t.TempDir()
	if err := os.Mkdir(dir+"/salt", 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/salt/f", "roots")

	open(t, dir, "["+r.dir+"]", "fileserver_backend: [roots, git]").expect("base", "f=roots g=git")
	open(t, dir, "["+r.dir+"]", "fileserver_backend: [gitfs, roots]").expect("base", "f=git g=git")
}

func TestLinksStayInTheRepository(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	write(t, outside, "private")
	r := newRepo(t, `mkdir salt lib; echo hidden >hidden; echo lib >lib/f; cd salt; ln -s ../lib dir; ln -s dir/f file
		ln -s `+outside+` absolute; ln -s ../../../../../../..`+outside+` climbing
		ln -s absolute chained; ln -s loop loop; ln -s . self
		ln -s ann@desk.4242 .#file`)

	s := open(t, t.TempDir(), "["+r.dir+": [root: salt]]")
	s.expect("base", "absolute! chained! climbing! dir/f=lib file=lib loop!")
	if _, err := s.snapshot().Stat("base", "chained"); err == nil || !strings.Contains(err.Error(), "leads out") {
		t.Errorf("got %v", err)
	}

	hidden := fmt.Sprintf("%x", sha256.Sum256([]byte("hidden\n")))
	if _, err := s.States.Content(t.Context(), hidden, 0, 100); !errors.Is(err, fileserver.ErrChanged) {
		t.Errorf("a file outside the root was served by its hash: %v", err)
	}
}

func TestTheLastGoodVersionOutlastsABadRemote(t *testing.T) {
	r, dir := newRepo(t, "echo one >f; echo same >g"), t.TempDir()
	var fault atomic.Value
	fault.Store("")
	stalled, backend := make(chan struct{}), r.backend()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, request)
		body := answer.Body.Bytes()
		switch is := fault.Load(); {
		case is == "down":
			answer.Code = http.StatusBadGateway
		case is == "slow":
			close(stalled)
			<-request.Context().Done()
		case is == "cut" && request.Method == http.MethodPost:
			body = body[:len(body)/2]
		case is == "flipped" && request.Method == http.MethodPost:
			body[strings.Index(string(body), "PACK")+40] ^= 0xff
		}

		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(body)
	}))
	defer server.Close()

	withPassword := strings.Replace(server.URL, "//", "//ada:s3cret@", 1) + "/.git"
	open(t, dir, "['"+withPassword+"']").update("certificate")
	open(t, dir, "['"+strings.Replace(withPassword, "https", "http", 1)+"']").update("insecure_auth")
	open(t, dir, "['"+server.URL+"/.git': [ssl_verify: false, user: bob, password: s3cret]]").update("401")

	start := func() site { return open(t, dir, "['"+withPassword+"']", "gitfs_ssl_verify: false") }
	s := start()
	s.expect("base", "f=one g=same")
	begun := s.snapshot()

	r.sh("echo two >f; save; git tag -am old old HEAD~")
	for kind, problem := range map[string]string{"down": "502", "cut": "EOF", "flipped": "last good version"} {
		fault.Store(kind)
		s.update(problem)
		s.expect("base", "f=one g=same")
		start().expect("base", "f=one g=same")
	}

	fault.Store("slow")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan []gitfs.Outcome)
	go func() { ended <- s.Update(ctx, gitfs.Selection{}) }()
	<-stalled
	s.expect("base", "f=one g=same")
	cancel()
	<-ended

	fault.Store("")
	s.update("")
	s.expect("base", "f=two g=same")
	s.expect("old", "f=one g=same")
	r.sh("git tag -d old; echo three >f; save; git commit -q --amend -m rewritten")
	s.update("")
	s.expect("old", "")
	if text, err := begun.ReadFile(t.Context(), "base", "f"); string(text) != "one\n" {
		t.Errorf("a job that began on the first commit reads %q, %v", text, err)
	}

	for _, stored := range must(filepath.Glob(dir + "/data/gitfs/*/content/*")) {
		write(t, stored, "rots\n")
	}
	s = start()
	s.update("")
	s.expect("base", "f=three g=same")
}

func TestSSHChecksBothKeys(t *testing.T) {
	r, home := newRepo(t, "echo one >f"), t.TempDir()
	t.Setenv("HOME", home)
	if err := os.Mkdir(home+"/.ssh", 0o700); err != nil {
		t.Fatal(err)
	}

	host, _ := newKey("unused")
	client, keyText := newKey("s3cret")
	address := serveSSH(t, host, client.PublicKey())
	write(t, home+"/key", keyText)
	at := func(path, passphrase string) site {
		remote := "'ssh://git@" + address + path + "'"
		return open(t, t.TempDir(), "["+remote+": [privkey: "+home+"/key, passphrase: "+passphrase+"]]")
	}

	s := at(r.dir, "s3cret")
	s.update("is not in ~/.ssh/known_hosts")
	write(t, home+"/.ssh/known_hosts", knownhosts.Line([]string{address}, client.PublicKey()))
	s.update("differs")
	write(t, home+"/.ssh/known_hosts", knownhosts.Line([]string{address}, host.PublicKey()))
	s.update("")
	r.sh("echo two >f; save")
	s.update("")
	s.expect("base", "f=two")

	at(r.dir, "wrong").update("the SSH key")
	at(r.dir+"/absent", "s3cret").update("does not appear to be a git repository")
}

func TestFaultsInTheSettingsAreNamed(t *testing.T) {
	for remotes, want := range map[string]string{
		"'https://a:s3cret@host/r'":                  "list of git remotes",
		"['https://a:s3cret@host/r': [rot: x]]":      "'rot'",
		"['https://a:s3cret@host/r': [root]]":        "key: value",
		"[/r: [password: [s3cret]]]":                 "password must be text",
		"[/r: [ref_types: [twig]]]":                  "twig",
		"[/r: [saltenv: [dev: [password: s3cret]]]]": "'password'",
	} {
		_, err := load(t, t.TempDir(), "fileserver_backend: [gitfs]\ngitfs_remotes: "+remotes)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", remotes, err, want)
		}
	}
}
