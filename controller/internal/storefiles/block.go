package storefiles

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"

	"github.com/minio/highwayhash"
)

// A block is a file of records, each laid out so, in little-endian numbers:
//
//	length(4) sequence(8) time(8) subject length(2) subject [header length(4) header] data checksum(8)
//
// The checksum covers neither the first length nor the two others.
const (
	recordHead     = 22
	checksumSize   = 8
	smallestRecord = recordHead + checksumSize

	// hasHeader is a bit of the length, and erased and tombstone are bits of the sequence.
	hasHeader = 1 << 31
	erased    = 1 << 63
	tombstone = 1 << 62
	// A sequence past this is noise, which spares a search among damaged bytes most of its hashing.
	largestSequence = 1 << 48
)

var le = binary.LittleEndian

func checksummer(key string) hash.Hash64 {
	sum := sha256.Sum256([]byte(key))
	hasher, _ := highwayhash.New64(sum[:]) // fails only for a key of another size
	return hasher
}

// blockChecksummer is for block number index of the stream or Raft group of a name.
func blockChecksummer(name string, index int) hash.Hash64 {
	return checksummer(fmt.Sprintf("%s-%d", name, index))
}

// firstRecord returns the length and sequence of the record at the start of data, or zeros if no sound one is there.
func firstRecord(data []byte, hasher hash.Hash64) (length int, seq uint64) {
	if len(data) < smallestRecord {
		return 0, 0
	}
	length, seq = claimedLength(data), le.Uint64(data[4:])&^(erased|tombstone)
	subjectEnd := recordHead + int(le.Uint16(data[20:]))
	if length > len(data) || subjectEnd+checksumSize > length || seq > largestSequence {
		return 0, 0
	}

	body := data[subjectEnd : length-checksumSize]
	if le.Uint32(data)&hasHeader != 0 {
		if len(body) < 4 {
			return 0, 0
		}
		headerLength := uint64(le.Uint32(body))
		body = body[4:]
		if headerLength > uint64(len(body)) || !bytes.HasSuffix(body[:headerLength], []byte("\r\n\r\n")) {
			return 0, 0
		}
	}

	hasher.Reset()
	hasher.Write(data[4:20])
	hasher.Write(data[recordHead:subjectEnd])
	hasher.Write(body)
	if hasher.Sum64() != le.Uint64(data[length-checksumSize:]) {
		return 0, 0
	}
	return length, seq
}

func claimedLength(data []byte) int { return int(le.Uint32(data) &^ hasHeader) }

// content is what reading a block has shown.
type content struct {
	// highest is the highest sequence that a sound record names, even one that says it was deleted.
	highest uint64
	// corrupt counts the bytes that belong to no sound record.
	corrupt int
	// torn says that they are all at the end, and look like a write that was never finished.
	torn bool
	// gap is set if the first of them look like that, wherever they are.
	gap *gap
}

// gap is a place in a block that a write may never have reached.
type gap struct {
	offset int64
	// highest is the highest sequence before it.
	highest uint64
}

// zeros is a longer run of zero bytes than the head of a record can have.
var zeros = make([]byte, 32)

// readBlock checks every record, and gives the sound ones to keep, which may be nil.
func readBlock(data []byte, hasher hash.Hash64, keep func(record []byte)) (found content) {
	for size := len(data); len(data) > 0; {
		length, seq := firstRecord(data, hasher)
		if length == 0 {
			length = corruptLength(data, hasher)
			found.torn = found.corrupt == 0 && length == len(data) && unfinished(data, hasher)
			if found.torn || found.corrupt == 0 && bytes.Contains(data[:length], zeros) {
				found.gap = &gap{offset: int64(size - len(data)), highest: found.highest}
			}
			found.corrupt += length
		} else if keep != nil {
			keep(data[:length])
		}

		found.highest = max(found.highest, seq)
		data = data[length:]
	}

	return found
}

// corruptLength returns how far it is to the next sound record, or to the end.
func corruptLength(data []byte, hasher hash.Hash64) int {
	startsRecord := func(at int) bool {
		length, _ := firstRecord(data[at:], hasher)
		return length > 0
	}

	// The record's own length comes first, so that nothing in its data is taken for a record.
	if len(data) >= smallestRecord {
		end := claimedLength(data)
		if end >= smallestRecord && (end == len(data) || end < len(data) && startsRecord(end)) {
			return end
		}
	}

	for at := 1; at < len(data); at++ {
		if startsRecord(at) {
			return at
		}
	}
	return len(data)
}

// unfinished reports whether the end of a block is what a full disk or a power cut leaves: a record's start, or zeros.
func unfinished(tail []byte, hasher hash.Hash64) bool {
	if len(tail) < smallestRecord || le.Uint64(tail[len(tail)-checksumSize:]) == 0 {
		return true
	}
	if claimedLength(tail) <= len(tail) {
		return false
	}

	// A whole record whose length has a flipped bit seems too short as well.
	whole := bytes.Clone(tail)
	le.PutUint32(whole, le.Uint32(tail)&hasHeader|uint32(len(tail)))
	length, _ := firstRecord(whole, hasher)
	return length == 0
}

// tombstoneRecord says that a sequence was used, and is deleted.
func tombstoneRecord(seq uint64, unixNano int64, hasher hash.Hash64) []byte {
	record := le.AppendUint32(nil, smallestRecord)
	record = le.AppendUint64(record, seq|tombstone)
	record = le.AppendUint64(record, uint64(unixNano))
	record = le.AppendUint16(record, 0)

	hasher.Reset()
	hasher.Write(record[4:20])
	return hasher.Sum(record)
}

// soundSnapshot checks a snapshot of the Raft group of a name.
func soundSnapshot(group string, data []byte) bool {
	end := len(data) - checksumSize
	if end < 0 {
		return false
	}

	hasher := checksummer(group)
	hasher.Write(data[:end])
	return hasher.Sum64() == le.Uint64(data[end:])
}
