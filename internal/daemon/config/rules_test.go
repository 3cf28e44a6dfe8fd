package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/lang/value"
)

// A daemonFile is one settings file, with the way to load it.
type daemonFile struct {
	role
	fields []field
	load   func(Source) (*Common, error)
}

func daemonFiles() []daemonFile {
	return []daemonFile{
		{controllerRole, fieldsOf(&controllerFile{}), func(source Source) (*Common, error) {
			c, err := LoadController(source)
			if err != nil {
				return nil, err
			}
			return &c.Common, nil
		}},
		{agentRole, fieldsOf(&agentFile{}), func(source Source) (*Common, error) {
			a, err := loadAgent(source, func() string { return "web1" })
			if err != nil {
				return nil, err
			}
			return &a.Common, nil
		}},
		{proxyRole, fieldsOf(&Proxy{}), func(source Source) (*Common, error) {
			p, err := LoadProxy(source)
			if err != nil {
				return nil, err
			}
			return &p.Common, nil
		}},
	}
}

func (d daemonFile) mustLoad(t *testing.T, text string) *Common {
	t.Helper()
	c, err := d.load(files{d.file: text}.source(t))
	must(t, err)
	return c
}

// saltsKeysIn returns the settings that the list of those without a default has for one place.
func saltsKeysIn(t *testing.T, place string) (keys []string) {
	listed, err := os.ReadFile("testdata/salt-settings.txt")
	must(t, err)
	for line := range strings.Lines(string(listed)) {
		if key, ok := strings.CutPrefix(strings.TrimSpace(line), place+" "); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// saltsKeys returns all the settings that Salt has for a file.
func saltsKeys(t *testing.T, file string) []string {
	keys := saltsKeysIn(t, file)
	defaults, err := saltDefaults(file)
	must(t, err)
	for _, key := range defaults.Keys() {
		keys = append(keys, value.Text(key))
	}
	return keys
}

func TestEverySettingOfSaltsHasAVerdict(t *testing.T) {
	for _, d := range daemonFiles() {
		for _, key := range saltsKeys(t, d.file) {
			if !isDeclared(d.fields, key) && len(rulesFor(key, d.file)) == 0 {
				t.Errorf("%s in the %s file has neither a field nor a rule", key, d.file)
			}
		}
	}

	for _, key := range saltsKeysIn(t, "any") {
		if !slices.Contains(knownKeys(), key) {
			t.Errorf("%s has neither a field nor a rule", key)
		}
	}
}

func TestEverySettingOfSaltsAPIActsOrIsInert(t *testing.T) {
	for _, key := range saltsKeysIn(t, "rest_cherrypy") {
		if !isDeclared(fieldsOf(&HTTP{}), key) && !slices.Contains(inertHTTPKeys, key) {
			t.Errorf("%s under rest_cherrypy is neither a field nor inert", key)
		}
	}

	c, err := LoadController(files{"master": "rest_cherrypy: {port: '1', disable_ssl: true, thread_pool: 9}"}.source(t))
	must(t, err)
	web, err := c.HTTP()
	must(t, err)
	mention(t, web.Warnings, "thread_pool has no effect: it tunes")
}

func TestASettingThatDoesNotActIsNamedAndSaltsDefaultIsNeverRefused(t *testing.T) {
	for _, d := range daemonFiles() {
		defaults, err := saltDefaults(d.file)
		must(t, err)

		var changed, unchanged string
		var wantRefused, wantWarned []string
		for _, key := range knownKeys() {
			found := rulesFor(key, d.file)
			if isDeclared(d.fields, key) || len(found) == 0 || found[0].verdict == readFromOpts || found[0].applies != nil {
				continue
			}

			usual, err := value.EncodeJSON(defaults.At(key), value.JSONStyle{})
			must(t, err)
			changed, unchanged = changed+key+": other\n", unchanged+key+": "+string(usual)+"\n"
			if found[0].verdict == refused {
				wantRefused = append(wantRefused, ": "+key+" "+found[0].text)
			} else {
				wantWarned = append(wantWarned, ": "+key+" has no effect")
			}
		}

		c := d.mustLoad(t, changed)
		mention(t, c.Refusals, wantRefused...)
		mention(t, c.Warnings, wantWarned...)
		mention(t, d.mustLoad(t, unchanged).Refusals)
	}
}

func TestSettingsThatChangeResultsStopTheStart(t *testing.T) {
	controller, agent := daemonFiles()[0], daemonFiles()[1]
	for _, text := range []string{
		"fips_mode: true", "decrypt_pillar_default: nacl", "decrypt_pillar_renderers: [nacl]",
		"master_tops: {reclass: {}}", "fileserver_backend: [roots, s3fs]", "ssl: {cert_reqs: CERT_REQUIRED}",
		"minion_data_cache: false",
	} {
		key, _, _ := strings.Cut(text, ":")
		mention(t, controller.mustLoad(t, text).Refusals, "master:1: "+key+" ")
	}
	mention(t, agent.mustLoad(t, "fileserver_backend: [s3fs]\nfile_client: local").Refusals, "fileserver_backend")
	mention(t, agent.mustLoad(t, "append_minionid_config_dirs: [default_include]").Refusals, "append_minionid")

	mention(t, agent.mustLoad(t, "fileserver_backend: [s3fs]\njob_cache: false\nopen_mode: true").Refusals)
	mention(t, controller.mustLoad(t, "decrypt_pillar_renderers: [gpg, nacl]\nssl: {keyfile: k}\nevent_return: []").Refusals)
	mention(t, controller.mustLoad(t, "minion_data_cache: false\nenforce_mine_cache: true").Refusals)
}

func TestSyndicUserStopsOnlyASiteThatRootStarts(t *testing.T) {
	controller := daemonFiles()[0]
	mention(t, controller.mustLoad(t, "syndic_user: salt").Refusals)

	var want []string
	if os.Geteuid() == 0 {
		want = []string{"syndic_user would give up root"}
	}
	mention(t, controller.mustLoad(t, "syndic_user: salt\nsyndic_master: higher").Refusals, want...)
}

// A field that nothing reads would accept its setting in silence.
func TestEverySettingThatActsIsReadSomewhere(t *testing.T) {
	testenv.Slow(t)

	var source strings.Builder
	must(t, filepath.WalkDir("../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		source.Write(text)
		return err
	}))
	code := source.String()
	isQuoted := func(key string) bool { return strings.Count(code, `"`+key+`"`) > strings.Count(code, `key:"`+key+`"`) }

	for _, settings := range []any{controllerFile{}, agentFile{}, Proxy{}, HTTP{}} {
		for _, f := range reflect.VisibleFields(reflect.TypeOf(settings)) {
			if key := f.Tag.Get("key"); key != "" && !isQuoted(key) && !strings.Contains(code, "."+f.Name) {
				t.Errorf("nothing reads %s", key)
			}
		}
	}
	for _, r := range rules {
		for key := range strings.FieldsSeq(r.keys) {
			// The fields of Settings are among an agent's, which the loop above has checked.
			_, isField := fieldFor(fieldsOf(&Settings{}), key)
			if r.verdict == readFromOpts && !isField && !isQuoted(key) {
				t.Errorf("nothing reads %s", key)
			}
		}
	}
}

func TestOptsHaveSaltsKeysWithTheValuesInUse(t *testing.T) {
	for _, d := range daemonFiles() {
		c := d.mustLoad(t, "root_dir: /r\ntcp_keepalive_idle: 7")
		defaults, err := saltDefaults(d.file)
		must(t, err)
		for _, key := range defaults.Keys() {
			if !c.Opts.Has(value.Text(key)) {
				t.Errorf("the opts of the %s file lack %s", d.file, value.Text(key))
			}
		}

		for key, want := range map[string]string{
			"config_dir": c.Dir, "conf_file": filepath.Join(c.Dir, d.file), "cachedir": c.CacheDir,
			"extension_modules": filepath.Join(c.CacheDir, "extmods"), "sock_dir": "/r/var/run/salt/" + d.file,
			"tcp_keepalive_idle": "7", "transport": "nats", "state_aggregate": "False",
		} {
			same(t, value.Text(c.Opts.At(key)), want)
		}
	}
}

func TestANumberMayBeQuoted(t *testing.T) {
	c, err := LoadController(files{"master": "timeout: '1.5'\nbatch_safe_limit: \"10\"\nhistory_max_bytes: '99'"}.source(t))
	must(t, err)
	same(t, c.Timeout, 1500*time.Millisecond)
	same(t, c.BatchSafeLimit, 10)
	same(t, c.Opts.At("history_max_bytes"), value.Value(value.Int(99)))

	for _, text := range []string{"timeout: 'nan'", "timeout: '-1'", "batch_safe_limit: '1.5'", "timeout: '5s'"} {
		if _, err := LoadController(files{"master": text}.source(t)); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestRootsMayBePatterns(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b", "a", ".git", "c[1]"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	must(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))

	c, err := LoadController(files{"master": "file_roots: {base: ['" + dir + "/*'], one: ['" + dir + "/c[1]']}"}.source(t))
	must(t, err)
	got := strings.ReplaceAll(value.Repr(c.FileRoots), dir, "")
	same(t, got, "{'base': ['/a', '/b', '/c[1]'], 'one': ['/c[1]']}")
}

func TestABadHTTPSettingIsAnError(t *testing.T) {
	_, err := LoadController(files{"master": "http_request_timeout: soon"}.source(t))
	if err == nil || !strings.Contains(err.Error(), "http_request_timeout") {
		t.Error(err)
	}
}
