//go:build unix

package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/builtin/mine"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/daemon/grains"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/gpgtest"
	"github.com/brinemesh/brine/internal/lang/args"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

// site is a masterless agent whose settings, salt/ and pillar/ are in one folder.
type site struct {
	testing.TB
	dir      string
	settings *config.Agent
	env      *function.Env
	compiler *pillar.Local
	log      bytes.Buffer
}

func newSite(tb testing.TB, files map[string]string) *site {
	s := &site{TB: tb, dir: tb.TempDir()}
	s.put("minion", fmt.Sprintf("id: web1\nroot_dir: %[1]s\nfile_roots: {base: [%[1]s/salt]}\npillar_roots: {base: [%[1]s/pillar]}\n", s.dir))
	s.put("pillar/top.sls", "base: {'*': [p]}")
	s.put("pillar/p.sls", "list: [1]")
	for name, text := range files {
		s.put(name, text)
	}
	var err error
	s.settings, err = config.LoadAgent(config.Source{Dir: s.dir})
	s.check(err)
	client := func(options fileserver.Options) *fileserver.Client {
		server, err := fileserver.NewServer(options)
		s.check(err)
		return fileserver.NewClient(server, "")
	}
	s.env = function.NewEnv(function.Env{
		ID: "web1", Settings: config.SettingsOf(s.settings.Opts), Functions: Functions(), CacheDir: s.settings.CacheDir, Log: zerolog.New(zerolog.SyncWriter(&s.log)),
		Grains: grains.NewStore(grains.Options{ID: "web1", Dir: s.dir}), Files: client(fileserver.StateOptions(&s.settings.Common)),
	})
	s.compiler = &pillar.Local{Tree: client(fileserver.PillarOptions(&s.settings.Common)), Env: s.env}
	s.env.Pillar, s.env.Mine = pillar.NewStore(s.settings, s.env.Grains, s.compiler, s.env.Log), mine.Local{Env: s.env}
	return s
}

func (s *site) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) put(name, text string) {
	s.check(fileserver.Store(filepath.Join(s.dir, name), strings.NewReader(text)))
}

func (s *site) call(words ...string) string {
	positional, keywords := args.Parse(words[1:], []string{"string"})
	return value.Text(function.Execute(s.Context(), s.env, &function.Job{}, words[0], positional, keywords).Value)
}

func (s *site) expect(want string, words ...string) {
	s.Helper()
	if got := s.call(words...); !strings.Contains(got, want) {
		s.Errorf("%q gave %q, want %q", words, got, want)
	}
}

func TestRenderErrorsNameTheirCause(t *testing.T) {
	s := newSite(t, map[string]string{
		"salt/yaml.sls":   "{% for i in range(5) %}\nk{{ i }}: 1\n{% endfor %}\n{% include 'part' %}\n",
		"salt/part":       "fine: 1\nbad: a: b\n",
		"salt/mako.sls":   "#!mako\n",
		"salt/self.sls":   "{{ salt['slsutil.renderer']('salt://self.sls') }}",
		"salt/crlf.sls":   "\ufeff#!jinja|json\r\n{\"a\": {{ 1 + 1 }}}\r\n",
		"salt/quoted.sls": "v: {{ grains.text | json }}",
		"grains":          "text: '{{ 1 + 1 }}'",
	})
	for file, want := range map[string]string{
		"yaml": "part:2: bad YAML", "mako": "the renderer 'mako' is not available", "self": "renders nest more than", "ghost": "not found in saltenv 'base'",
		"crlf": "{'a': 2}", "quoted": "{'v': '{{ 1 + 1 }}'}",
	} {
		s.expect(want, "slsutil.renderer", "salt://"+file+".sls")
	}
}

func TestJobsCannotChangeEachOthersData(t *testing.T) {
	s := newSite(t, map[string]string{"grains": "list: [1]", "minion.d/a.conf": "list: [1]"})
	const template = "string={% for d in [grains, pillar, opts] %}{% do d.list.append(2) %}{{ d.list }}{% endfor %}" +
		"{% for f in ['grains', 'pillar', 'config'] %}{% do salt[f ~ '.get']('list').append(3) %}{{ salt[f ~ '.get']('list') }}{% endfor %}"
	var jobs sync.WaitGroup
	for range 10 {
		jobs.Go(func() {
			s.expect("[1, 2][1, 2][1, 2][1, 3][1, 3][1, 3]", "slsutil.renderer", template, "default_renderer=jinja")
		})
	}
	jobs.Wait()
}

