//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/host/testenv"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// capped starts "brine ARGS" in so many MiB. Past them it dies, and says nothing of any limit.
func capped(t *testing.T, n *mesh.Node, mib int, args ...string) *mesh.Process {
	t.Helper()
	binary.NeedsPlainBuild(t)
	script := fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, mib<<10)
	return n.Spawn("/bin/sh", append([]string{"-c", script, binary.Path(t)}, args...)...)
}

// cappedMesh starts a controller and the agent web1, each in so many MiB.
func cappedMesh(t *testing.T, mib int, settings ...string) *mesh.Mesh {
	m := mesh.NewController(t, append(settings, "auto_accept: true")...)
	agent := m.NewAgent("web1")
	m.Daemon, agent.Daemon = capped(t, m, mib, "controller"), capped(t, agent, mib, "agent")
	m.AwaitAgent("web1")
	return &mesh.Mesh{Node: m}
}

// aliasBomb is YAML of a little over 10^levels nodes.
func aliasBomb(levels int) string {
	text := "a0: &a0 x\n"
	for level := 1; level <= levels; level++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	return text
}

func TestTheLimitsOfARenderHoldInCappedMemory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	nested := func(open, middle, closing string, depth int) string {
		return strings.Repeat(open, depth) + middle + strings.Repeat(closing, depth)
	}
	loaded := func(yaml string) string { return "{% load_yaml as data %}\n" + yaml + "{% endload %}" }
	const recursion = "{%% macro f(n) %%}{%% if n %%}{{ f(n - 1) }}{%% endif %%}{%% endmacro %%}{{ f(%d) }}"
	const hoard = "{%% set all = [] %%}{%% for n in range(%d) %%}{%% do all.append(n ~ 'x' * 2**24) %%}{%% endfor %%}"
	const captured = "{%% set text %%}{%% for n in range(%d) %%}{{ 'x' * 2**20 }}{%% endfor %%}{%% endset %%}"
	for name, limit := range map[string]struct{ under, over, named string }{
		"output":       {fmt.Sprintf(captured, 63), fmt.Sprintf(captured, 1_000_000), "64 MiB"},
		"one string":   {"{% set text = 'x' * 2**26 %}", "{% set text = 'x' * 2**50 %}", "64 MiB"},
		"many strings": {fmt.Sprintf(hoard, 16), fmt.Sprintf(hoard, 100_000), "512 MiB"},
		"items":        {"{% set all = range(2**22) | list %}", "{% set all = range(2**40) | list %}", "4194304 items"},
		"tags":         {nested("{% if true %}", "", "{% endif %}", 195), nested("{% if true %}", "", "{% endif %}", 1_000_000), "200 levels"},
		"brackets":     {"{% do " + nested("(", "1", ")", 195) + " %}", "{% do " + nested("(", "1", ")", 1_000_000) + " %}", "200 levels"},
		"recursion":    {fmt.Sprintf(recursion, 199), fmt.Sprintf(recursion, -1), "200 levels"},
		"nested YAML":  {loaded(nested("[", "", "]", 199)), loaded(nested("[", "", "]", 1_000_000)), "200 levels"},
		"YAML aliases": {loaded(aliasBomb(6) + "b: [*a6, *a6, *a6]\n"), loaded(aliasBomb(30)), "5000000 nodes"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			agent := mesh.NewAgent(t, "web1", "file_client: local\nfile_roots: {base: ["+root+"]}")
			apply := func(template string) mesh.Result {
				mesh.WriteFile(t, filepath.Join(root, "s.sls"), template+"\nrendered: test.nop\n")
				return capped(t, agent, 2048, "call", "state.apply", "s").Wait()
			}
			apply(limit.under).Expect(t, 0, "Succeeded: 1")
			apply(limit.over).Expect(t, 1, "s.sls", limit.named)
		})
	}
}

func TestAServedFileMayBeLargerThanMemory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const capMiB, size = 256, 320 << 20
	root := t.TempDir()
	source, copied := filepath.Join(root, "large"), filepath.Join(t.TempDir(), "copy")
	mesh.WriteFile(t, source, "the start")
	if err := os.Truncate(source, size); err != nil {
		t.Fatal(err)
	}

	m := cappedMesh(t, capMiB, "file_roots: {base: ["+root+"]}")
	m.Run("exec", "web1", "state.single", "file.managed", copied, "source=salt://large").Expect(t, 0, "Succeeded: 1")
	m.Spawn("cmp", source, copied).Wait().Expect(t, 0)
}

func TestTheLimitOnAReturnHoldsInCappedMemory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := cappedMesh(t, 1024)
	want, path := counted(64<<20-100), filepath.Join(t.TempDir(), "large")
	mesh.WriteFile(t, path, want)
	m.Run("exec", "web1", "cmd.run", "yes again").Expect(t, 1, "64 MiB")
	m.Run("exec", "web1", "cmd.run,cmd.shell", "cat "+path, ",", "cat "+path).Expect(t, 1, "The job ran", "over the limit of 64 MiB")
	heading, shown, _ := strings.Cut(m.Must("exec", "--show-jid", "--out=json", "web1", "cmd.run", "cat "+path), "\n")
	for way, text := range map[string]string{"exec": shown, "lookup_jid": m.Must("run", "jobs.lookup_jid", jidIn(t, heading), "--out=json")} {
		if got := fromJSON[map[string]string](t, text)["web1"]; got != want {
			t.Errorf("%s: got %d bytes that are not the %d sent", way, len(got), len(want))
		}
	}
}

func TestArgumentsAndEventsFarOverTheirLimitsInCappedMemory(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	m := cappedMesh(t, 512)
	client := adminClient(t, m)
	_, err := callWeb1(t, client, jobs.Call{Function: "test.echo", Args: []jobs.Value{jobs.Text(strings.Repeat("x", 256<<20))}})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 16 MiB") {
		t.Errorf("arguments: %v", err)
	}

	data, _ := jobs.ValueOf(map[string]string{"text": counted(15 << 20)})
	result, err := callWeb1(t, client, jobs.Call{Function: "event.send", Args: []jobs.Value{jobs.Text("site/over"), data}})
	if err != nil || result.Succeeded() || !strings.Contains(result.Value.String(), "over the limit of 1 MiB") {
		t.Errorf("an event: %v, %.200q", err, result.Value.String())
	}
	m.Must("exec", "web1", "test.ping")
}
