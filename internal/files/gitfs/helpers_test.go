//go:build unix

package gitfs_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// repo is a repository that real git makes.
type repo struct {
	t   *testing.T
	dir string
}

func newRepo(t *testing.T, script string) repo {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("git is not installed")
	}
	r := repo{t, t.TempDir()}
	r.sh("git init -qb master; " + script + "; save")
	return r
}

// sh runs a script in which save commits everything.
func (r repo) sh(script string) string {
	r.t.Helper()
	const save = "save() { git add -A; git commit -q --allow-empty -m change; }; "
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", save+script)
	cmd.Dir, cmd.Env = r.dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com",
		"GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}

	output, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// backend serves the repository with git's own http-backend, to ada alone.
func (r repo) backend() http.Handler {
	git := &cgi.Handler{
		Path: must(exec.LookPath("git")),
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "ada" || password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, request)
	})
}

func newKey(passphrase string) (ssh.Signer, string) {
	_, key, _ := ed25519.GenerateKey(nil)
	block := must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))
	return must(ssh.NewSignerFromKey(key)), string(pem.EncodeToMemory(block))
}

// serveSSH runs the commands of whoever has the client's key, and returns its address.
func serveSSH(t *testing.T, host ssh.Signer, client ssh.PublicKey) string {
	admit := func(who ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if who.User() != "git" || ssh.FingerprintSHA256(key) != ssh.FingerprintSHA256(client) {
			return nil, os.ErrPermission
		}
		return &ssh.Permissions{}, nil
	}
	settings := &ssh.ServerConfig{PublicKeyCallback: admit}
	settings.AddHostKey(host)

	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })

	serve := func(conn net.Conn) {
		defer conn.Close()

		_, channels, global, err := ssh.NewServerConn(conn, settings)
		if err != nil {
			return
		}

		go ssh.DiscardRequests(global)
		for offered := range channels {
			channel, requests, _ := offered.Accept()
			request := <-requests
			_ = request.Reply(true, nil)

			cmd := exec.CommandContext(t.Context(), "sh", "-c", string(request.Payload[4:]))
			input := must(cmd.StdinPipe())
			go func() { _, _ = io.Copy(input, channel); _ = input.Close() }()
			cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
			_ = cmd.Run()
			_ = channel.Close()
		}
	}

	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

// site is a controller's trees.
type site struct {
	*gitfs.Trees
	t *testing.T
}

func load(t *testing.T, dir, settings string) (*config.Controller, error) {
	base := "root_dir: " + dir + "\ndata_dir: /data\nfile_roots: {base: [" + dir + "/salt]}\npillar_roots: {}\n"
	write(t, filepath.Join(dir, "master"), base+settings)
	return config.LoadController(config.Source{Dir: dir})
}

func open(t *testing.T, dir, remotes string, more ...string) site {
	settings := "gitfs_remotes: " + remotes + "\n" + strings.Join(more, "\n")
	if !strings.Contains(settings, "fileserver_backend") {
		settings += "\nfileserver_backend: [gitfs]"
	}
	return site{must(gitfs.Open(&must(load(t, dir, settings)).Common, gitfs.Options{})), t}
}

func (s site) snapshot() *fileserver.Snapshot {
	return must(fileserver.NewClient(s.States, "").Snapshot(s.t.Context()))
}

// expect compares all that an environment has, as "PATH=CONTENT ...".
func (s site) expect(env, want string) {
	s.t.Helper()
	snapshot := s.snapshot()
	var got []string
	for _, file := range snapshot.Env(env).Files {
		if file.Refused {
			got = append(got, file.Path+"!")
			continue
		}
		content := must(snapshot.ReadFile(s.t.Context(), env, file.Path))
		got = append(got, file.Path+"="+strings.TrimSpace(string(content)))
	}

	if strings.Join(got, " ") != want {
		s.t.Errorf("%s has %q, want %q; problems: %v", env, got, want, s.Problems())
	}
}

// update fetches, and expects a problem with this text, or none.
func (s site) update(problem string) {
	s.t.Helper()
	s.Update(s.t.Context(), gitfs.Selection{})
	got := strings.Join(s.Problems(), "\n")
	if !strings.Contains(got, problem) || problem == "" && got != "" || strings.Contains(got, "s3cret") {
		s.t.Errorf("the problems are %q, want %q", got, problem)
	}
}
