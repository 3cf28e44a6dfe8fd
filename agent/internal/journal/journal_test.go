package journal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

func open(t *testing.T, path string, log zerolog.Logger) *Journal {
	t.Helper()
	j, err := Open(path, false, nil, log)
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
	spoilt := bytes.Replace(data[:len(data)-5], []byte("flipped"), []byte("flopped"), 1)
	if err := os.WriteFile(path, spoilt, 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	record(t, open(t, path, zerolog.New(&log)), Mark{JID: "after", State: Started})
	if strings.Count(log.String(), "is damaged") != 2 {
		t.Errorf("the log says %s", &log)
	}
	j := open(t, path, zerolog.Nop())
	expectStates(t, j, map[jobs.ID]State{
		"done": Finished, "after": Started, "flipped": "", "flopped": "", "torn": "", "reads": "",
	})
	if interrupted := j.Interrupted(); len(interrupted) != 1 || interrupted[0].JID != "after" {
		t.Errorf("interrupted: %v", interrupted)
	}
}

// orderAged is an order, sent now, of a job that could first have been sent a while ago.
func orderAged(age time.Duration) bus.Order {
	return bus.Order{Sent: time.Now().Unix(), Expires: time.Now().Add(time.Minute - age).Unix(), Age: age}
}

func TestNoDamageLetsAJobPassAsUnseen(t *testing.T) {
	damages := map[string]func(path string, data []byte) error{
		"missing":  func(path string, _ []byte) error { return os.Remove(path) },
		"emptied":  func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut":      func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-3)) },
		"line cut": func(path string, data []byte) error { return os.Truncate(path, int64(bytes.LastIndexByte(data, '\n'))) },
		"flipped": func(path string, data []byte) error {
			data[len(data)-20] ^= 1
			return os.WriteFile(path, data, 0o600)
		},
		"unreadable": func(path string, _ []byte) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkDamage(t, damage) })
		})
	}
}

func checkDamage(t *testing.T, damage func(path string, data []byte) error) {
	path := filepath.Join(t.TempDir(), "journal")
	restart := func() *Journal {
		time.Sleep(time.Minute)
		j := open(t, path, zerolog.Nop())
		j.Lookup("any", time.Now().Unix())
		record(t, j, Mark{JID: jobs.NewID(), State: Finished})
		time.Sleep(time.Second)
		return j
	}
	restart()
	time.Sleep(time.Hour)
	sent := time.Now()
	j := restart()
	if j.MayHaveSeen(orderAged(time.Since(sent))) {
		t.Error("a whole journal doubts a job from before its restart")
	}

	record(t, j, Mark{JID: "lost", State: Started})
	data, _ := os.ReadFile(path)
	if err := damage(path, data); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		j = restart()
		if !j.MayHaveSeen(orderAged(time.Since(sent))) {
			t.Error("a job from before the damage passes as unseen")
		}
		if j.MayHaveSeen(orderAged(time.Millisecond)) {
			t.Error("a new job is doubted")
		}
	}
	if restart().MayHaveSeen(orderAged(2 * time.Minute)) {
		t.Error("a job from after the damage is doubted after a restart")
	}
}

func TestAMissingJournalIsLostOnlyIfAnAgentHasRunThere(t *testing.T) {
	for _, used := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "journal")
		if _, err := Open(path, used, nil, zerolog.Nop()); err != nil {
			t.Fatal(err)
		}

		restarted, err := Open(path, true, nil, zerolog.Nop())
		if err != nil {
			t.Fatal(err)
		}
		if doubted := restarted.MayHaveSeen(orderAged(time.Minute)); doubted != used {
			t.Errorf("in a folder that was used (%t), an earlier job is doubted: %t", used, doubted)
		}
	}
}

// sweep makes the journal look for old marks, with this as the controllers' time.
func sweep(t *testing.T, j *Journal, now time.Time) {
	j.Lookup("any", now.Unix())
	for i := range pruneEvery {
		record(t, j, Mark{JID: jobs.ID(fmt.Sprint(i)), State: Finished, Volatile: true})
	}
}

func TestPruningKeepsWhatMayComeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "journal")
		j := open(t, path, zerolog.Nop())
		time.Sleep(time.Hour)
		then := time.Now().Unix()
		record(t, j, Mark{JID: "old", State: Finished, Expires: then}, Mark{JID: "running", State: Started, Expires: then},
			Mark{JID: "recent", State: Declined, Expires: then + 1})
		time.Sleep(keep + time.Second)
		sweep(t, j, time.Now())

		j = open(t, path, zerolog.Nop())
		expectStates(t, j, map[jobs.ID]State{"old": "", "running": Started, "recent": Declined})
		order := func(expires int64) bus.Order { return bus.Order{Sent: time.Now().Unix(), Expires: expires, Age: keep} }
		if !j.MayHaveSeen(order(then)) || j.MayHaveSeen(order(then+1)) {
			t.Error("the journal does not know how far it has forgotten")
		}
	})
}

func TestAControllersClockPrunesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	expires := time.Now().Unix()
	record(t, open(t, path, zerolog.Nop()), Mark{JID: "earlier", State: Finished, Expires: expires})
	j := open(t, path, zerolog.Nop())
	record(t, j, Mark{JID: "later", State: Finished, Expires: expires},
		Mark{JID: "from a slow clock", State: Finished, Expires: 1})

	sweep(t, j, time.Now().AddDate(1, 0, 0))
	expectStates(t, j, map[jobs.ID]State{"earlier": Finished, "later": Finished, "from a slow clock": Finished})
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
