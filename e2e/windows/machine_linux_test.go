package windows

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

const (
	agentID = "win1"
	program = `C:\Program Files\brine\brine.exe`
	root    = `C:\ProgramData\brine`
	dataDir = root + `\var\lib\brine\agent\` + agentID
)

// machine is a Wine prefix, and the controller of its agent.
type machine struct {
	controller, host *mesh.Node
	drive, states    string
}

func newMachine(t *testing.T) *machine {
	if !*asked {
		t.Skip("task test:windows runs this")
	}

	m := &machine{states: t.TempDir(), host: mesh.NewAgent(t, "wine")}
	m.controller = mesh.NewController(t, "file_roots: {base: ["+m.states+"]}")
	m.controller.Start()
	prefix := filepath.Join(m.host.Dir, "prefix")
	m.drive = filepath.Join(prefix, "drive_c")
	must(t, os.Mkdir(prefix, 0o700))
	m.host.Env = []string{"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=", "DISPLAY=", "WAYLAND_DISPLAY=", "LC_ALL=C.UTF-8", "BRINE_CONFIG_DIR="}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the agent's log:\n%s", m.read(dataDir+`\agent.log`))
		}
		m.shutDown()
	})

	// The first program fills the prefix. wineboot would start a second service manager.
	setup := m.host.Spawn("wine", "winecfg", "-v", "win10")
	for setup.Running() { // it is many steps, which together can outlast the usual wait limit
		before := m.countLibraries()
		mesh.Eventually(t, "Wine to fill its prefix", func() bool { return !setup.Running() || m.countLibraries() != before })
	}

	setup.Wait().Expect(t, 0)
	m.shutDown() // the service manager started before there was a PATH
	m.host.Spawn("wineserver", "--persistent").Wait().Expect(t, 0)
	must(t, os.Remove(filepath.Join(prefix, "dosdevices", "z:"))) // which leads to this machine's own files
	for name, target := range map[string]string{"bcryptprimitives.dll": `C:\windows\system32\bcryptprimitives.dll`, "probe.exe": `C:\windows\probe.exe`, "brine.exe": program} {
		m.write(t, target, mesh.ReadFile(filepath.Join(os.Getenv(builtVariable), name)))
	}

	m.controller.AwaitReady()
	return m
}

// shutDown ends the processes of this prefix, and of no other.
func (m *machine) shutDown() {
	m.host.Spawn("wineserver", "--kill").Wait()
	m.host.Spawn("wineserver", "--wait").Wait()
}

func (m *machine) countLibraries() int {
	libraries, _ := filepath.Glob(m.path(`C:\windows\*\*`))
	return len(libraries)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// path returns where a file of drive C is on this machine.
func (m *machine) path(name string) string {
	return filepath.Join(m.drive, strings.ReplaceAll(name[len("C:"):], `\`, "/"))
}

func (m *machine) read(name string) string { return mesh.ReadFile(m.path(name)) }

func (m *machine) exists(name string) bool {
	_, err := os.Lstat(m.path(name))
	return err == nil
}

func (m *machine) write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	must(t, os.WriteFile(m.path(name), []byte(text), 0o755))
}

func (m *machine) serve(t *testing.T, name, text string) {
	t.Helper()
	mesh.WriteFile(t, filepath.Join(m.states, name), text)
}

func (m *machine) wine(args ...string) mesh.Result {
	return m.host.Spawn("env", append([]string{"--chdir", m.drive, "wine"}, args...)...).Wait()
}

func (m *machine) exec(args ...string) mesh.Result {
	return m.controller.Run(append([]string{"exec", agentID, "--static", "--out=json"}, args...)...)
}

// call returns what a function returns, whether or not it succeeds.
func call[T any](t *testing.T, m *machine, args ...string) T {
	t.Helper()
	var returns map[string]T
	result := m.exec(args...)
	if err := json.Unmarshal([]byte(result.Stdout), &returns); err != nil || len(returns) != 1 {
		t.Fatalf("%q: %v: %v", args, err, result)
	}
	return returns[agentID]
}

func expect[T any](t *testing.T, m *machine, want T, args ...string) {
	t.Helper()
	if got := call[T](t, m, args...); !reflect.DeepEqual(got, want) {
		t.Errorf("%q returned %#v, want %#v", args, got, want)
	}
}

// waiters counts the probes that wait on a file.
func waiters(file string) (n int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, line := range lines {
		if strings.Contains(mesh.ReadFile(line), "\x00wait\x00"+file+"\x00") {
			n++
		}
	}
	return n
}
