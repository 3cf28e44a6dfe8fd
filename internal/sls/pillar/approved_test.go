//go:build unix

package pillar_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/builtin"
	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/gpgtest"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/lang/yaml"
	"github.com/brinemesh/brine/internal/sls/pillar"
	"github.com/brinemesh/brine/targeting"
)

// controllerOn returns a controller's compiler for some pillar files. DIR in a setting stands for their folder.
func controllerOn(t *testing.T, files map[string]string, settings string) *pillar.Local {
	t.Helper()
	dir := t.TempDir()
	files["master"] = strings.ReplaceAll("root_dir: DIR\npillar_roots: {base: ['DIR']}\n"+settings, "DIR", dir)
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}

	loaded, err := config.LoadController(config.Source{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	server, err := fileserver.NewServer(fileserver.PillarOptions(&loaded.Common))
	if err != nil {
		t.Fatal(err)
	}

	env := function.NewEnv(function.Env{Settings: config.SettingsOf(loaded.Opts), Functions: builtin.Functions()})
	return &pillar.Local{Tree: fileserver.NewClient(server, ""), Env: env, ForOthers: true}
}

func dict(t *testing.T, text string) *value.Dict {
	t.Helper()
	data, err := yaml.Load(text)
	loaded, isDict := data.(*value.Dict)
	if err != nil || !isDict {
		t.Fatalf("%q is no mapping: %v", text, err)
	}
	return loaded
}

func TestEachWayInWhichAGrainBringsAFileIsFound(t *testing.T) {
	const toMain = "base: {'*': [main]}"
	for name, c := range map[string]struct{ top, main, settings, want string }{
		"a match":         {top: "base: {'role:db': [{match: grain}, db]}", want: "db.sls"},
		"a negated match": {top: "base: {'not G@role:web': [db]}", want: "db.sls"},
		"a subnet":        {top: "base: {'S@10.2.0.0/16': [db]}", want: "db.sls"},
		"a nodegroup":     {top: "base: {'N@dbs': [db]}", settings: "nodegroups: {dbs: 'G@role:db'}", want: "db.sls"},
		"a templated top": {top: "base: {'*': [{{ grains.role }}]}", want: "db.sls"},
		"a function":      {top: "base: {'*': [{{ salt['config.get']('role') }}]}", want: "db.sls"},
		"an include":      {top: toMain, main: "include: [{{ grains.role }}]", want: "db.sls"},
		"an import":       {top: toMain, main: "{% import_yaml grains.role ~ '.sls' as d %}d: {{ d }}", want: "db.sls"},
		"a Jinja include": {top: toMain, main: "{% include grains.role ~ '.sls' %}", want: "db.sls"},
		"a file that is printed": {
			top: toMain, main: "{% import_text grains.role ~ '.sls' as d %}d: {{ d | json }}", want: "db.sls",
		},
		"a file of which it had a part": {
			top:  "base: {'*': [main], 'G@role:db': [db]}",
			main: "{% import_yaml 'db.sls' as d %}keys: {{ d | length }}", want: "db.sls",
		},
		"a file tree": {
			top: toMain, want: "nodegroups/dbs",
			settings: "nodegroups: {dbs: 'G@role:db'}\next_pillar: [file_tree: {root_dir: DIR/tree}]",
		},

		"a grain that is only printed": {top: toMain, main: "said: {{ grains.role }} {{ grains.new }}"},
		"a file that it loses":         {top: "base: {'*': [main], 'G@role:web': [web]}"},
		"a file that it has anyway":    {top: "base: {'G@role:db': [db], web1: [db]}"},
		"an import of a file that it has anyway": {
			top: "base: {'*': [main, db]}", main: "{% if grains.role == 'db' %}{% include 'db.sls' %}{% endif %}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compiler := controllerOn(t, map[string]string{
				"top.sls": c.top, "main.sls": c.main, "web.sls": "port: 80", "db.sls": "password: canary",
				"tree/nodegroups/dbs/password": "canary",
			}, c.settings)
			request := pillar.Request{ID: "web1", Grains: dict(t, "{role: db, new: 1, ipv4: [10.2.0.1]}")}

			got, further, err := compiler.CompileWithin(t.Context(), request, dict(t, "{role: web, ipv4: [10.1.0.1]}"))
			switch {
			case err != nil:
				t.Fatal(err)
			case c.want == "" && (further != nil || function.CheckPillar(got) != nil):
				t.Errorf("it is refused for %q, or broken: %s", further, value.Repr(got))
			case c.want != "" && (got != nil || len(further) != 1 || !strings.HasSuffix(further[0], c.want)):
				t.Errorf("the further files are %q, want only %s and no pillar", further, c.want)
			}

			got, err = compiler.Compile(t.Context(), request)
			if c.want != "" && !strings.Contains(value.Repr(got), "canary") {
				t.Errorf("once they are approved, the grains bring %s, %v", value.Repr(got), err)
			}
		})
	}
}

