package outbox

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const jid = "20260102150405123456"

func open(t *testing.T, dir, instance string, maxBytes int64) *Outbox {
	t.Helper()
	o, err := Open(Options{Dir: dir, Instance: instance, MaxBytes: maxBytes})
	if err == nil {
		err = o.Adopt()
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func put(t *testing.T, o *Outbox, kind jobs.Kind, tag string, size int) {
	t.Helper()
	if err := o.PutOnDisk(jobs.Entry{Kind: kind, JID: jid, Tag: tag, Data: make(jobs.Value, size)}); err != nil {
		t.Fatal(err)
	}
}

func expectBatch(t *testing.T, o *Outbox, returnsOnly bool, want ...string) []*Item {
	t.Helper()
	items, delivery := o.nextBatch(selection{fits: bus.ChunkSize, returnsOnly: returnsOnly})
	o.release(items)
	var tags []string
	for _, record := range delivery.Records {
		entry, _ := bus.Decode[jobs.Entry](record)
		tags = append(tags, entry.Tag)
	}
	if !slices.Equal(tags, want) {
		t.Fatalf("the batch is %q, want %q", tags, want)
	}
	return items
}

func TestAFullOutboxDropsBeaconsAndNeverAReturn(t *testing.T) {
	dir := t.TempDir()
	o := open(t, dir, "a", 10_000)
	put(t, o, jobs.KindEvent, "salt/beacon/web1/load", 5000)
	put(t, o, jobs.KindEvent, "event", 5000)
	put(t, o, jobs.KindReturn, "fills", 6000)
	err := o.PutOnDisk(jobs.Entry{Kind: jobs.KindEvent, Tag: "refused"})
	if err == nil || !strings.Contains(err.Error(), "outbox_max_bytes is 10000") {
		t.Errorf("an event in a full outbox: %v", err)
	}
	o.PutInMemory(jobs.Entry{Kind: jobs.KindProgress, Tag: "dropped"})
	put(t, o, jobs.KindReturn, "beyond", 6000)
	expectBatch(t, open(t, dir, "b", 10_000), false, "event", "fills", "beyond")
	for _, item := range expectBatch(t, o, false, "event", "fills", "beyond") {
		o.remove(item)
	}
	if left, _ := os.ReadDir(dir); o.dropped != 2 || o.CheckRoom() != nil || len(left) > 0 {
		t.Errorf("%d dropped; %v; %v are left", o.dropped, o.CheckRoom(), left)
	}
}

func TestEachVerdictSettlesOnlyItsRecord(t *testing.T) {
	o := open(t, t.TempDir(), "a", 1<<20)
	fates := []string{"stored", "throttled", "rejected", "retry", "newer"}
	var verdicts []bus.Verdict
	for _, fate := range fates {
		put(t, o, jobs.KindEvent, fate, 1)
		verdicts = append(verdicts, bus.Verdict{Status: bus.RecordStatus(fate)})
	}
	if throttled, err := o.applyVerdicts(expectBatch(t, o, false, fates...), verdicts); !throttled || err == nil {
		t.Errorf("got %v, %v", throttled, err)
	}
	put(t, o, jobs.KindReturn, "return", 1)
	expectBatch(t, o, false, "throttled", "retry", "newer", "return")
	expectBatch(t, o, true, "return")
}

func TestADamagedEventIsSetAside(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, "a", 1<<20)
	put(t, first, jobs.KindEvent, "damaged", 1)
	put(t, first, jobs.KindEvent, "whole", 1)
	name := first.queue[0].name
	if err := os.Truncate(filepath.Join(dir, name), 0); err != nil {
		t.Fatal(err)
	}
	second := open(t, dir, "b", 1<<20)
	expectBatch(t, second, false, "whole")
	if _, err := os.Stat(filepath.Join(dir, damagedDir, name)); err != nil || len(second.queue) != 1 {
		t.Errorf("%d records are queued; %v", len(second.queue), err)
	}
}

func TestRecordsOfANewerFormatStayAndHoldUpNoOther(t *testing.T) {
	dir := t.TempDir()
	body := []byte("\xa1\x61v\x02") // {"v": 2}
	for seq := range uint64(maxBatchRecords) {
		head := &jobs.Entry{Seq: seq, Instance: "newer", Kind: jobs.KindReturn, JID: jid}
		path := filepath.Join(dir, fileName(time.Unix(1, 0), head))
		checksum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body))
		if err := os.WriteFile(path, append(checksum, body...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	o := open(t, dir, "a", 1<<20)
	put(t, o, jobs.KindReturn, "own", 1)
	expectBatch(t, o, false)
	o.remove(expectBatch(t, o, false, "own")[0])
	if left, _ := os.ReadDir(dir); len(left) != maxBatchRecords {
		t.Errorf("%d records are left", len(left))
	}
}

func TestAReturnThatTheDiskRefusesWaitsInMemory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "outbox")
	o := open(t, dir, "a", 1<<20)
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []jobs.Kind{jobs.KindEvent, jobs.KindReturn} {
		if o.PutOnDisk(jobs.Entry{Kind: kind, JID: jid, Tag: string(kind)}) == nil {
			t.Errorf("the %s was written to no folder", kind)
		}
	}
	expectBatch(t, o, false, "return")
}

func TestSmallRecordsOvertakeOnlyThoseOfOtherJobs(t *testing.T) {
	const otherJID = "20260102150405123458"
	o := open(t, t.TempDir(), "a", 1<<30)
	for _, entry := range []jobs.Entry{
		{Kind: jobs.KindOutput, JID: jid, Tag: "large output", Data: make(jobs.Value, 2*maxOvertaking)},
		{Kind: jobs.KindReturn, JID: jid, Tag: "its return"},
		{Kind: jobs.KindEvent, Tag: "large event", Data: make(jobs.Value, 2*maxOvertaking)},
		{Kind: jobs.KindEvent, Tag: "next event"},
		{Kind: jobs.KindReturn, JID: otherJID, Tag: "ping"},
	} {
		o.PutInMemory(entry)
	}

	for _, lane := range []struct {
		smallOnly bool
		want      string
	}{{false, "large output"}, {true, "ping"}} {
		items, _ := o.nextBatch(selection{fits: maxOvertaking, smallOnly: lane.smallOnly})
		if len(items) != 1 || items[0].entry.Tag != lane.want {
			t.Fatalf("a lane got %d records, want only %q", len(items), lane.want)
		}
	}
}

func TestALargeRecordIsLeftToTheCallThatSendsIt(t *testing.T) {
	dir := t.TempDir()
	daemon, call := open(t, dir, "daemon", 1<<30), open(t, dir, "call", 1<<30)
	daemon.started = daemon.started.Add(-time.Hour)
	entry := jobs.Entry{Kind: jobs.KindReturn, JID: jobs.NewRunID(), Data: make(jobs.Value, 2*maxOvertaking)}
	if err := call.PutOnDisk(entry); err != nil {
		t.Fatal(err)
	}

	items, _ := call.nextBatch(selection{fits: maxOvertaking})
	name := items[0].name
	idle := func() error { return os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-2*inUseFor)) }

	err := idle()
	_, pulled := call.chunk(bus.Chunk{Name: name})
	if err := errors.Join(err, pulled, daemon.Adopt()); err != nil || daemon.HasReturn(entry.JID) {
		t.Fatalf("it was adopted while it was being pulled: %v", err)
	}
	if err := errors.Join(idle(), daemon.Adopt()); err != nil || !daemon.HasReturn(entry.JID) {
		t.Fatalf("it was not adopted once the call had left it: %v", err)
	}
}
