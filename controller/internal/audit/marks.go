package audit

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// deletionDelay is how long after a deletion is announced a stream's count may still fall.
const deletionDelay = 2 * bus.StoreTimeout

// mark is a checkpoint: what a stream is known to have held.
type mark struct {
	// Last is the highest sequence that was acknowledged.
	Last uint64
	// Count is how many messages it had. It may have fewer now only if Deleting is set.
	Count    uint64
	Deleting bool
	// Newest is the sequence of its newest message, and Unreadable how many are known not to be served.
	// Both are for external servers, whose files cannot be read.
	Newest, Unreadable uint64
}

// slot is a mark as it is stored. Each has a fixed place in the file, within one sector, and ends in a checksum.
type slot struct {
	Stream [64]byte
	Mark   mark
}

const slotSize = 128

type trackedMark struct {
	mark
	offset      int64
	lastDeleted time.Time
}

// marks has a mark for each stream, in a file. It is safe for concurrent use.
//
// Noting a write costs one system call and no sync: that outlasts the death of the process,
// and a power cut only leaves a mark lower than it could be.
type marks struct {
	file *os.File

	mu      sync.Mutex
	streams map[string]*trackedMark
	end     int64
}

func openMarks(path string) (*marks, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if err != nil {
		file.Close()
		return nil, err
	}

	m := &marks{file: file, streams: map[string]*trackedMark{}}
	for ; m.end+slotSize <= int64(len(data)); m.end += slotSize {
		// A slot that is damaged itself proves nothing.
		if stream, stored, ok := decodeSlot(data[m.end : m.end+slotSize]); ok {
			m.streams[stream] = &trackedMark{mark: stored, offset: m.end}
		}
	}
	return m, nil
}

func encodeSlot(stream string, m mark) []byte {
	s := slot{Mark: m}
	copy(s.Stream[:], stream)

	data := make([]byte, slotSize-crc32.Size, slotSize)
	_, _ = binary.Encode(data, binary.LittleEndian, &s) // it fits
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func decodeSlot(data []byte) (stream string, m mark, ok bool) {
	var s slot
	_, _ = binary.Decode(data, binary.LittleEndian, &s) // it fits
	stream = string(bytes.TrimRight(s.Stream[:], "\x00"))
	return stream, s.Mark, bytes.Equal(data, encodeSlot(stream, s.Mark))
}

func (m *marks) get(stream string) mark {
	m.mu.Lock()
	defer m.mu.Unlock()

	if tracked := m.streams[stream]; tracked != nil {
		return tracked.mark
	}
	return mark{}
}

// lasts returns the highest acknowledged sequence of each stream that has one.
func (m *marks) lasts() map[string]uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()

	lasts := map[string]uint64{}
	for stream, tracked := range m.streams {
		if tracked.Last > 0 {
			lasts[stream] = tracked.Last
		}
	}
	return lasts
}

// change edits a stream's mark, and stores it if that made a difference.
func (m *marks) change(stream string, edit func(*trackedMark)) {
	if bus.IsEphemeral(stream) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()

	tracked := m.streams[stream]
	if tracked == nil {
		tracked = &trackedMark{offset: m.end}
		m.streams[stream] = tracked
		m.end += slotSize
	}

	before := tracked.mark
	edit(tracked)
	if tracked.mark != before {
		// The store itself reports a disk that takes no writes, and an older mark accuses nobody.
		_, _ = m.file.WriteAt(encodeSlot(stream, tracked.mark), tracked.offset)
	}
}

func (m *marks) changeAll(edit func(*trackedMark)) {
	for stream := range m.lasts() {
		m.change(stream, edit)
	}
}

func (m *marks) acknowledged(stream string, seq uint64) {
	m.change(stream, func(tracked *trackedMark) { tracked.Last = max(tracked.Last, seq) })
}

func (m *marks) deleting(stream string) {
	news := false
	m.change(stream, func(tracked *trackedMark) {
		news = !tracked.Deleting
		tracked.Deleting, tracked.lastDeleted = true, time.Now()
	})

	// This alone must outlast a power cut, or the deletion would be taken for a loss.
	if news {
		_ = m.file.Sync()
	}
}

// advance notes what a stream's leader said that it held, when asked at a time.
func (m *marks) advance(stream string, seen mark, asked time.Time) {
	m.change(stream, func(tracked *trackedMark) {
		tracked.Last = max(tracked.Last, seen.Last)
		tracked.Count, tracked.Newest = seen.Count, seen.Newest
		if asked.Sub(tracked.lastDeleted) > deletionDelay {
			tracked.Deleting = false
		}
	})
}

// forget drops what is known of a stream's contents, once their loss is on record.
func forget(tracked *trackedMark) {
	tracked.mark = mark{Deleting: tracked.Deleting, Unreadable: tracked.Unreadable}
}
