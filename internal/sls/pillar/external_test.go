package pillar_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

// echo gives its configuration, and the keys that it found before it.
type echo struct{}

func (echo) Fetch(c *function.Call, config value.Value, soFar *value.Dict) (*value.Dict, error) {
	data, _ := config.(*value.Dict)
	if data.At("refuse") == value.Str(c.Env.ID) {
		return nil, errors.New("the secret reason")
	}
	return data.Set("saw", value.NewList(soFar.Keys()...)), nil
}

func TestExternalPillars(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"top.sls": "base: {'*': [a]}",
		"a.sls":   "app: {port: 1, from: {{ pillar.get('app', {}).get('port') }}}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	const files = "'app': {'port': 1, 'from': 'None'}"
	failsWith := func(fault string) string { return "{" + files + ", '_errors': ['" + fault + "']}" }
	for _, c := range []struct{ sources, first, want string }{
		{
			"[echo: {app: {port: 2}}, echo: {app: {port: 3}}]", "false",
			"{'app': {'port': 3, 'from': 'None'}, 'saw': ['app', 'saw']}",
		},
		{"[echo: {app: {port: 2}}]", "true", "{'app': {'port': 1, 'from': 2}, 'saw': []}"},
		{"[echo: {refuse: db1}]", "false", "{" + files + ", 'refuse': 'db1', 'saw': ['app']}"},
		{
			"[echo: {refuse: web1}]", "false",
			failsWith("Failed to load ext_pillar echo. Please see master log for details."),
		},
		{"[absent: {}]", "false", failsWith("Failed to load ext_pillar absent. Please see master log for details.")},
		{"[echo]", "false", failsWith("Entry 1 of ext_pillar must map the name of a source to its settings")},
		{"{echo: {}}", "false", failsWith("The ext_pillar setting must be a list")},
	} {
		settings, err := config.LoadController(config.Source{Dir: dir, Overrides: map[string]string{
			"root_dir": dir, "pillar_roots": "{base: ['" + dir + "']}",
			"ext_pillar": c.sources, "ext_pillar_first": c.first,
		}})
		if err != nil {
			t.Fatal(err)
		}

		server, err := fileserver.NewServer(fileserver.PillarOptions(&settings.Common))
		if err != nil {
			t.Fatal(err)
		}

		compiler := &pillar.Local{
			Tree: fileserver.NewClient(server, ""), Sources: map[string]pillar.Source{"echo": echo{}},
			Env: function.NewEnv(function.Env{Settings: config.SettingsOf(settings.Opts)}),
		}

		got, err := compiler.Compile(t.Context(), pillar.Request{ID: "web1"})
		if err != nil || value.Repr(got) != c.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.sources, value.Repr(got), err, c.want)
		}
	}
}
