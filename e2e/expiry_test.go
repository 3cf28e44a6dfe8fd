//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/e2e/internal/mesh"
	"github.com/brinemesh/brine/e2e/internal/skew"
	"github.com/brinemesh/brine/internal/host/testenv"
)

func TestAClockThatIsAheadErasesNoTokenAndNoLogin(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	clock, m := skew.NewClock(t), &mesh.Mesh{Node: mesh.NewController(t, logins)}
	m.Program, m.Env = skew.Binary(t), []string{clock.Env()}
	startAhead := func(by time.Duration) {
		clock.Set(by)
		m.Start()
		m.AwaitReady()
	}

	startAhead(0)
	token, login := strings.TrimSpace(m.Must("token")), loginOf(t, m, "ann")
	m.Stop()

	// A controller removes what has expired as soon as it starts.
	startAhead(48 * time.Hour)
	login.Run("jobs", "list").Expect(t, 1, "has expired")
	m.Stop()

	startAhead(0)
	login.Must("jobs", "list")
	m.NewAgent("web1").Start("--join", token)
	m.AwaitAgent("web1")
}
