// Package journal remembers which jobs an agent has seen, so that none starts twice.
//
// The file has one line for each change: a checksum, a space and a Mark in JSON.
// A second file holds the length of the first, so that a cut between lines shows too.
// A journal that is damaged or lost cannot say which jobs it has lost, so from
// then on it vouches only for jobs that were first sent after it was opened.
package journal

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/agent/internal/reserve"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

const (
	// keep is how long past its deadline a job is remembered.
	keep        = 48 * time.Hour
	keepSeconds = int64(keep / time.Second)
	// pruneEvery is how many marks are made between looks for old ones.
	pruneEvery = 2048
	// keepVolatileSeconds is keep for a job that only reads.
	keepVolatileSeconds = 60
	// slackSeconds covers the rounding of an order's time, and controllers' clocks that nearly agree.
	slackSeconds = 10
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
	// damaged is no job's either: marks from before its Expires may be missing.
	// Zero means that the time is not known yet.
	damaged State = "damaged"
)

// Mark is what is known of one job.
type Mark struct {
	Version  int     `json:"v"`
	JID      jobs.ID `json:"jid,omitempty"`
	State    State   `json:"state"`
	Function string  `json:"function,omitempty"`
	Schedule string  `json:"schedule,omitempty"`
	Trigger  string  `json:"trigger,omitempty"`
	// Expires is the job's deadline in Unix seconds, on the controllers' clock.
	Expires int64 `json:"expires"`
	// Volatile marks a job that only reads, and is never written down.
	Volatile bool `json:"-"`
	// Unreported marks a run whose return is not sent. It is Volatile too.
	Unreported bool `json:"-"`

	// noted is when this process made the mark, or zero if an earlier one did.
	noted time.Time
}

// Journal is safe for concurrent use.
type Journal struct {
	reserve *reserve.Reserve
	log     zerolog.Logger
	opened  time.Time

	// writing is held across disk writes, which a reader does not wait for.
	writing sync.Mutex
	file    file

	mu    sync.Mutex
	marks map[jobs.ID]Mark
	// damage is nil unless marks may have been lost. redated says that the file lacks its Expires.
	damage  *Mark
	redated bool
	// now is the controllers' clock, as of their last order.
	now     int64
	unswept int
	// endedRuns counts the agent's own runs that are in the file and no longer in marks.
	endedRuns int
}

// Open reads the journal at path, or begins it. used says that an agent has run in its folder before, so that
// a missing journal is a lost one. Open fails only on a journal that a newer brine wrote.
func Open(path string, used bool, space *reserve.Reserve, log zerolog.Logger) (*Journal, error) {
	j := &Journal{
		file: file{path: path}, reserve: space, log: log, opened: time.Now(),
		marks: map[jobs.ID]Mark{}, unswept: pruneEvery,
	}
	marks, whole, err := j.file.read(used, log)
	if err != nil {
		return nil, err
	}

	for _, mark := range marks {
		if mark.State == damaged {
			j.damage = &mark
		} else {
			j.noteLocked(mark)
		}
	}
	if !whole {
		j.damage = &Mark{State: damaged}
		// Should the rewrite fail, the next append must not make the file look whole.
		j.file.owed = j.damage.line()
	}
	if !whole || j.file.length == 0 {
		j.rewrite()
	}
	return j, nil
}

// Lookup returns what is known of a job. now is the controllers' clock.
func (j *Journal) Lookup(id jobs.ID, now int64) (Mark, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()

	j.now = now
	if j.damage != nil && j.damage.Expires == 0 && now > 0 {
		j.damage.Expires = now - int64(time.Since(j.opened)/time.Second) + slackSeconds
		j.damage.noted, j.redated = time.Now(), true
	}

	mark, ok := j.marks[id]
	return mark, ok
}

// MayHaveSeen reports whether the job of an order may have started here, although Lookup does not know it.
// It is never true of a new job, whatever the clocks say.
func (j *Journal) MayHaveSeen(order bus.Order) bool {
	j.mu.Lock()
	defer j.mu.Unlock()

	uptime := time.Since(j.opened)
	if order.Age > min(uptime, keep) && order.Expires <= j.marks[""].Expires {
		return true
	}
	if j.damage == nil || order.Age <= uptime {
		return false
	}

	recent := j.damage.Expires == 0 || !j.damage.noted.IsZero()
	firstSent := order.Sent - int64(order.Age/time.Second)
	return recent || firstSent <= j.damage.Expires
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
	mark.noted = time.Now()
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

	delete(j.marks, mark.JID)
	if !mark.Volatile {
		j.endedRuns++
	}
}

// Record remembers a mark, and returns once it is on disk. After an error it is still remembered.
func (j *Journal) Record(mark Mark) error {
	j.Remember(mark)
	if !mark.Volatile {
		j.writing.Lock()
		line := mark.line()
		err := j.reserve.Write(len(line), func() error { return j.file.append(line) })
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

// prune drops old marks now and then, and reports whether the file needs a rewrite.
func (j *Journal) prune() (outdated bool) {
	j.mu.Lock()
	defer j.mu.Unlock()

	outdated = j.redated || j.endedRuns >= pruneEvery
	if outdated {
		j.redated, j.endedRuns = false, 0
	}
	if j.unswept < pruneEvery || j.now == 0 {
		return outdated
	}

	j.unswept = 0
	for id, mark := range j.marks {
		switch {
		case id == "" || mark.State == Started:
		case mark.Volatile && mark.Expires < j.now-keepVolatileSeconds:
			delete(j.marks, id)
		case mark.Expires < j.now-keepSeconds && mark.isOldHere():
			delete(j.marks, id)
			j.marks[""] = Mark{State: forgotten, Expires: max(j.marks[""].Expires, mark.Expires)}
			outdated = true
		}
	}
	return outdated
}

// isOldHere measures a mark's age by this machine's clock, so that a controller's clock alone prunes nothing.
func (m Mark) isOldHere() bool {
	if m.noted.IsZero() {
		return m.Expires < time.Now().Unix()-keepSeconds
	}
	return time.Since(m.noted) > keep
}

func (j *Journal) rewrite() {
	j.writing.Lock()
	defer j.writing.Unlock()

	var data []byte
	j.mu.Lock()
	if j.damage != nil {
		data = j.damage.line()
	}
	for _, mark := range j.marks {
		if !mark.Volatile {
			data = append(data, mark.line()...)
		}
	}
	j.mu.Unlock()

	if err := j.file.replace(data); err != nil {
		j.log.Warn().Err(err).Msg("the journal could not be rewritten")
	}
}
