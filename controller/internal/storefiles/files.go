// Package storefiles checks the files of an embedded NATS server, before it opens them and while it runs.
//
// The server cannot be left to do that. It cuts a block off at the first record that it cannot read,
// which brings back whatever the rest had replaced, and it takes files that are short for a stream
// that is young. So this package reads every record against its checksum, and keeps marks, outside
// the store, of how far each stream and Raft log has come.
//
// Files are changed only while the server is stopped. What Scrub finds is noted, and the next Check reports it.
package storefiles

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// MarksFile is where the marks are kept, in the folder that Open is given for them.
const MarksFile = "files.json"

// mark is what a part is known to have had.
type mark struct {
	Highest     uint64 `json:"highest"`
	HasSnapshot bool   `json:"snapshot,omitempty"`
	// Sizes has the size of each block, but only once the server has stopped: until then it may remove or compact any.
	Sizes map[int]int64 `json:"sizes,omitempty"`
}

type marks struct {
	Parts map[part]mark `json:"parts"`
	// Damaged says what was found wrong with a part while the server ran.
	Damaged map[part]string `json:"condemned,omitempty"`
}

// Fault is damage in one server's files.
type Fault struct {
	// Stream is empty for the cluster's own records.
	Stream string
	What   string

	part part
	// reached is the highest sequence that the part is known to have had.
	reached uint64
}

// Files is one server's store on disk. It is safe for concurrent use.
type Files struct {
	storeDir, marksPath, asideDir string
	clustered                     bool

	mu    sync.Mutex
	marks marks
	// saved is what the file of marks holds.
	saved   []byte
	surveys map[part]survey
	buffer  bytes.Buffer
	// failures counts the scrubs in a row that have found a part wrong. held is what the server had at the last scrub.
	failures map[part]int
	held     map[string]bus.ReplicaState
}

// Open reads the marks, and nothing of the store yet. Damaged files will be kept under asideDir.
func Open(storeDir, marksDir, asideDir string, clustered bool) (*Files, error) {
	f := &Files{
		storeDir: storeDir, marksPath: filepath.Join(marksDir, MarksFile), asideDir: asideDir, clustered: clustered,
		surveys: map[part]survey{}, failures: map[part]int{},
	}

	var err error
	f.saved, err = os.ReadFile(f.marksPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// Without its marks, a store is still checked against its checksums, and against what was acknowledged.
	if json.Unmarshal(f.saved, &f.marks) != nil || f.marks.Parts == nil {
		f.marks = marks{Parts: map[part]mark{}}
	}
	return f, nil
}

func (f *Files) saveLocked() error {
	data, err := json.Marshal(f.marks)
	if err != nil || bytes.Equal(data, f.saved) {
		return err
	}
	if err := atomicfile.Write(f.marksPath, data, 0o600); err != nil {
		return err
	}

	f.saved = data
	return nil
}

// Report is the result of a Check.
type Report struct {
	Faults []Fault
	// RunByOther says that a program that keeps no marks, such as an older brine, has run the store since.
	RunByOther bool
}

// Check reads the whole store, whose server must be stopped. acknowledged has sequences that the streams must reach.
// It drops what a power cut has left of writes that were never synced, which is no fault.
func (f *Files) Check(acknowledged map[string]uint64) (report Report, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	report.RunByOther, err = f.runByOtherLocked()
	if err != nil {
		return report, err
	}
	if report.RunByOther {
		clear(f.marks.Parts)
	}
	for stream, seq := range acknowledged {
		known := f.marks.Parts[streamPart(stream)]
		known.Highest = max(known.Highest, seq)
		f.marks.Parts[streamPart(stream)] = known
	}

	parts, err := f.parts()
	if err != nil {
		return report, err
	}
	for _, p := range parts {
		found, err := f.survey(p, never)
		if err == nil && found.damage != "" {
			found, err = f.dropUnsynced(p, found)
		}
		if err != nil {
			return report, err
		}

		known := f.marks.Parts[p]
		if what := cmp.Or(found.damage, known.missingFrom(p, found), f.marks.Damaged[p]); what != "" {
			fault := Fault{Stream: f.streamOf(p), What: what, part: p, reached: known.Highest}
			report.Faults = append(report.Faults, fault)
		}
	}
	return report, nil
}

func never(block) bool { return false }

// runByOtherLocked looks for lease renewals from after the marks were closed.
func (f *Files) runByOtherLocked() (bool, error) {
	p := streamPart(bus.LeaseStream)
	found, err := f.survey(p, never)
	return len(f.marks.Parts[p].Sizes) > 0 && found.highest > f.marks.Parts[p].Highest, err
}

// missingFrom says what the files lack of the mark, or returns an empty text.
func (m mark) missingFrom(p part, found survey) string {
	for _, index := range slices.Sorted(maps.Keys(m.Sizes)) {
		b, exists := found.blocks[index]
		if !exists {
			return p.block(index) + " is missing"
		}
		if b.size < m.Sizes[index] {
			return fmt.Sprintf("%s is cut short, from %d bytes to %d", p.block(index), m.Sizes[index], b.size)
		}
	}

	switch {
	case found.highest < m.Highest && !m.truncatedByRaft(p, found):
		return fmt.Sprintf("records %d to %d are missing from %s", found.highest+1, m.Highest, p.file())
	case m.HasSnapshot && !found.hasSnapshot:
		return "the snapshot is missing from " + p.file()
	}
	return ""
}

// truncatedByRaft reports whether Raft may have shortened its log since the mark, as it does when a leader is
// replaced. That leaves whole records, and happens only in a server that runs.
func (m mark) truncatedByRaft(p part, found survey) bool {
	return !p.isStream() && len(m.Sizes) == 0 && found.highest > 0 && found.blocks[found.lastBlock()].corrupt == 0
}

// Close marks the files exactly as the server has left them. It must have stopped.
func (f *Files) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()

	parts, err := f.parts()
	if err != nil {
		return err
	}
	for _, p := range parts {
		found, err := f.survey(p, never)
		if err != nil {
			return err
		}

		closed := mark{Highest: found.highest, HasSnapshot: found.hasSnapshot, Sizes: map[int]int64{}}
		for index, b := range found.blocks {
			if b.size > 0 {
				closed.Sizes[index] = b.size
			}
		}
		// A stop must not hide a truncation that no scrub has found yet. Only Raft shortens its log.
		if p.isStream() {
			closed.Highest = max(closed.Highest, f.marks.Parts[p].Highest)
		}
		if err := f.syncNewBlocks(p, found); err != nil {
			return err
		}
		f.marks.Parts[p] = closed
	}
	return f.saveLocked()
}
