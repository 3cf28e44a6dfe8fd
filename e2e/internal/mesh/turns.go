package mesh

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// NameVariable tells the command of Turns which agent runs it.
const NameVariable = "TEST_AGENT"

// Turns is a command that logs "+ID" as an agent starts it, and "-ID" once the test has let that agent finish.
type Turns struct {
	t   testing.TB
	dir string
}

// NewTurns returns a command whose processes give up once the test has cleaned up.
func NewTurns(t testing.TB) Turns { return Turns{t, TempDir(t)} }

// Command returns the shell code.
func (u Turns) Command() string {
	const format = `cd %s; id=$%s; echo +$id >>log; ` +
		`while [ -e log -a ! -e $id.end ]; do sleep 0.05; done; ` +
		`echo -$id >>log; exit $(cat $id.status)`
	return fmt.Sprintf(format, u.dir, NameVariable)
}

// Finish lets agents end with a status, now or when they get there.
func (u Turns) Finish(status int, ids ...string) {
	u.t.Helper()
	for _, id := range ids {
		WriteFile(u.t, filepath.Join(u.dir, id+".status"), fmt.Sprint(status))
		WriteFile(u.t, filepath.Join(u.dir, id+".end"), "")
	}
}

// Log returns what has been logged, between spaces.
func (u Turns) Log() string {
	return strings.Join(strings.Fields(ReadFile(filepath.Join(u.dir, "log"))), " ")
}

// Await waits for words such as "+web1" in the log.
func (u Turns) Await(words ...string) {
	u.t.Helper()
	for _, word := range words {
		Eventually(u.t, word+" in the log", func() bool { return strings.Contains(u.Log()+" ", word+" ") })
	}
}

// Expect fails the test unless this is the whole log.
func (u Turns) Expect(log string) {
	u.t.Helper()
	if got := u.Log(); got != log {
		u.t.Errorf("the log is %q, want %q", got, log)
	}
}
