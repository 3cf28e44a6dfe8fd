package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/jobs"
)

func open(t *testing.T, path string, log zerolog.Logger) *Journal {
	t.Helper()
	j, err := Open(path, nil, log)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func record(t *testing.T, j *Journal, marks ...Mark) {
	t.Helper()
	for _, mark := range marks {
		if err := j.Record(mark); err != nil {
			t.Fatal(err)
		}
	}
}

func expectStates(t *testing.T, j *Journal, want map[jobs.ID]State) {
	t.Helper()
	for id, state := range want {
		if mark, _ := j.Lookup(id, 0); mark.State != state {
			t.Errorf("job %s is %q, want %q", id, mark.State, state)
		}
	}
}

func TestADamagedLineCostsOnlyItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	record(t, open(t, path, zerolog.Nop()),
		Mark{JID: "done", State: Started}, Mark{JID: "flipped", State: Started}, Mark{JID: "done", State: Finished},
		Mark{JID: "reads", State: Finished, Volatile: true}, Mark{JID: "torn", State: Started})
	data, _ := os.ReadFile(path)
	if err := os.WriteFile(path, bytes.Replace(data[:len(data)-5], []byte("flipped"), []byte("flopped"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	record(t, open(t, path, zerolog.New(&log)), Mark{JID: "after", State: Started})
	if strings.Count(log.String(), "is damaged") != 2 {
		t.Errorf("the log says %s", &log)
	}
	j := open(t, path, zerolog.Nop())
	expectStates(t, j, map[jobs.ID]State{"done": Finished, "after": Started, "flipped": "", "flopped": "", "torn": "", "reads": ""})
	if interrupted := j.Interrupted(); len(interrupted) != 1 || interrupted[0].JID != "after" {
		t.Errorf("interrupted: %v", interrupted)
	}
}

func TestPruningKeepsWhatMayComeAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path, zerolog.Nop())
	const then, now = 1000, 1001 + keepSeconds
	record(t, j, Mark{JID: "old", State: Finished, Expires: then}, Mark{JID: "running", State: Started, Expires: then}, Mark{JID: "recent", State: Declined, Expires: then + 1})
	j.Lookup("any", now)
	for i := range pruneEvery {
		record(t, j, Mark{JID: jobs.ID(fmt.Sprint(i)), State: Finished, Expires: then, Volatile: true})
	}
	j = open(t, path, zerolog.Nop())
	expectStates(t, j, map[jobs.ID]State{"old": "", "running": Started, "recent": Declined})
	if !j.MayHaveForgotten(then) || j.MayHaveForgotten(then+1) {
		t.Error("the journal does not know how far it has forgotten")
	}
}

func TestOwnRunsTakeNoRoomOnceTheyEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	running := Mark{JID: jobs.NewRunID(), State: Started, Schedule: "tick"}
	lines := running.line()
	for range pruneEvery {
		lines = append(lines, Mark{JID: jobs.NewRunID(), State: Finished}.line()...)
	}
	if err := os.WriteFile(path, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	record(t, open(t, path, zerolog.Nop()), Mark{JID: jobs.NewRunID(), State: Finished})
	if left, _ := os.ReadFile(path); string(left) != string(running.line()) {
		t.Errorf("with no controller heard, the journal still takes %d bytes", len(left))
	}
}
