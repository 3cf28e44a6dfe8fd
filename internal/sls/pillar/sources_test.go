//go:build unix

package pillar_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/pillar"
)

func TestBuiltInExternalPillars(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"hosts/web1/app/key": "own\n", "hosts/db1/list": "- {{ grains.id }}\n",
		"nodegroups/fronts/app/key": "shared\n", "nodegroups/fronts/app/port": "80\n", "nodegroups/unset/x": "y",
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	const odd = "a  $(echo b) `echo c`;* %s"
	for _, c := range []struct{ id, source, want string }{
		{"web1", "file_tree: {root_dir: DIR}", "{'app': {'key': 'own', 'port': '80'}}"},
		{"web2", "file_tree: {root_dir: DIR, keep_newline: ['app/k*']}", `{'app': {'key': 'shared\n', 'port': '80'}}`},
		{"db1", "file_tree: {root_dir: DIR, template: true}", "{'list': ['db1']}"},
		{"../hosts/web1", "file_tree: {root_dir: DIR}", "{}"},
		{"web1", "file_tree: {root_dir: DIR/absent}", "no such file"},
		{"web1", "file_tree: {root_dir: DIR, keep_newlines: true}", "keep_newlines"},
		{"web1", `cmd_json: echo '{"id":"%s"}'`, "{'id': 'web1'}"},
		{odd, `cmd_json: echo '{"id":"%s"}'`, "{'id': '" + odd + "'}"},
		{odd, `cmd_yaml: 'echo id: %s'`, "{'id': '" + odd + "'}"},
		{odd, `cmd_yaml: 'echo "id: $(echo %s) %s"'`, "{'id': '" + odd + " " + odd + "'}"},
		{"-n", "cmd_yaml: echo %s", "begins with a dash"},
		{"web1", "cmd_yaml: echo why >&2; exit 3", "status 3: why"},
		{"web1", "cmd_yaml: echo text", "not a dictionary"},
		{"web1", "cmd_json: echo text", "did not print JSON"},
	} {
		settings, err := config.LoadController(config.Source{Dir: dir, Overrides: map[string]string{
			"root_dir": dir, "pillar_roots": "{}", "nodegroups": "{fronts: 'web*'}",
			"pillar_safe_render_error": "false",
			"ext_pillar":               "- " + strings.ReplaceAll(c.source, "DIR", dir),
		}})
		if err != nil {
			t.Fatal(err)
		}

		server, _ := fileserver.NewServer(fileserver.PillarOptions(&settings.Common))
		compiler := &pillar.Local{
			Tree: fileserver.NewClient(server, ""),
			Env:  function.NewEnv(function.Env{Settings: config.SettingsOf(settings.Opts)}),
		}
		got, err := compiler.Compile(t.Context(), pillar.Request{ID: c.id})

		// A want that is no dict is part of a fault.
		hasFault := c.want[0] != '{' && strings.Contains(value.Repr(got.At("_errors")), c.want)
		if err != nil || value.Repr(got) != c.want && !hasFault {
			t.Errorf("%s for %s:\n got %s, %v\nwant %s", c.source, c.id, value.Repr(got), err, c.want)
		}
	}
}
