//go:build unix

package links

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/binary"
	"github.com/brinemesh/brine/e2e/internal/line"
	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestMain(m *testing.M) { binary.LongMain(m) }

// outpost is a controller that its agents can reach over one line only.
type outpost struct {
	*mesh.Mesh
	t    *testing.T
	line *line.Line
	// dir holds the trees, and the files of the test.
	dir string
}

func newOutpost(t *testing.T) *outpost {
	t.Helper()
	o := &outpost{t: t, line: line.New(t), dir: mesh.TempDir(t)}
	o.write("salt/top.sls", "")
	o.write("pillar/top.sls", "")

	o.Mesh = mesh.New(t,
		fmt.Sprintf("advertise_addresses: [%q]", o.line.Address),
		fmt.Sprintf("file_roots: {base: [%q]}", o.path("salt")),
		fmt.Sprintf("pillar_roots: {base: [%q]}", o.path("pillar")),
	)
	o.line.LeadTo(o.Address)
	return o
}

func (o *outpost) path(name string) string { return filepath.Join(o.dir, name) }

// write returns the file's path.
func (o *outpost) write(name, text string) string {
	mesh.WriteFile(o.t, o.path(name), text)
	return o.path(name)
}

func (o *outpost) newAgent(id string, settings ...string) *mesh.Node {
	return mesh.NewAgent(o.t, id, append([]string{"master: " + o.line.Address}, settings...)...)
}

// far starts the agent of that name, and waits until it answers.
func (o *outpost) far() *mesh.Node {
	agent := o.newAgent("far")
	agent.Start()
	o.AwaitAgent("far")
	return agent
}

// exec starts a job on the agent far.
func (o *outpost) exec(call ...string) *mesh.Process {
	return o.Background(append([]string{"exec", "-t", "60", "--out=json", "far"}, call...)...)
}

func (o *outpost) carried() int { return o.line.Up.Carried() + o.line.Down.Carried() }

func (o *outpost) awaitCarried(bytes int) {
	o.t.Helper()
	mesh.Eventually(o.t, fmt.Sprintf("%d bytes to cross", bytes), func() bool { return o.carried() >= bytes })
}

func (o *outpost) expectFile(name, want string) {
	o.t.Helper()
	if got := mesh.ReadFile(o.path(name)); got != want {
		o.t.Errorf("%s has %d bytes, and not the %d that were sent", name, len(got), len(want))
	}
}

// expectStoredOnce fails unless the history and the blobs together hold about size bytes.
func (o *outpost) expectStoredOnce(size int) {
	o.t.Helper()
	store := o.Admin().Store
	blobs, err := store.Blobs.Size(o.t.Context())
	if err != nil {
		o.t.Fatal(err)
	}
	log, err := store.Log.Info(o.t.Context())
	if err != nil {
		o.t.Fatal(err)
	}

	if stored := int(blobs + log.State.Bytes); stored < size || stored > size*5/4 {
		o.t.Errorf("for a return of %d bytes, the blobs take %d and the history %d", size, blobs, log.State.Bytes)
	}
}

func expectText(t *testing.T, result mesh.Result, text string) {
	t.Helper()
	if result.Exit != 0 || !strings.Contains(result.Stdout, text) {
		t.Errorf("the %d bytes that were sent did not arrive: %v", len(text), result)
	}
}

// noise returns text that nothing can shorten much, and that YAML takes for a string.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return "x" + base64.RawURLEncoding.EncodeToString(data)[:size-1]
}

// plainOnly leaves a test out under the race detector, where many meshes at once starve
// each other. It is for one whose way through the bus another test takes too.
func plainOnly(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		if binary.HasRaceDetector(t) {
			t.Skip("this runs only with the plain binary")
		}
		test(t)
	}
}

// together runs subtests at once, however few cores there are: they mostly wait for their lines.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}
