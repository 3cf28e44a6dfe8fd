package storefiles

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A block that seems unchanged is read again after so long: a failing disk changes no file's time.
	rereadAfter       = time.Hour
	rereadAccessAfter = 10 * time.Second
	// A large part is read again so seldom that it costs no more than this.
	rereadBytesPerSecond = 128 << 10
	// failuresToReport scrubs in a row must find a part wrong, since the server changes the files as they are read.
	failuresToReport = 3
)

// Scrub reads what has changed in a running server's files, and a little of the rest, and moves the marks on.
// holdings asks what the server believes that it has. After a fault, the server must be stopped and checked.
func (f *Files) Scrub(states func() (map[string]bus.ReplicaState, error)) (*Fault, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	surveys, err := f.surveyAllLocked()
	if err != nil {
		return nil, err
	}
	now, err := states()
	if err != nil {
		return nil, err
	}
	before := f.held
	f.held = now

	for stream := range now {
		if _, exists := surveys[streamPart(stream)]; !exists {
			surveys[streamPart(stream)] = survey{}
		}
	}
	for p, found := range surveys {
		what := found.damage
		if p.isStream() {
			what = cmp.Or(what, shortOf(before[p.name()], now[p.name()], p, found))
		}
		if what == "" {
			delete(f.failures, p)
			f.advanceLocked(p, found, now[p.name()])
			continue
		}

		f.failures[p]++
		if f.failures[p] >= failuresToReport {
			return &Fault{Stream: f.streamOf(p), What: what}, f.markDamagedLocked(p, what)
		}
	}
	return nil, f.saveLocked()
}

func (f *Files) surveyAllLocked() (map[part]survey, error) {
	parts, err := f.parts()
	if err != nil {
		return nil, err
	}

	surveys := map[part]survey{}
	rereads := 1 // so that a large store does not keep the disk busy
	for _, p := range parts {
		due := max(rereadAfter, time.Duration(f.surveys[p].size/rereadBytesPerSecond)*time.Second)
		surveys[p], err = f.survey(p, func(b block) bool {
			age := time.Since(b.read)
			if b.corrupt > 0 || bus.GrantsAccess(p.name()) && age > rereadAccessAfter {
				return true
			}
			if age < due || rereads == 0 {
				return false
			}

			rereads--
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return surveys, nil
}

// shortOf compares a stream's files with what the server held both before and after they were read.
// The first has had time to reach the disk, and the second allows for what was deleted meanwhile.
func shortOf(before, after bus.ReplicaState, p part, found survey) string {
	if last := min(before.Last, after.Last); found.highest < last {
		return fmt.Sprintf("records %d to %d are missing from %s", found.highest+1, last, p.file())
	}
	if size := min(before.Bytes, after.Bytes); found.size < size {
		return fmt.Sprintf("%d bytes are missing from %s", size-found.size, p.file())
	}
	return ""
}

func (f *Files) advanceLocked(p part, found survey, held bus.ReplicaState) {
	switch {
	case bus.IsEphemeral(f.streamOf(p)):
		// These change every second, and an idle controller should not have to write its marks as often.
	case found.highest < min(held.Last, f.marks.Parts[p].Highest):
		// The files have just gone back, and the server has not: the next scrubs will say so.
	case len(found.blocks) == 0:
		delete(f.marks.Parts, p)
	case f.syncNewBlocks(p, found) == nil:
		f.marks.Parts[p] = mark{Highest: found.highest, HasSnapshot: found.hasSnapshot}
	}
}

// MarkDamaged makes the next Check report a stream whose files look sound, but that other replicas prove short.
func (f *Files) MarkDamaged(stream, what string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.markDamagedLocked(streamPart(stream), what)
}

func (f *Files) markDamagedLocked(p part, what string) error {
	damaged := map[part]string{p: what}
	maps.Copy(damaged, f.marks.Damaged)
	f.marks.Damaged = damaged

	// Check visits a part that is gone from the disk only if it has a mark.
	if _, marked := f.marks.Parts[p]; !marked {
		f.marks.Parts[p] = mark{}
	}
	return f.saveLocked()
}
