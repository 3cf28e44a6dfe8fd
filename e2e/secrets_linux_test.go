package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
)

// tool runs a program in a folder, and returns its output.
func tool(t *testing.T, dir, stdin, program string, args ...string) string {
	t.Helper()
	command := exec.Command(requireTool(t, program), args...)
	command.Dir, command.Stdin = dir, strings.NewReader(stdin)
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %q: %v", program, args, err)
	}
	return string(out)
}

// openDir returns a folder that every account can enter, as those above a public file must be.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "open") //nolint:usetesting // t.TempDir is private, and too long for a socket
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestThePrivateTextOfAFileIsInNoResult(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSite(t, "salt/tree/f", "key = after\n", "salt/other", "key = after\n")
	web := s.Agent("web1")
	dir := openDir(t)
	path := filepath.Join(dir, "f")
	reset := func(text string, mode os.FileMode) {
		mesh.WriteFile(t, path, text)
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
	}

	// Each call shows the old text of a public file.
	const ini, block, json = "key = former\n", "START\nformer\nEND\n", `{"key": "former"}`
	for _, test := range []struct{ text, call string }{
		{ini, "state.single|file.managed|F|contents=after"},
		{ini, "state.single|file.managed|F|contents=after|test=True"},
		{ini, "state.single|file.recurse|" + dir + "|source=salt://tree"},
		{ini, "state.single|file.replace|F|pattern=key|repl=after"},
		{ini, "state.single|file.line|F|content=after|mode=insert|location=end"},
		{ini, "state.single|file.append|F|text=after"},
		{ini, "state.single|file.prepend|F|text=after|test=True"},
		{ini, "state.single|file.comment|F|regex=key"},
		{"#" + ini, "state.single|file.uncomment|F|regex=key"},
		{ini, "state.single|file.keyvalue|F|key=key|value=after|separator=' = '"},
		{block, "state.single|file.blockreplace|F|marker_start=START|marker_end=END|content=after"},
		{json, "state.single|file.serialize|F|dataset={key: after}|serializer=json"},
		{json, "state.single|file.serialize|F|dataset={key: after}|serializer=json|merge_if_exists=True"},
		{ini, "state.single|ini.options_present|F|sections={key: after}"},
		{ini, "file.replace|F|key|after"},
		{ini, "file.line|F|content=after|mode=insert|location=end"},
		{ini, "file.comment|F|key"},
		{block, "file.blockreplace|F|marker_start=START|marker_end=END|content=after"},
		{ini, "file.get_diff|F|salt://other"},
		{ini, "ini.set_option|F|{key: after}"},
	} {
		call := strings.Split("exec|web1|"+strings.Replace(test.call, "|F|", "|"+path+"|", 1), "|")
		for _, try := range []struct {
			mode  os.FileMode
			more  []string
			shown bool
		}{{0o644, nil, true}, {0o600, nil, false}, {0o600, []string{"show_changes=True"}, true}} {
			reset(test.text, try.mode)
			got := s.Must(append(call, try.more...)...)
			if strings.Contains(got, "former") != try.shown || strings.Contains(got, "<private file") == try.shown {
				t.Errorf("%s %s, with mode %o:\n%s", test.call, try.more, try.mode, got)
			}
		}
	}

	manage := []string{"state.single", "file.managed", path, "contents=after"}
	reset(ini, 0o644)
	s.Run(append([]string{"exec", "web1"}, append(manage, "mode=640")...)...).Expect(t, 0, "<private file")
	reset(ini, 0o600)
	web.Run(append([]string{"call", "--local"}, manage...)...).Expect(t, 0, "former")
	reset(ini, 0o644)
	tool(t, dir, "", "chmod", "700", ".")
	s.Run(append([]string{"exec", "web1"}, manage...)...).Expect(t, 0, "<private file")

	out := filepath.Join(s.dir, "out")
	s.Must("exec", "web1", "test.ping", "--out-file", out)
	if info, err := os.Stat(out); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("--out-file: %v, %v", info, err)
	}
}

func TestWhatGPGOrAStoreGaveIsMasked(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	keys := filepath.Join(openDir(t), "keys")
	tool(t, "", "", "mkdir", "-m", "700", keys)
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", keys, "--kill", "gpg-agent").Run() })
	tool(t, "", "", "gpg", "--homedir", keys, "--batch", "--passphrase", "",
		"--quick-generate-key", "t@example.com", "future-default", "default")
	message := tool(t, "", "swordfish", "gpg", "--homedir", keys, "--batch",
		"--armor", "--encrypt", "--recipient", "t@example.com")

	s := newSite(t,
		"pillar/top.sls", pillarForAll,
		"pillar/data.sls", fmt.Sprintf("#!yaml|gpg\npassword: %q\nplain: herring", message),
		"depot.json", `{"token": "barracuda"}`,
		"salt/use.sls", `
{% do salt.log.warning(pillar.password) %}
'echo {{ pillar.password }} {{ pillar.token }} {{ pillar.plain }} | tee OUT/used': {cmd.run: [fire_event: true]}`,
		"salt/broken.sls", "{{ raise(pillar.password) }}",
		"salt/orch.sls", "use: {salt.state: [tgt: web1, sls: use]}")
	s.Set("gpg_keydir: "+keys, "log_level: debug", "state_events: true",
		"ext_pillar: [cmd_json: cat "+s.dir+"/depot.json]", "secret_ext_pillars: [cmd_json]")
	s.Restart()
	s.AwaitReady()
	web := s.Agent("web1", "log_level: debug")

	shown := map[string]string{
		"a result":         s.Must("exec", "web1", "state.apply", "use"),
		"live output":      s.Run("exec", "web1", "state.apply", "use", "--follow").String(),
		"compiled states":  s.Must("exec", "web1", "state.show_sls", "use"),
		"an orchestration": s.Must("run", "state.orchestrate", "orch"),
		"an error":         s.Run("exec", "web1", "state.apply", "broken").String(),
		"brine call":       web.Run("call", "-l", "debug", "state.apply", "use").String(),
	}
	jid := startJob(t, s.Mesh, "web1", "state.apply", "use")
	shown["progress"] = awaitEvent(t, s.Mesh, "salt/job/"+jid+"/prog/web1/0")
	shown["the events"], shown["the logs"] = storedEvents(s.Mesh, "*"), s.Log()+web.Log()
	for where, text := range shown {
		leaks := strings.Contains(text, "swordfish") || strings.Contains(text, "barracuda")
		if leaks || !strings.Contains(text, "redacted") {
			t.Errorf("in %s:\n%s", where, text)
		}
	}
	if !strings.Contains(shown["a result"], "<redacted> <redacted> herring") {
		t.Errorf("the result is:\n%s", shown["a result"])
	}
	s.expectFile("used", "swordfish barracuda herring\n")
	s.Run("exec", "web1", "pillar.get", "password").Expect(t, 0, "swordfish")
}

