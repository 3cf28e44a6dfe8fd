package e2e

import (
	"os"
	"testing"

	"github.com/brinemesh/brine/e2e/internal/mesh"
)

func TestACommandRunsAcrossTheFleet(t *testing.T) {
	t.Parallel()
	m := mesh.New(t)
	web := m.Agent("web1")
	m.Agent("db1.example.com")
	m.Run("exec", "*", "cmd.run", "echo up").Expect(t, 0, "web1:\n    up\n", "db1.example.com:\n    up\n")
	for _, dir := range []string{m.DataDir, web.DataDir} {
		if _, err := os.Stat(dir); err != nil {
			t.Error(err)
		}
	}
}