func TestPillarIsKeptUntilRefreshed(t *testing.T) {
	s := newSite(t, nil)
	s.expect("[1]", "pillar.get", "list")
	s.put("pillar/p.sls", "list: [{{ grains.get('n', 2) }}]")
	s.expect("{'list': [2]}", "pillar.items")
	s.expect("[1]", "pillar.get", "list")
	s.expect("True", "saltutil.refresh_pillar")
	s.expect("[2]", "pillar.get", "list")
	s.expect("{'n': 3}", "grains.setval", "n", "3")
	s.expect("[3]", "pillar.get", "list")
	s.expect("{'n': 4}", "grains.setval", "n", "4", "refresh_pillar=False")
	s.expect("True", "saltutil.refresh_grains", "refresh_pillar=False")
	s.expect("[3]", "pillar.get", "list")
	s.expect("True", "saltutil.refresh_grains")
	s.expect("[4]", "pillar.get", "list")
}

func TestBrokenPillarRunsAndLeaksNothing(t *testing.T) {
	for _, text := range []string{
		"a: {{ 'canary' ~ nope }}", "a: canary: b", "a: 'canary", "- canary", "include: [ghost]", "include: canary", "{% set x = 'canary' | nope %}",
	} {
		s := newSite(t, map[string]string{"pillar/p.sls": text})
		s.expect("_errors", "pillar.items")
		s.expect("pillar failed to render", "cmd.run", "echo ran", "template=jinja")
		if said := s.call("pillar.items") + s.log.String(); strings.Contains(said, "canary") {
			t.Errorf("%q leaked: %s", text, said)
		}
	}
	newSite(t, map[string]string{"minion.d/e.conf": "ext_pillar: [{absent: x}]"}).expect("Failed to load ext_pillar absent", "pillar.items")
}

func TestIgnoreMissingDoesNotCoverWhatIsHidden(t *testing.T) {
	s := newSite(t, map[string]string{"pillar/top.sls": "base: {'*': [{ignore_missing: true}, linked.a]}", "elsewhere/a.sls": "a: 1", "salt/f": ""})
	s.check(errors.Join(os.Symlink("../unmounted", s.dir+"/pillar/linked"), os.Symlink("../elsewhere", s.dir+"/salt/linked")))
	s.expect("linked is a link that leads nowhere", "pillar.items")
	s.expect("linked is a link that leads out of the roots", "slsutil.renderer", "salt://linked/a.sls")
}

func TestEachAgentGetsItsOwnPillar(t *testing.T) {
	s := newSite(t, map[string]string{"pillar/p.sls": "me: {{ grains.id }} {{ opts.id }} {{ salt['match.glob']('a7') }}"})
	claimed := value.NewDict().Set("id", value.Str("someone-else"))
	var agents sync.WaitGroup
	for i := range 50 {
		agents.Go(func() {
			id := fmt.Sprint("a", i)
			got, err := s.compiler.Compile(t.Context(), pillar.Request{ID: id, Grains: claimed})
			if want := fmt.Sprint(id, " ", id, " ", value.Text(value.Bool(i == 7))); err != nil || got.At("me") != value.Str(want) {
				t.Errorf("%s got %s (%v)", id, value.Repr(got), err)
			}
		})
	}
	agents.Wait()
}

type unreachable struct{}

func (unreachable) Compile(context.Context, pillar.Request) (*value.Dict, error) {
	return nil, errors.New("out of reach")
}

func TestPillarCache(t *testing.T) {
	for setting, want := range map[string]string{"true": "[1]", "false": "out of reach"} {
		s := newSite(t, map[string]string{"minion.d/c.conf": "minion_pillar_cache: " + setting})
		s.expect("[1]", "pillar.get", "list")
		s.env.Pillar = pillar.NewStore(s.settings, s.env.Grains, unreachable{}, s.env.Log)
		s.expect(want, "pillar.get", "list")
		if info, err := os.Stat(s.env.CacheDir + "/pillar/web1.cbor"); setting == "true" && (err != nil || info.Mode() != 0o600) {
			t.Errorf("the cache file is %v (%v)", info, err)
		}
	}
}

func TestBlackoutOutlastsABrokenPillar(t *testing.T) {
	s := newSite(t, nil)
	store := pillar.NewStore(s.settings, s.env.Grains, s.compiler, s.env.Log)
	for _, step := range []struct {
		text string
		dark bool
	}{{"minion_blackout: true\nminion_blackout_whitelist: [test.echo]", true}, {"{{ nope }}", true}, {"a: 1", false}} {
		s.put("pillar/p.sls", step.text)
		s.check(store.Refresh(t.Context()))
		for function, refused := range map[string]bool{"test.ping": step.dark, "test.echo": false, "saltutil.refresh_pillar": false} {
			if err := pillar.CheckBlackout(function, store.Held(), nil); (err != nil) != refused {
				t.Errorf("with %q, %s gave %v", step.text, function, err)
			}
		}
	}
}

