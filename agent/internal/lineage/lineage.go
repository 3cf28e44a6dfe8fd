// Package lineage tells an agent that has restarted from one that runs on a copy of its disk.
//
// A job must not start twice, and only the journal knows whether it has started. So a controller lets a new
// instance have the jobs of the last one only if the new one's journal holds all that the last one did. That
// is so if the last one had ended before the disk was copied, or if the disk is still the same. A copy that
// was taken while an agent ran lacks whatever that agent did next.
package lineage

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// maxInstances is how many starts are remembered. The mesh needs only the last that it has admitted.
const maxInstances = 32

// record is the file `lineage` in data_dir.
type record struct {
	Version int `json:"v"`
	// Instances are the latest that the mesh may know, and whose jobs are all in the journal.
	Instances []string `json:"instances"`
	// Running is the instance that has not ended yet, if any, and Place is where it runs.
	Running string `json:"running,omitempty"`
	Place   place  `json:"place,omitzero"`
}

// Lineage is what one instance knows of those that ran in its data_dir before.
type Lineage struct {
	path   string
	log    zerolog.Logger
	record record
	// likeness is that of this place to the one where the last instance died. It is identical if that one ended well.
	likeness likeness
}

// Open notes that an instance runs in dir, which it must hold with daemon.Lock.
func Open(dir, instance string, log zerolog.Logger) *Lineage {
	l := &Lineage{path: filepath.Join(dir, "lineage"), log: log}

	last, here := l.read(), placeOf(dir)
	if last.Running != "" {
		l.likeness = here.compare(last.Place)
		if !l.Copied() {
			last.Instances = append(last.Instances, last.Running)
		}
	}

	kept := last.Instances[max(len(last.Instances)-maxInstances, 0):]
	l.record = record{Instances: kept, Running: instance, Place: here}
	l.write(l.record)
	return l
}

// read returns the zero record for a file that is missing or damaged. It then vouches for nobody, which is safe.
func (l *Lineage) read() record {
	var stored record
	data, err := os.ReadFile(l.path)
	if err == nil {
		err = bus.DecodeJSON(data, &stored)
	}

	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.log.Warn().Err(err).Str("file", l.path).
			Msg("the record of earlier starts cannot be read, so jobs that were sent before this one may end as lost")
		return record{}
	}
	return stored
}

// write fails safely too, since the next instance then does not know of this one. A full disk must not stop the agent.
func (l *Lineage) write(next record) {
	next.Version = bus.FormatVersion
	data, _ := json.Marshal(next)
	if err := atomicfile.Write(l.path, data, 0o600); err != nil {
		l.log.Warn().Err(err).Str("file", l.path).Msg("the record of this start cannot be written")
	}
}

// Instances returns those whose jobs are all in the journal, ending with this one.
func (l *Lineage) Instances() []string {
	return append(append([]string{}, l.record.Instances...), l.record.Running)
}

// Copied reports whether the folder was copied, or moved, while an agent ran in it.
func (l *Lineage) Copied() bool { return l.likeness == different }

// Doubtful reports whether an older copy may have been written over the folder since an agent died in it.
// The lineage takes it for the same disk, so the journal must not vouch for the jobs that it lacks.
func (l *Lineage) Doubtful() bool { return l.likeness == altered }

// Close notes that the instance takes no more jobs. It does nothing to nil.
func (l *Lineage) Close() {
	if l != nil {
		l.write(record{Instances: l.Instances()})
	}
}
