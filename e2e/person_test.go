package e2e

import (
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// person runs commands from a workstation that has nothing but a credential.
type person struct {
	*mesh.Node
	file string
}

func workstation(t *testing.T) person {
	p := person{Node: mesh.NewController(t)}
	p.file = filepath.Join(p.Dir, "credentials.json")
	p.Env = []string{"XDG_CACHE_HOME=" + t.TempDir(), "XDG_CONFIG_HOME=" + t.TempDir()}
	return p
}

func addUser(t *testing.T, m *mesh.Mesh, name string, flags ...string) person {
	t.Helper()
	p := workstation(t)
	m.Must(append([]string{"user", "add", name, "--file", p.file}, flags...)...)
	return p
}

func (p person) credentials(t *testing.T) bus.Credentials {
	t.Helper()
	credentials, err := bus.ReadCredentials(p.file)
	if err != nil {
		t.Fatal(err)
	}
	return credentials
}