func TestGPG(t *testing.T) {
	keyring := gpgtest.New(t)
	encrypt := keyring.AddKey("test@example.com", "future-default", "default")
	message := encrypt("swordfish\n")
	secret := fmt.Sprintf("db: {passwords: [%q]}", message)
	keys := "gpg_keydir: " + keyring.Dir
	for want, files := range map[string][2]string{
		"['swordfish']":    {"#!yaml|gpg\n" + secret, keys},
		"['swordfish']}}":  {secret, keys + "\ndecrypt_pillar: ['db:passwords']"},
		"SLS 'p' failed":   {"#!yaml|gpg\n" + strings.Replace(secret, `\n\n`, `\n\nAAAA`, 1), keys},
		"['-----BEGIN PGP": {"#!yaml|gpg\n" + secret, "gpg_decrypt_must_succeed: false"},
	} {
		newSite(t, map[string]string{"pillar/p.sls": files[0], "minion.d/g.conf": files[1]}).expect(want, "pillar.items")
	}

	// A fleet asks for many secrets at once, and gpg-agent has memory for only a few requests with an RSA key.
	encrypt = keyring.AddKey("fleet@example.com", "rsa2048", "encr")
	message = encrypt("swordfish\n")
	s := newSite(t, map[string]string{"minion.d/g.conf": keys})
	var jobs sync.WaitGroup
	for i := range 64 {
		name := fmt.Sprint("secret", i)
		s.put(name, strings.Replace(message, "\n", "\nComment: "+name+"\n", 1)) // equal messages would share a run
		jobs.Go(func() { s.expect("swordfish", "slsutil.renderer", filepath.Join(s.dir, name), "default_renderer=gpg") })
	}
	jobs.Wait()
}

func TestCopiesKeepModesAndLinks(t *testing.T) {
	s := newSite(t, map[string]string{"salt/f": "new", "real": "old"})
	s.check(errors.Join(os.Chmod(s.dir+"/real", 0o640), os.Symlink("real", s.dir+"/link")))
	s.expect(s.dir+"/link", "cp.get_file", "salt://f", s.dir+"/link")
	s.expect("new", "cp.get_file_str", s.dir+"/real")
	s.expect("0640", "cp.stat_file", s.dir+"/real")
	s.expect("/files/base/f", "cp.cache_file", "salt://f")
	s.expect("/files/base/f", "cp.is_cached", "salt://f")
	s.check(os.Remove(s.dir + "/salt/f"))
	s.put("salt/f/now-a-folder", "x")
	s.expect("/files/base/f/now-a-folder']", "cp.cache_dir", "salt://f")
	s.expect("True", "cp.recv_chunked", s.dir+"/d/sent", "YQ==", "compressed=False", "mode=384")
	s.expect("True", "cp.recv_chunked", s.dir+"/d/sent", "H4sIAAAAAAAAA0sCAPnvvnEBAAAA", "append=True")
	s.expect("ab", "cp.get_file_str", s.dir+"/d/sent")
	s.expect("0600", "cp.stat_file", s.dir+"/d/sent")
}

func TestScriptsRunSideBySide(t *testing.T) {
	s := newSite(t, map[string]string{"salt/s.sh": "#!/bin/sh\necho {{ who }} \"$1\""})
	dir := t.TempDir()
	var jobs sync.WaitGroup
	for i := range 20 {
		jobs.Go(func() {
			s.expect("'me a b'", "cmd.script", "salt://s.sh", `args=["a b"]`, "template=jinja", "who=me", "cwd="+dir, fmt.Sprint("python_shell=", i%2))
		})
	}
	jobs.Wait()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v (%v)", left, err)
	}
}

func TestRPMVersions(t *testing.T) {
	s := newSite(t, map[string]string{"grains": "os_family: RedHat"})
	rising := strings.Fields("1.0~rc1 1.0 1.0^git 1.0a 1.0.1 1.9-2 1.9-10 1_10 1:0.1")
	for i, newer := range rising[1:] {
		if got := s.call("pkg.version_cmp", "'"+rising[i]+"'", "'"+newer+"'"); got != "-1" {
			t.Errorf("%s against %s gave %s", rising[i], newer, got)
		}
	}
}

func BenchmarkPillar(b *testing.B) {
	files := map[string]string{"pillar/top.sls": "base: {'*': ['f*'], 'G@os:Debian': [p]}"}
	for i := range 20 {
		files[fmt.Sprintf("pillar/f%d.sls", i)] = "{% for i in range(10) %}\n{{ sls }}{{ i }}: {id: {{ grains.id }}}\n{% endfor %}"
	}
	s := newSite(b, files)
	for b.Loop() {
		_, err := s.compiler.Compile(b.Context(), pillar.Request{ID: "a", Grains: s.env.Grains.All()})
		s.check(err)
	}
}
