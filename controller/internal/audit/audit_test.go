package audit

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

func TestMarksOutlastTheProcessAndDamageToOneOfThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), marksFile)
	open := func() *marks {
		m, err := openMarks(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { m.file.Close() })
		return m
	}

	m := open()
	m.acknowledged("first", 5)
	m.acknowledged("second", 9)
	m.acknowledged("second", 7)
	if lasts := open().lasts(); !maps.Equal(lasts, map[string]uint64{"first": 5, "second": 9}) {
		t.Errorf("the marks are %v", lasts)
	}

	data, _ := os.ReadFile(path)
	data[len(slot{}.Stream)+1] ^= 1
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if lasts := open().lasts(); !maps.Equal(lasts, map[string]uint64{"second": 9}) {
		t.Errorf("after a flipped bit, the marks are %v", lasts)
	}
}

func TestOnlyALastingDifferenceMakesAReplicaOdd(t *testing.T) {
	// Each pair is a last sequence and a count, for the servers a, b and c.
	type round [3][2]uint64
	replicas := func(r round) (all []bus.Replica) {
		for i, pair := range r {
			holding := bus.ReplicaState{Last: pair[0], Count: pair[1]}
			all = append(all, bus.Replica{Server: string(rune('a' + i)), ReplicaState: holding})
		}
		return all
	}

	const log = "BRINE_LOG"
	oneShort, twoShort := round{{9, 9}, {9, 9}, {9, 4}}, round{{9, 4}, {9, 9}, {9, 4}}
	for name, test := range map[string]struct {
		stream      string
		before, now round
		odd         string
	}{
		"one is short":             {log, oneShort, oneShort, "c"},
		"two are short":            {log, twoShort, twoShort, "ac"},
		"short under writes":       {log, oneShort, round{{20, 20}, {19, 19}, {18, 13}}, "c"},
		"merely behind":            {log, round{{9, 9}, {9, 9}, {7, 7}}, round{{20, 20}, {19, 19}, {12, 12}}, ""},
		"a trim is on its way":     {log, round{{9, 9}, {9, 9}, {9, 9}}, oneShort, ""},
		"a removed user came back": {bus.Users.Stream(), twoShort, twoShort, "b"},
	} {
		odd, _ := outliers(test.stream, replicas(test.before), replicas(test.now))
		var names string
		for _, replica := range odd {
			names += replica.Server
		}
		if names != test.odd {
			t.Errorf("%s: odd are %q, want %q", name, names, test.odd)
		}
	}
}

func TestBatchesAreComparedAsFarAsTheShortest(t *testing.T) {
	for name, test := range map[string]struct {
		batches  batchByServer
		suspects missingRecords
		compared uint64
	}{
		"the same holes":      {batchByServer{"a": {1, 5, 9}, "b": {1, 5, 9}}, nil, 9},
		"one ends early":      {batchByServer{"a": {1, 5, 9}, "b": {1}}, nil, 1},
		"one is ahead":        {batchByServer{"a": {9, 10, 11}, "b": {9, 10}}, nil, 10},
		"one skips a record":  {batchByServer{"a": {1, 5, 9}, "b": {1, 9}}, missingRecords{"b": 5}, 9},
		"one cannot go on":    {batchByServer{"a": {5, 9}, "b": nil}, missingRecords{"b": 5}, 9},
		"nothing more is due": {batchByServer{"a": {11}, "b": nil}, nil, 10},
	} {
		suspects, compared := compareBatches(test.batches, 10)
		if !maps.Equal(suspects, test.suspects) || compared != test.compared {
			t.Errorf("%s: got %v up to %d", name, suspects, compared)
		}
	}
}
