package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/lang/value"
)

type files map[string]string

func (f files) source(t *testing.T) Source {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "etc [1]")
	for name, text := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return Source{Dir: dir}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func agentOn(t *testing.T, host string, source Source) *Agent {
	t.Helper()
	a, err := loadAgent(source, func() string { return host })
	must(t, err)
	return a
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func mention(t *testing.T, messages []string, wants ...string) {
	t.Helper()
	if !slices.EqualFunc(messages, wants, strings.Contains) {
		t.Errorf("got %q, want mentions of %q", messages, wants)
	}
}

func TestDefaults(t *testing.T) {
	source := files{"master": "root_dir: /r", "minion": "root_dir: /r\nmaster:"}.source(t)
	c, err := LoadController(source)
	must(t, err)
	same(t, c.Port, 4222)
	same(t, c.KeepJobs, 24*time.Hour)
	same(t, c.DataDir, "/r/var/lib/brine/controller")
	same(t, c.Opts.At("timeout"), value.Value(value.Int(5)))
	a := agentOn(t, "web1", source)
	same(t, a.MasterSet, false)
	mention(t, a.Masters, "salt")
	same(t, a.DataDir, "/r/var/lib/brine/agent/web1")
	same(t, a.CacheDir, "/r/var/cache/brine/agent")
	mention(t, slices.Concat(c.Warnings, c.Refusals, a.Warnings, a.Refusals))
}

func TestLayers(t *testing.T) {
	source := files{
		"minion":           "\ufeffid: file\r\nmaster: old\r\ngrains: {lost: 1}\r\ninclude: [extra, absent]\r\nretry_dns: 1\r\n",
		"minion.d/a.conf":  "master: [a]\ngrains: {x: {a: 1}}\nretry_dns: 2\nroot_dir: /r\ncachedir: /var/cache/salt\npidfile: /r/pid",
		"minion.d/b.conf":  "master: [b]\ngrains: {x: {b: 2}}\nmaster_port: '1'\nmaster_shuffle: yes\ngrains_refresh_every: 2",
		"minion.d/.h.conf": "drain_timeout: 1",
		"extra":            "retry_dns: 0.5\nsite: {a: 1}",
	}.source(t)

	t.Setenv("BRINE_ID", "variable")
	t.Setenv("BRINE_MASTER_PORT", "2")
	source.Overrides = map[string]string{"id": "007"}
	a := agentOn(t, "", source)
	same(t, a.ID, "007")
	same(t, a.MasterPort, 2)
	same(t, strings.Join(a.Masters, " "), "a b")
	same(t, value.Repr(a.Grains), "{'x': {'a': 1, 'b': 2}}")
	same(t, value.Repr(a.Opts.At("site")), "{'a': 1}")
	same(t, a.RetryDNS, time.Second/2)
	same(t, a.GrainsRefreshEvery, 2*time.Minute)
	same(t, a.DrainTimeout, 30*time.Second)
	same(t, a.RandomMaster, true)
	same(t, a.CacheDir, "/r/var/cache/salt/brine")
	same(t, a.PidFile, "/r/pid")
	mention(t, a.Warnings, `minion:4: include "absent" matches no file`)
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"\nret_port: many":            "x.conf:2: ret_port must be a port number up to 65535, but is text",
		"ret_port: 70000":             "but is 70000",
		"auto_accept: 'false'":        "auto_accept must be true or false",
		"timeout: -1":                 "timeout must be a number of seconds, 0 or more",
		"timeout: 1.0e+30":            "less than 292 years",
		"log_level: loud":             "must be one of all,",
		"nodegroups: [a]":             "must be a mapping, but is a list",
		"bus_urls: [[a]]":             "one that is not text",
		"a: 1\n b: 2":                 "x.conf: line 2",
		"ret_port 1":                  `lines of "key: value"`,
		"a: \xe9":                     "x.conf: line 1 is not valid UTF-8",
		"include: x.conf":             "include itself",
		"tls_key: k":                  "needs tls_cert",
		"cluster_secret: hunter2":     "at least 32 characters",
		"cluster_secret_file: absent": "cannot be read",
	} {
		_, err := LoadController(files{"master.d/x.conf": text}.source(t))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func TestSecretsStayOutOfOpts(t *testing.T) {
	secret := strings.Repeat("s", minSecretLength)
	for _, setting := range []string{"cluster_secret: " + secret, "cluster_secret_file: secrets"} {
		c, err := LoadController(files{"master": setting + "\nkeep_jobs: 2", "secrets": secret + "\r\n\n"}.source(t))
		must(t, err)
		same(t, strings.Join(c.ClusterSecrets, ","), secret)
		same(t, strings.Contains(value.Repr(c.Opts), secret), false)
		same(t, c.KeepJobs, 2*time.Hour)
	}
}

func TestWarningsAndRefusals(t *testing.T) {
	c, err := LoadController(files{"master": `worker_threads: 3
auto_acept: true
fleet_name: ours
client_acl: {fred: [test.ping]}
client_acl_blacklist: {users: [], modules: []}
`}.source(t))
	must(t, err)
	mention(t, c.Warnings, "master:1: worker_threads has no effect", "master:2: auto_acept is not a setting. Did you mean auto_accept?", "master:5:")
	mention(t, c.Refusals, "master:4: client_acl restricts access")

	source := files{"minion": "master_finger: 'aa:bb'\ngrains_blacklist: [cmd]"}.source(t)
	mention(t, agentOn(t, "a", source).Refusals, "minion:2: grains_blacklist")
	mention(t, []string{agentOn(t, "a", source).SaltPin()}, "master_finger pins")
	t.Setenv("BRINE_FINGER", "10:20")
	a := agentOn(t, "a", source)
	mention(t, a.Refusals, "grains_blacklist")
	mention(t, a.Fingers, "10:20")
}

func TestID(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "Web1.Example.com",
		"id: 42":                               "42",
		"minion_id_lowercase: true":            "web1.example.com",
		"minion_id_remove_domain: true":        "Web1",
		"minion_id_remove_domain: example.COM": "Web1",
		"minion_id_remove_domain: other.org":   "Web1.Example.com",
		"append_domain: lan":                   "Web1.Example.com.lan",
	} {
		source := files{"minion": text}.source(t)
		same(t, agentOn(t, "Web1.Example.com", source).ID, want)
		same(t, agentOn(t, "renamed", source).ID, want)
	}

	same(t, agentOn(t, "new", files{"minion": "minion_id_caching: no", "minion_id": "old"}.source(t)).ID, "new")
	for _, id := range []string{"a/b", `a\b`, "..", `"a\0"`, `"a\e"`, strings.Repeat("x", maxIDBytes+1)} {
		if _, err := loadAgent(files{"minion": "id: " + id}.source(t), nil); err == nil || !strings.Contains(err.Error(), "minion:1: id must") {
			t.Errorf("id %s: %v", id, err)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	must(t, err)
	unused, err := os.ReadFile("../../../docs/unused-settings.md")
	must(t, err)
	page = append(page, unused...)

	var keys []string
	for _, f := range slices.Concat(fieldsOf(&controllerFile{}), fieldsOf(&agentFile{})) {
		keys = append(keys, f.key)
		f.set(value.Int(1)) // panics on a type that cannot be filled
	}
	for _, rule := range rules {
		keys = append(keys, strings.Fields(rule.keys)...)
	}
	for _, key := range keys {
		if !strings.Contains(string(page), "`"+key+"`") {
			t.Errorf("docs/settings.md and docs/unused-settings.md lack %s", key)
		}
	}
}
