package outbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// A record's file holds a CRC-32 and the encoded entry. Its name says enough to
// order the record, and to explain its job if the contents are damaged:
//
//	<start of the process>_<sequence>_<instance>_<kind>_<jid>
const (
	nameFields = 5
	// beaconKind stands for the kind in the name of an event that may be dropped.
	beaconKind = "beacon"
	damagedDir = "damaged"
	// staleTemporary is the age at which a half-written file has no writer.
	staleTemporary = time.Hour
	// A process touches a record's file while that is pulled, and others leave it alone for inUseFor.
	inUseFor = 10 * time.Second
)

var errDamaged = errors.New("its checksum is wrong")

func fileName(started time.Time, e *jobs.Entry) string {
	kind := e.Kind
	if kind == jobs.KindEvent && strings.HasPrefix(e.Tag, "salt/beacon/") {
		kind = beaconKind
	}
	return fmt.Sprintf("%020d_%020d_%s_%s_%s", started.UnixNano(), e.Seq, e.Instance, kind, e.JID)
}

// parseName returns the part of an entry that a file's name holds.
func parseName(name string) (jobs.Entry, bool) {
	fields := strings.Split(name, "_")
	if len(fields) != nameFields {
		return jobs.Entry{}, false
	}
	seq, err := strconv.ParseUint(fields[1], 10, 64)
	head := jobs.Entry{Seq: seq, Instance: fields[2], Kind: jobs.Kind(fields[3]), JID: jobs.ID(fields[4])}
	return head, err == nil
}

func encodeFile(e *jobs.Entry) []byte {
	body := bus.Encode(e)
	data := make([]byte, 0, crc32.Size+len(body))
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(body))
	return append(data, body...)
}

func readFile(path string) (jobs.Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return jobs.Entry{}, err
	}
	if len(data) < crc32.Size || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return jobs.Entry{}, errDamaged
	}
	return bus.Decode[jobs.Entry](data[crc32.Size:])
}

// Adopt queues the records that other processes left in the folder: earlier
// runs of the agent, and `brine call`. A small one that its writer is sending
// too is stored twice and read once.
func (o *Outbox) Adopt() error {
	files, err := os.ReadDir(o.options.Dir)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, file := range files {
		head, ok := parseName(file.Name())
		if _, queued := o.byName[file.Name()]; queued || head.Instance == o.options.Instance {
			continue
		}
		info, err := file.Info()
		switch {
		case err != nil, ok && o.isInUse(head, info):
		case ok:
			o.enqueueLocked(&Item{
				name: file.Name(), kind: head.Kind, jid: head.JID,
				size: info.Size(), made: info.ModTime(), onDisk: true,
			})
		case strings.HasPrefix(file.Name(), ".") && time.Since(info.ModTime()) > staleTemporary:
			_ = os.Remove(filepath.Join(o.options.Dir, file.Name()))
		}
	}
	return err
}

// isInUse reports whether a `brine call` may still be sending a large record, which must not cross a slow line twice.
func (o *Outbox) isInUse(head jobs.Entry, file fs.FileInfo) bool {
	touched := file.ModTime()
	return file.Size() > maxOvertaking && (head.JID == "" || head.JID.IsRun()) &&
		touched.After(o.started) && time.Since(touched).Abs() < inUseFor
}

// load returns an item's entry. A return that is damaged becomes a failure that says so.
func (o *Outbox) load(item *Item) (*jobs.Entry, bool) {
	if item.entry != nil {
		return item.entry, true
	}
	path := filepath.Join(o.options.Dir, item.name)
	entry, err := readFile(path)
	switch {
	case err == nil:
		return &entry, true
	case errors.Is(err, fs.ErrNotExist):
		o.remove(item)
		return nil, false
	case !errors.Is(err, errDamaged) && !errors.Is(err, syscall.EIO):
		_, item.newer = errors.AsType[*bus.UnsupportedError](err)
		if o.unreadable.Fresh(item.name) {
			o.options.Log.Error().Err(err).Str("file", path).
				Msg("an outbox record cannot be read, and stays where it is")
		}
		return nil, false
	}
	return o.replaceDamaged(item, path, err)
}

// replaceDamaged sets a record's file aside, and returns what is sent in its place, if anything.
func (o *Outbox) replaceDamaged(item *Item, path string, damage error) (*jobs.Entry, bool) {
	aside := filepath.Join(o.options.Dir, damagedDir, item.name)
	if os.MkdirAll(filepath.Dir(aside), 0o700) == nil {
		_ = os.Link(path, aside) // the original stays until what replaces it is stored
	}
	o.options.Log.Error().Err(damage).Str("file", aside).Msg("an outbox record is damaged, and was set aside")
	if item.kind != jobs.KindReturn {
		o.remove(item)
		return nil, false
	}

	const notice = "The job ran, but its return was damaged on the agent's disk. What is left of it is in "
	entry, _ := parseName(item.name)
	entry.Retcode, entry.Data = 1, jobs.Text(notice+aside)
	item.entry = &entry
	return item.entry, true
}