func TestAnEnvironmentsNameAddsNothingToATopFile(t *testing.T) {
	compiler := controllerOn(t, map[string]string{
		"top.sls": "base: {'*': [{{ opts.saltenv }}]}", "db.sls": "password: canary",
	}, "")
	for _, name := range []string{"a], '*': [db", "a\nb", "d*"} {
		got, err := compiler.Compile(t.Context(), pillar.Request{ID: "web1", Saltenv: name})
		text := value.Repr(got)
		if err != nil || !strings.Contains(text, "cannot be the name") || strings.Contains(text, "canary") {
			t.Errorf("%q gave %s, %v", name, text, err)
		}
	}
}

// newKeyring returns a gpg_keydir, and a function that encrypts for its key.
func newKeyring(t *testing.T) (home string, encrypt func(string) string) {
	t.Helper()
	keyring := gpgtest.New(t)
	return keyring.Dir, keyring.AddKey("test@example.com", "future-default", "default")
}

func TestOnlyTheSitesMessagesAreDecrypted(t *testing.T) {
	home, encrypt := newKeyring(t)
	own, foreign := encrypt("own-secret"), encrypt("canary")
	const gpg = "#!jinja|yaml|gpg\n"
	ownLine := fmt.Sprintf("own: %q\n", own)

	t.Run("however the site writes them", func(t *testing.T) {
		setting := fmt.Sprintf("site_secret: %q", own)
		for name, c := range map[string]struct{ main, settings string }{
			"a block":        {main: gpg + "own: |\n  " + strings.ReplaceAll(own, "\n", "\n  ")},
			"a quoted text":  {main: gpg + ownLine},
			"a whole file":   {main: "#!gpg|yaml\nown: " + own},
			"with a comment": {main: gpg + strings.Replace(ownLine, `\n`, `\nComment: for web1\n`, 1)},
			"an import":      {main: gpg + "{% import_yaml 'data.yaml' as d %}own: {{ d.own | json }}"},
			"a function": {
				main: gpg + "own: {{ salt['file.read'](opts.root_dir ~ '/tree/hosts/web1/own') | json }}",
			},
			"a setting": {main: gpg + "own: {{ opts.site_secret | json }}", settings: setting},
			"config.get": {
				main: gpg + "own: {{ salt['config.get']('site_secret') | json }}", settings: setting,
			},
			"a merge": {
				main: gpg + "{% import_yaml 'data.yaml' as d %}{{ salt['grains.filter_by']({'default': d}) | json }}",
			},
			"decrypt_pillar": {main: ownLine, settings: "decrypt_pillar: [own]"},
			"a command":      {settings: "decrypt_pillar: [own]\next_pillar: [cmd_yaml: cat DIR/data.yaml]"},
			"a file tree":    {settings: "decrypt_pillar: [own]\next_pillar: [file_tree: {root_dir: DIR/tree}]"},
		} {
			compiler := controllerOn(t, map[string]string{
				"top.sls": "base: {'*': [main]}", "main.sls": c.main, "data.yaml": ownLine, "tree/hosts/web1/own": own,
			}, "gpg_keydir: "+home+"\npillar_safe_render_error: false\n"+c.settings)

			got, err := compiler.Compile(t.Context(), pillar.Request{ID: "web1", Grains: value.NewDict()})
			decrypted := strings.HasPrefix(value.Text(got.At("own")), "own-secret")
			if err != nil || function.CheckPillar(got) != nil || !decrypted {
				t.Errorf("%s gave %s, %v", name, value.Repr(got), err)
			}
		}
	})

	t.Run("and none that a grain holds", func(t *testing.T) {
		half := len(foreign) / 2
		for name, c := range map[string]struct {
			main, settings string
			grain          value.Value
			// sound says that the message is plainly the agent's, which leaves the rest of the pillar usable.
			sound bool
		}{
			"printed": {
				main: gpg + ownLine + "note: {{ grains.note | json }}", grain: value.Str(foreign), sound: true,
			},
			"by a function": {
				main:  gpg + ownLine + "note: {{ salt['grains.get']('note') | json }}",
				grain: value.Str(foreign), sound: true,
			},
			"decrypt_pillar": {
				main: "note: {{ grains.note | json }}", settings: "decrypt_pillar: [note]", grain: value.Str(foreign),
			},
			"in two parts": {
				main:  gpg + "note: {{ grains.note | reverse | join | json }}",
				grain: value.StrList([]string{foreign[half:], foreign[:half]}),
			},
			"in base64": {
				main:  gpg + "note: {{ grains.note | base64_decode | json }}",
				grain: value.Str(base64.StdEncoding.EncodeToString([]byte(foreign))),
			},
			"in YAML's escapes": {main: gpg + `note: "{{ grains.note }}"`, grain: value.Str(escaped(foreign))},
			"in escapes, of a message that the file keeps for another": {
				main: gpg + fmt.Sprintf("{%% if grains.id == 'db1' %%}db: %q{%% endif %%}\n", foreign) +
					`note: "{{ grains.note }}"`,
				grain: value.Str(escaped(foreign)),
			},
			"through a command": {
				main: gpg + "note: {{ salt['cmd.run']('cat', stdin=grains.note) | json }}", grain: value.Str(foreign),
			},
		} {

			compiler := controllerOn(t, map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": c.main},
				"gpg_keydir: "+home+"\npillar_safe_render_error: false\n"+c.settings)
			request := pillar.Request{ID: "web1", Grains: value.NewDict().Set("note", c.grain)}
			got, err := compiler.Compile(t.Context(), request)

			text := value.Repr(got)
			handled := strings.Contains(text, "BEGIN PGP MESSAGE") || strings.Contains(text, "may be an agent")
			spoilt := c.sound && got.At("own") != value.Str("own-secret")
			if err != nil || strings.Contains(text, "canary") || !handled || spoilt {
				t.Errorf("%s gave %s, %v", name, text, err)
			}
		}
	})

	t.Run("or the mine, though the file keeps it for another", func(t *testing.T) {
		main := gpg + fmt.Sprintf("{%% if grains.id == 'db1' %%}db: %q{%% endif %%}\n", foreign) +
			"notes: {{ salt['mine.get']('*', 'note') | json }}"
		compiler := controllerOn(t, map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": main},
			"gpg_keydir: "+home)
		compiler.Env.Mine = noteMine{note: foreign}

		got, err := compiler.Compile(t.Context(), pillar.Request{ID: "web1"})
		text := value.Repr(got)
		if err != nil || strings.Contains(text, "canary") || !strings.Contains(text, "BEGIN PGP") {
			t.Errorf("got %s, %v", value.Repr(got), err)
		}
	})
}

// noteMine holds one entry of web1's.
type noteMine struct {
	function.Mine
	note string
}

func (m noteMine) Get(context.Context, targeting.Target, []string) (*value.Dict, error) {
	return value.NewDict().Set("web1", value.NewDict().Set("note", value.Str(m.note))), nil
}

func escaped(text string) string {
	var all strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&all, `\x%02x`, b)
	}
	return all.String()
}
