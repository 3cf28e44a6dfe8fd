// Package journal remembers which jobs an agent has seen, so that none starts twice.
//
// The file has one line for each change: a checksum, a space and a Mark in JSON.
// A damaged line costs only itself.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/atomicfile"
	"github.com/brinemesh/brine/jobs"
)

const (
	// keepSeconds is how long past its deadline a job is remembered, on the controllers' clock.
	keepSeconds = int64(48 * time.Hour / time.Second)
	// pruneEvery is how many marks are made between looks for old ones.
	pruneEvery = 2048
)

// State is how far a job got.
type State string

// The states of a job that has been seen.
const (
	Started  State = "started"
	Finished State = "finished"
	// Declined is a promise never to run it.
	Declined State = "declined"
	// forgotten is no job's: its Expires is the latest of all that were pruned.
	forgotten State = "forgotten"
)

// Mark is what is known of one job.
type Mark struct {
	Version  int     `json:"v"`
	JID      jobs.ID `json:"jid,omitempty"`
	State    State   `json:"state"`
	Function string  `json:"function,omitempty"`
	Schedule string  `json:"schedule,omitempty"`
	// Expires is the job's deadline in Unix seconds, on the controllers' clock.
	Expires int64 `json:"expires"`
	// Volatile marks a job that only reads, and is never written down.
	Volatile bool `json:"-"`
	// Unreported marks a run whose return is not sent. It is Volatile too.
	Unreported bool `json:"-"`
}

// Journal is safe for concurrent use.
type Journal struct {
	path    string
	reserve *reserve.Reserve
	log     zerolog.Logger

	// writing is held across disk writes, which a reader does not wait for.
	writing sync.Mutex

	mu    sync.Mutex
	marks map[jobs.ID]Mark
	// now is the controllers' clock, as of their last order.
	now     int64
	unswept int
	// endedRuns counts the agent's own runs that are in the file and no longer in marks.
	endedRuns int
}

// Open reads the journal at path, which need not exist.
func Open(path string, space *reserve.Reserve, log zerolog.Logger) (*Journal, error) {
	j := &Journal{path: path, reserve: space, log: log, marks: map[jobs.ID]Mark{}, unswept: pruneEvery}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, atomicfile.Write(path, nil, 0o600)
	}
	for number, line := range bytes.Split(data, []byte("\n")) {
		mark, err := parse(line)
		if _, newer := errors.AsType[*bus.UnsupportedError](err); newer {
			// To skip it could let its job start twice.
			return nil, fmt.Errorf("line %d of %s: %w", number+1, path, err)
		}
		if err == nil {
			j.noteLocked(mark)
		} else if len(line) > 0 {
			log.Error().Msgf("line %d of %s is damaged and was skipped", number+1, path)
		}
	}
	return j, err
}

// line starts with a line end too, so that a torn line before it does not spoil it.
func (m Mark) line() []byte {
	m.Version = bus.FormatVersion
	text, _ := json.Marshal(m)
	return fmt.Appendf(nil, "\n%08x %s", crc32.ChecksumIEEE(text), text)
}

func parse(line []byte) (mark Mark, err error) {
	sum, text, _ := bytes.Cut(line, []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) {
		return mark, errors.New("its checksum is wrong")
	}
	err = bus.DecodeJSON(text, &mark)
	return mark, err
}

// Lookup returns what is known of a job. now is the controllers' clock.
func (j *Journal) Lookup(id jobs.ID, now int64) (Mark, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.now = now
	mark, ok := j.marks[id]
	return mark, ok
}

// MayHaveForgotten reports whether a job with this deadline could have been seen and pruned.
func (j *Journal) MayHaveForgotten(expires int64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return expires <= j.marks[""].Expires
}

// Interrupted returns the jobs that were started and not finished, oldest first.
func (j *Journal) Interrupted() []Mark {
	j.mu.Lock()
	defer j.mu.Unlock()
	var marks []Mark
	for _, id := range slices.Sorted(maps.Keys(j.marks)) {
		if j.marks[id].State == Started {
			marks = append(marks, j.marks[id])
		}
	}
	return marks
}

// Remember holds a mark for the life of this process.
func (j *Journal) Remember(mark Mark) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.noteLocked(mark)
	j.unswept++
}

// noteLocked forgets a run of the agent's own as it ends, since nobody sends it again.
// A schedule therefore takes no more room however long no controller is heard.
func (j *Journal) noteLocked(mark Mark) {
	if !mark.JID.IsRun() || mark.State == Started {
		j.marks[mark.JID] = mark
		return
	}
	if delete(j.marks, mark.JID); !mark.Volatile {
		j.endedRuns++
	}
}

// Record remembers a mark, and returns once it is on disk. After an error it is still remembered.
func (j *Journal) Record(mark Mark) error {
	j.Remember(mark)
	if !mark.Volatile {
		j.writing.Lock()
		line := mark.line()
		err := j.reserve.Write(len(line), func() error { return j.append(line) })
		j.writing.Unlock()
		if err != nil {
			return err
		}
	}
	if j.prune() {
		j.rewrite()
	}
	return nil
}

func (j *Journal) append(line []byte) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(line); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// prune drops old marks now and then, and reports whether the file holds any of them.
func (j *Journal) prune() (onDisk bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if onDisk = j.endedRuns >= pruneEvery; onDisk {
		j.endedRuns = 0
	}
	if j.unswept < pruneEvery || j.now == 0 {
		return onDisk
	}
	j.unswept = 0
	for id, mark := range j.marks {
		switch {
		case id == "" || mark.State == Started:
		case mark.Volatile && mark.Expires < j.now-60:
			delete(j.marks, id)
		case mark.Expires < j.now-keepSeconds:
			delete(j.marks, id)
			j.marks[""], onDisk = Mark{State: forgotten, Expires: max(j.marks[""].Expires, mark.Expires)}, true
		}
	}
	return onDisk
}

func (j *Journal) rewrite() {
	j.writing.Lock()
	defer j.writing.Unlock()
	var data []byte
	j.mu.Lock()
	for _, mark := range j.marks {
		if !mark.Volatile {
			data = append(data, mark.line()...)
		}
	}
	j.mu.Unlock()
	if err := atomicfile.Write(j.path, data, 0o600); err != nil {
		j.log.Warn().Err(err).Msg("the journal could not be shortened")
	}
}
