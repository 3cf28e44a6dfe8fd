package jobs

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/lang/proptest"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

func TestSpansActAsASet(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var spans seqSet
		set := map[uint64]bool{}
		for _, n := range rapid.SliceOf(rapid.OneOf(rapid.Uint64Max(20), rapid.Uint64Min(1<<64-3))).Draw(t, "numbers") {
			if spans.add(n) == set[n] {
				t.Fatalf("%d in %v", n, spans.spans)
			}
			set[n] = true
		}

		for i := 1; i < len(spans.spans); i++ {
			if spans.spans[i].first-spans.spans[i-1].last < 2 {
				t.Fatalf("neighbours are not joined in %v", spans.spans)
			}
		}
	})
}

func TestASourceThatSkipsNumbersCostsLittle(t *testing.T) {
	var spans seqSet
	for n := range uint64(3 * maxSpans) {
		spans.add(2 * n)
	}
	if len(spans.spans) > maxSpans || spans.add(2*(3*maxSpans-1)) {
		t.Errorf("%d spans are kept, up to %v", len(spans.spans), spans.spans[len(spans.spans)-1])
	}
}

func TestOnlyTheFirstOfEachRecordIsRead(t *testing.T) {
	entries := []Entry{
		{Tag: "first", Agent: "a", Instance: "x", Seq: 1},
		{Tag: "reinstalled", Agent: "a", Instance: "y", Seq: 1},
		{Tag: "other agent", Agent: "b", Instance: "x", Seq: 1},
		{Tag: "resent", Agent: "a", Instance: "x", Seq: 1},
		{Tag: "controller's", Agent: "a", Instance: ownPrefix + "x", Seq: 1},
	}

	var fold deduplicator
	var read []string
	for _, data := range [][]byte{bus.Encode(entries), []byte("damaged"), bus.Encode(entries)} {
		for _, entry := range fold.newEntries(bus.Message{Data: data}) {
			read = append(read, entry.Tag)
		}
	}

	if want := []string{"first", "reinstalled", "other agent", "controller's"}; !slices.Equal(read, want) {
		t.Errorf("read %q", read)
	}
}

func TestPackingKeepsEachWriteInOrder(t *testing.T) {
	data := make(Value, bus.MaxInline)
	proptest.Check(t, func(t *rapid.T) {
		writes := make([]*write, rapid.IntRange(1, 6).Draw(t, "writes"))
		for i := range writes {
			writes[i] = &write{}
			for seq := range rapid.Uint64Max(8).Draw(t, "entries") {
				writes[i].entries = append(writes[i].entries, Entry{
					Retcode: i, Seq: seq, JID: ID(fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "job"))),
					Data: data[:rapid.SampledFrom([]int{0, len(data)}).Draw(t, "size")],
				})
			}
		}

		next := make([]uint64, len(writes))
		for _, p := range packed(writes) {
			if size := len(bus.Encode(p.entries)); size > bus.ChunkSize {
				t.Fatalf("a pack takes %d bytes", size)
			}

			for _, e := range p.entries {
				if e.subject() != p.subject || e.Seq != next[e.Retcode] || !slices.Contains(p.writes, writes[e.Retcode]) {
					t.Fatalf("entry %d of write %d is out of place", e.Seq, e.Retcode)
				}
				next[e.Retcode]++
			}
		}

		for i, w := range writes {
			if next[i] != uint64(len(w.entries)) {
				t.Fatalf("write %d lost entries", i)
			}
		}
	})
}

func TestManySmallReturnsShareAMessage(t *testing.T) {
	writes := make([]*write, 1000)
	for i := range writes {
		writes[i] = &write{entries: []Entry{{Kind: KindReturn, JID: "1", Agent: fmt.Sprint("web", i), Data: Text("ok")}}}
	}
	if packs := packed(writes); len(packs) != 1 {
		t.Errorf("they take %d", len(packs))
	}
}

func TestAReportKeepsTheMostCertainOutcome(t *testing.T) {
	report := NewReport(&Job{
		Targets: []string{"a", "b", "c", "off", "unknown"}, Offline: []string{"off"}, Unknown: []string{"unknown"},
	})
	for i, step := range []struct {
		entry   Entry
		changes bool
	}{
		{Entry{Kind: KindOutcome, Agent: "a", Outcome: Lost}, true},
		{Entry{Kind: KindOutcome, Agent: "a", Outcome: Undelivered}, true},
		{Entry{Kind: KindOutcome, Agent: "a", Outcome: Lost}, false},
		{Entry{Kind: KindReturn, Agent: "a", Retcode: 2}, true},
		{Entry{Kind: KindReturn, Agent: "a"}, false},
		{Entry{Kind: KindOutcome, Agent: "a", Outcome: Cancelled}, false},
		{Entry{Kind: KindReturn, Agent: "stranger"}, false},
		{Entry{Kind: "newer", Agent: "b"}, false},
		{Entry{Kind: KindOutcome, Agent: "b", Outcome: Lost}, true},
		{Entry{Kind: KindCancel, Reason: "alice"}, false},
	} {
		if report.Apply(&step.entry) != step.changes {
			t.Errorf("step %d: %+v", i, report.Results)
		}
	}

	if s := report.Summary(); s.Status != StatusRunning ||
		s.Counts != (Counts{Targets: 5, Returned: 1, Failed: 1, Undelivered: 2, Lost: 1, Pending: 1}) {
		t.Errorf("got %+v", s)
	}

	report.Apply(&Entry{Kind: KindOutcome, Agent: "c", Outcome: Cancelled})
	if s := report.Summary(); s.Status != StatusCancelled || report.CancelledBy != "alice" {
		t.Errorf("got %+v", s)
	}
}

func TestIDsRiseAndTellWhoMadeThem(t *testing.T) {
	var last ID
	for range 1000 {
		job, run := NewID(), NewRunID()
		if job <= last || run <= job || job.IsRun() || !run.IsRun() || job.Check() != nil {
			t.Fatalf("%s, then %s and %s", last, job, run)
		}
		last = run
	}

	for _, id := range []ID{
		"", "2026010215040512345", "20261302150405123456", "2026010215040512345*", "+2026010215040512345",
	} {
		if id.Check() == nil {
			t.Errorf("%q passes as an id", id)
		}
	}
}