func TestAnOrchestrationsStepsAreMaskedByWhoeverRunsThem(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	g := newGate(t)
	s := newSite(t, "depot.json", `{"token": "barracuda"}`, "salt/o.sls",
		"'echo {{ pillar.token }} | tee -a OUT/used': cmd.run\n"+command("wait", "web1", g.wait())+
			"last: {cmd.run: [name: 'echo last {{ pillar.token }} | tee -a OUT/used']}")
	s.Set("ext_pillar: [cmd_json: cat "+s.dir+"/depot.json]", "secret_ext_pillars: [cmd_json]")
	s.Restart()
	s.AwaitReady()
	s.Agent("web1")
	jid := s.startOrchestration("o")
	g.awaitArrival()

	// The successor is never given that token by the store.
	s.Kill()
	s.write("depot.json", "{}")
	s.Start()
	s.AwaitReady()
	g.open()

	result := s.Must("jobs", "watch", jid)
	s.expectFile("used", "barracuda\nlast barracuda\n")
	for _, text := range []string{result, storedEvents(s.Mesh, "*/prog/*")} {
		if strings.Contains(text, "barracuda") || !strings.Contains(text, "redacted") {
			t.Errorf("got:\n%s", text)
		}
	}
}

// inProcessList reports whether the command line of any process holds the text.
func inProcessList(text string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if strings.Contains(mesh.ReadFile(file), text) {
			return true
		}
	}
	return false
}

func TestAGitPasswordShowsNowhereAndServesLaterFetches(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	dir := mesh.TempDir(t)
	commit := func() {
		tool(t, dir, "", "git", "-C", "origin", "-c", "user.name=t", "-c", "user.email=t@example.com",
			"commit", "--allow-empty", "-m", "x")
	}
	tool(t, dir, "", "git", "init", "-b", "main", "origin")
	commit()

	var password atomic.Pointer[string]
	backend := &cgi.Handler{
		Path: requireTool(t, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if inProcessList("turbot") {
			t.Error("the password is in the process list")
		}
		if user, given, _ := r.BasicAuth(); user != "deploy" || given != *password.Load() {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	mesh.WriteFile(t, dir+"/ca.pem", string(certificate))

	web := mesh.NewAgent(t, "web1")
	web.Env = []string{"GIT_SSL_CAINFO=" + dir + "/ca.pem"}
	latest := func() mesh.Result {
		return web.Run("call", "--local", "state.single", "git.latest", server.URL+"/origin", "target="+dir+"/app",
			"https_user=deploy", "https_pass="+*password.Load())
	}

	// The second password replaces the first, though there is nothing new to fetch.
	for _, next := range []string{"turbot $1'@/", "turbot2"} {
		password.Store(&next)
		latest().Expect(t, 0)
		latest().Expect(t, 0, "is up to date")
		commit()
		web.Run("call", "--local", "git.pull", dir+"/app").Expect(t, 0, "Fast-forward")
	}
	withLogin := strings.Replace(server.URL, "://", "://deploy:turbot2@", 1)
	web.Must("call", "--local", "git.clone", dir+"/copy", "url="+withLogin+"/origin")
	web.Must("call", "--local", "git.fetch", dir+"/copy")

	for _, clone := range []string{"app", "copy"} {
		holders := tool(t, dir, "", "find", clone, "-type", "f",
			"-exec", "grep", "-q", "turbot", "{}", ";", "-printf", "%P %m\n")
		if holders != ".git/credentials 600\n" {
			t.Errorf("the password of %s is in %s", clone, holders)
		}
	}
}

func TestAJoinTokenComesFromAFile(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := mesh.New(t, byHand)
	web, file := mesh.NewAgent(t, "web1"), filepath.Join(m.Dir, "token")
	web.Run("agent", "--join-file", file).Expect(t, 1, "--join-file", "no such file")
	mesh.WriteFile(t, file, "\n")
	web.Run("agent", "--join-file", file).Expect(t, 1, "holds no token")

	mesh.WriteFile(t, file, m.Must("token")+"\n")
	web.Env = []string{"BRINE_CLUSTER_SECRET=x", "BRINE_JOIN=x", "BRINE_PASSWORD=x", "BRINE_KEPT=x"}
	web.Start("--join-file", file)
	m.AwaitAgent("web1")
	got := m.Must("exec", "web1", "cmd.run", "env | grep '^BRINE.*=x$'", "--out=txt")
	if strings.TrimSpace(got) != "web1: BRINE_KEPT=x" {
		t.Errorf("a command inherits %s", got)
	}
}
