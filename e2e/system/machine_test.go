package system

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/sandbox"
)

func TestMain(m *testing.M) { binary.LongMain(m) }

// machine is a sandbox in which brine runs masterless, with salt:// in /srv/salt.
type machine struct {
	t   *testing.T
	box *sandbox.Box
	// ignored holds the files and folders that do not count as changes.
	ignored []string
	// prefix comes before each brine command: variables, or a command that runs another.
	prefix string
}

// newMachine makes the test parallel, and returns a machine that has the commands.
func newMachine(t *testing.T, commands ...string) *machine {
	t.Helper()
	t.Parallel()
	m := &machine{t: t, box: sandbox.New(t, binary.Path(t)), ignored: []string{"/var/cache/brine", "/var/lib/brine", "/var/log/brine", slsPath}}
	m.box.Require(commands...)
	m.write("/etc/brine/minion", "id: box\nfile_client: local\n")
	m.write(slsPath, "")
	return m
}

// run runs a subtest on the same machine.
func (m *machine) run(name string, test func(m *machine)) {
	m.t.Helper()
	m.t.Run(name, func(t *testing.T) {
		test(&machine{t: t, box: m.box, ignored: slices.Clone(m.ignored), prefix: m.prefix})
	})
}

// unpack puts the files of a Debian package that .ci/run has downloaded on the machine, which must then have the commands.
func (m *machine) unpack(pkg string, commands ...string) {
	m.t.Helper()
	m.sh(`shopt -s nullglob; set -o pipefail
		for deb in /var/cache/brine-ci/` + pkg + `/*.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C /; done`)
	m.box.Require(commands...)
}

// await repeats a shell command until it succeeds.
func (m *machine) await(command string) {
	m.t.Helper()
	m.sh("until " + command + "; do ((SECONDS < 120)); sleep 0.05; done")
}

// ignore exempts what a tool writes even when it only looks, such as its locks and caches.
func (m *machine) ignore(paths ...string) { m.ignored = append(m.ignored, paths...) }

// sh runs bash lines, all of which must succeed, and returns their output without the last newline.
func (m *machine) sh(script string) string {
	m.t.Helper()
	result := m.box.Run("set -e\n" + script)
	if result.Exit != 0 {
		m.t.Fatalf("%s\nexit status %d\n%s%s", script, result.Exit, result.Stdout, result.Stderr)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// expect checks what sh returns.
func (m *machine) expect(script, want string) {
	m.t.Helper()
	if got := m.sh(script); got != want {
		m.t.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

// write writes a file and the folders above it. Text that starts with "#!/" is made executable.
func (m *machine) write(path, text string) {
	m.t.Helper()
	m.box.WriteFile(path, text)
}

// read returns a file's exact text.
func (m *machine) read(path string) string {
	m.t.Helper()
	return m.sh("cat " + quote(path) + "; echo")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// brineCall runs "brine call". Each argument is one word of the command line.
func (m *machine) brineCall(function string, args ...string) sandbox.Result {
	m.t.Helper()
	line := m.prefix + " brine call --out=json " + function
	for _, arg := range args {
		line += " " + quote(arg)
	}
	return m.box.Run(line)
}

// returned extracts a function's return, as compact JSON.
func (m *machine) returned(result sandbox.Result) string {
	m.t.Helper()
	var output struct{ Local json.RawMessage }
	if err := json.Unmarshal([]byte(result.Stdout), &output); err != nil {
		m.t.Fatalf("%v in %+v", err, result)
	}
	return m.compact(output.Local)
}

func (m *machine) compact(data []byte) string {
	m.t.Helper()
	var text bytes.Buffer
	if err := json.Compact(&text, data); err != nil {
		m.t.Fatalf("%v in %s", err, data)
	}
	return text.String()
}

// call returns, as compact JSON, what a function returns. It must succeed.
func (m *machine) call(function string, args ...string) string {
	m.t.Helper()
	result := m.brineCall(function, args...)
	if result.Exit != 0 {
		m.t.Fatalf("%s %q: %+v", function, args, result)
	}
	return m.returned(result)
}

// callFails checks that a function fails, and names the cause.
func (m *machine) callFails(cause, function string, args ...string) {
	m.t.Helper()
	if result := m.brineCall(function, args...); result.Exit == 0 || !strings.Contains(result.Stdout+result.Stderr, cause) {
		m.t.Errorf("%s %q: got %+v, want a failure that says %q", function, args, result, cause)
	}
}

// same checks that two JSON texts hold the same data, in whatever order of keys.
func (m *machine) same(got, want string) {
	m.t.Helper()
	var gotData, wantData any
	m.decode(got, &gotData)
	m.decode(want, &wantData)
	if !reflect.DeepEqual(gotData, wantData) {
		m.t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}

func (m *machine) decode(text string, into any) {
	m.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		m.t.Fatalf("%v in %s", err, text)
	}
}
