package storefiles

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/server"
	"github.com/brinemesh/brine/internal/protocol/trust"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// disk is a data_dir whose files a real server writes, so that a change of their format fails these tests.
type disk struct {
	t   *testing.T
	dir string
}

func newDisk(t *testing.T) disk {
	t.Parallel()
	return disk{t, t.TempDir()}
}

func (d disk) storeDir() string { return filepath.Join(d.dir, "store") }

func (d disk) block(stream string) string {
	return filepath.Join(d.storeDir(), streamPart(stream).block(1))
}

func (d disk) files() *Files {
	return must(Open(d.storeDir(), d.dir, filepath.Join(d.dir, "damaged"), false))
}

// serve checks and mends the store, runs its server for as long as use takes, and returns what the check found.
func (d disk) serve(use func(*bus.Store, func() *Fault)) []Fault {
	d.t.Helper()
	files := d.files()
	faults := must(files.Check(nil)).Faults
	must(files.Repair(faults))

	secret := trust.NewSecret()
	config := server.Config{
		Name: "test", Host: "127.0.0.1", Port: -1, Private: true,
		StoreDir: d.storeDir(), Secrets: []trust.Secret{secret},
	}
	embedded := must(server.Start(d.t.Context(), config, nil, zerolog.Nop()))
	conn := must(bus.DialInProcess(embedded, "test", secret.User(trust.RoleStore)))
	store := must(bus.NewStore(conn))
	check(d.t, store.Ensure(d.t.Context(), 1))

	use(store, func() *Fault { return must(files.Scrub(embedded.ReplicaStates)) })
	conn.Close()
	embedded.Stop()
	check(d.t, files.Close())
	return faults
}

type note struct{ Text string }

const notes = 4

func notesOf(store *bus.Store) *bus.Bucket[note] { return bus.OpenBucket[note](store, bus.Mine) }

func (d disk) put(store *bus.Store, key, text string) {
	must(notesOf(store).Change(d.t.Context(), key, func(n *note) bool { n.Text = text; return true }))
}

func (d disk) putNotes(store *bus.Store, _ func() *Fault) {
	for i := range notes {
		d.put(store, fmt.Sprint("key", i), fmt.Sprint("text", i))
	}
}

func TestEveryFlippedBitAndEveryCutIsFound(t *testing.T) {
	d := newDisk(t)
	d.serve(func(store *bus.Store, _ func() *Fault) {
		d.putNotes(store, nil)
		// A record with a header has another layout.
		withHeader := bus.Message{Subject: "$KV.brine_mine.last", Header: map[string][]string{"A": {"b"}}}
		check(t, store.Stream(bus.Mine.Stream()).Append(t.Context(), []bus.Message{withHeader})[0])
	})
	block := d.block(bus.Mine.Stream())
	sound := must(os.ReadFile(block))
	faultsWith := func(data []byte) []Fault {
		check(t, os.WriteFile(block, data, 0o600))
		return must(d.files().Check(nil)).Faults
	}

	for at := range sound {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		for what, data := range map[string][]byte{"flip": flipped, "cut": sound[:at]} {
			if faults := faultsWith(data); len(faults) != 1 || faults[0].Stream != bus.Mine.Stream() {
				t.Errorf("a %s at byte %d of %d gives %v", what, at, len(sound), faults)
			}
		}
	}
	if faults := faultsWith(sound); faults != nil {
		t.Errorf("the sound file gives %v", faults)
	}

	t.Log("a store from before the checks has no marks")
	check(t, os.Remove(filepath.Join(d.dir, MarksFile)))
	for at := range sound {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		if faults := faultsWith(flipped); len(faults) != 1 {
			t.Errorf("a flip at byte %d of %d gives %v", at, len(sound), faults)
		}
	}
}

func TestAnUnfinishedWriteIsNoDamage(t *testing.T) {
	d := newDisk(t)
	d.serve(d.putNotes)
	block := d.block(bus.Mine.Stream())
	sound := must(os.ReadFile(block))

	for what, tail := range map[string][]byte{"the start of a record": sound[:40], "zeros": make([]byte, 4096)} {
		check(t, os.WriteFile(block, append(bytes.Clone(sound), tail...), 0o600))
		if faults := must(d.files().Check(nil)).Faults; faults != nil {
			t.Errorf("%s at the end gives %v", what, faults)
		}
	}
}

func TestAGapIsDamageOnlyInWhatWasSynced(t *testing.T) {
	d := newDisk(t)
	block, marksPath := d.block(bus.Mine.Stream()), filepath.Join(d.dir, MarksFile)
	var synced, runningMarks []byte
	d.serve(func(store *bus.Store, scrub func() *Fault) {
		d.putNotes(store, nil)
		scrub()
		synced, runningMarks = must(os.ReadFile(block)), must(os.ReadFile(marksPath))
		d.putNotes(store, nil)
	})
	whole, stoppedMarks := must(os.ReadFile(block)), must(os.ReadFile(marksPath))
	overwritten := func(at int, with []byte) []byte {
		data := bytes.Clone(whole)
		copy(data[at:], with)
		return data
	}

	past, nextBlock := len(synced)+10, filepath.Join(filepath.Dir(block), "2.blk")
	for name, test := range map[string]struct {
		data, marks []byte
		damaged     bool
	}{
		"a full block is torn":  {whole[:past], runningMarks, false},
		"zeros past the mark":   {overwritten(past, zeros), runningMarks, false},
		"noise past the mark":   {overwritten(past, []byte("noise")), runningMarks, true},
		"zeros before the mark": {overwritten(10, zeros), runningMarks, true},
		"after a clean stop":    {overwritten(past, zeros), stoppedMarks, true},
		"without marks":         {whole[:past], nil, true},
	} {
		check(t, os.WriteFile(block, test.data, 0o600))
		check(t, os.WriteFile(nextBlock, nil, 0o600))
		check(t, os.WriteFile(marksPath, test.marks, 0o600))

		faults, left := must(d.files().Check(nil)).Faults, synced
		if test.damaged {
			left = test.data
		}
		if (faults != nil) != test.damaged || !bytes.Equal(must(os.ReadFile(block)), left) {
			t.Errorf("%s: the faults are %v, and %d bytes are left", name, faults, len(must(os.ReadFile(block))))
		}
	}
}

func TestRaftMayTakeBackWholeRecordsWhileItRuns(t *testing.T) {
	group := part(groupsDir + "/S-R3F-test")
	whole := survey{highest: 7, blocks: map[int]block{1: {size: 700}}}
	torn := survey{highest: 7, blocks: map[int]block{1: {size: 720, content: content{corrupt: 20, torn: true}}}}
	running, stopped := mark{Highest: 9}, mark{Highest: 9, Sizes: map[int]int64{1: 900}}

	for name, test := range map[string]struct {
		mark    mark
		part    part
		found   survey
		damaged bool
	}{
		"whole records":      {running, group, whole, false},
		"a cut in a record":  {running, group, torn, true},
		"the whole log":      {running, group, survey{}, true},
		"after a clean stop": {stopped, group, whole, true},
		"from a stream":      {running, streamPart("BRINE_LOG"), whole, true},
	} {
		if what := test.mark.missingFrom(test.part, test.found); (what != "") != test.damaged {
			t.Errorf("%s: the check says %q", name, what)
		}
	}
}

func TestALoneStoreKeepsItsSoundRecordsAndItsSequence(t *testing.T) {
	d := newDisk(t)
	d.serve(d.putNotes)
	block := d.block(bus.Mine.Stream())
	damaged := []byte(strings.NewReplacer("text1", "test1", "text3", "test3").Replace(string(must(os.ReadFile(block)))))
	check(t, os.WriteFile(block, damaged, 0o600))

	faults := d.serve(func(store *bus.Store, _ func() *Fault) {
		left, _, err := notesOf(store).List(t.Context())
		if err != nil || len(left) != 2 || left["key0"].Value.Text != "text0" || left["key2"].Value.Text != "text2" {
			t.Errorf("left are %v, %v", left, err)
		}

		d.put(store, "next", "")
		if revision := must(notesOf(store).Revision(t.Context())); revision != notes+1 {
			t.Errorf("the next record has the sequence %d", revision)
		}
	})
	if len(faults) != 1 {
		t.Errorf("the faults are %v", faults)
	}

	kept := must(filepath.Glob(filepath.Join(d.dir, "damaged", "*", streamPart(bus.Mine.Stream()).block(1))))
	if len(kept) != 1 || !bytes.Equal(must(os.ReadFile(kept[0])), damaged) {
		t.Errorf("the damaged file is not kept: %v", kept)
	}
	if faults := d.serve(d.putNotes); faults != nil {
		t.Errorf("the mended store gives %v", faults)
	}
}

func TestAScrubFindsDamageAndNotDeletions(t *testing.T) {
	d := newDisk(t)
	large := strings.Repeat("x", 300_000)
	churn := func(store *bus.Store, scrub func() *Fault) {
		// Enough to fill, compact and remove blocks.
		for i := range 60 {
			d.put(store, fmt.Sprint("key", i%7), large)
			switch {
			case i%25 == 24:
				check(t, notesOf(store).Clear(t.Context()))
			case i%5 == 4:
				check(t, notesOf(store).Delete(t.Context(), fmt.Sprint("key", i%7)))
			}

			if fault := scrub(); fault != nil {
				t.Fatalf("after write %d: %v", i, fault)
			}
		}
	}
	d.serve(churn)

	faults := d.serve(func(store *bus.Store, scrub func() *Fault) {
		check(t, store.Log.Append(t.Context(), []bus.Message{{Subject: "brine.log.test", Data: []byte("cut")}})[0])
		scrub()
		check(t, os.Truncate(d.block(store.Log.Name()), 0))

		var fault *Fault
		for range failuresToReport {
			fault = scrub()
		}
		if fault == nil || fault.Stream != store.Log.Name() {
			t.Errorf("the cut gives %v", fault)
		}
	})
	if faults != nil {
		t.Errorf("deletions give %v", faults)
	}
	if faults := d.serve(d.putNotes); len(faults) != 1 {
		t.Errorf("the start after the cut finds %v", faults)
	}
}

func BenchmarkReadBlock(b *testing.B) {
	hasher := blockChecksummer("BRINE_LOG", 1)
	record := le.AppendUint64(le.AppendUint32(nil, 1024), 1)
	record = append(record, make([]byte, 1024-checksumSize-len(record))...)
	hasher.Write(record[4:20])
	hasher.Write(record[recordHead:])
	data := bytes.Repeat(hasher.Sum(record), 8<<10)

	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if readBlock(data, hasher, nil).corrupt > 0 {
			b.Fatal("the block is not sound")
		}
	}
}
