package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/controller/internal/storefiles"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

// record is a controller's own copy of the findings, which outlasts any damage to the store's.
type record struct {
	bus.Findings
	// Past has the epochs before this one. A store that shows one of them has gone back, and clears nothing.
	Past []string `json:"past,omitempty"`
	// AcceptedBy is who has accepted the loss of the whole store while the controller was stopped.
	AcceptedBy string `json:"accepted_by,omitempty"`
}

func recordPath(dataDir string) string { return filepath.Join(dataDir, checksDir, recordFile) }

func readRecord(dataDir string) (r record, err error) {
	data, err := os.ReadFile(recordPath(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err != nil {
		return r, err
	}

	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s is damaged (%w): remove it, since the store has a copy", recordPath(dataDir), err)
	}
	return r, nil
}

func (r record) save(dataDir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(recordPath(dataDir), data, 0o600)
}

// recordLoss records a loss. From then on the stream is measured against what is left of it.
func (a *Auditor) recordLoss(damage bus.Damage) error {
	damage.Found = time.Now().UTC()
	a.log.Error().Str("stream", damage.Stream).Msg(damage.String() + ". " + Advice)

	a.mu.Lock()
	defer a.mu.Unlock()

	a.record.Add(damage)
	if a.store == nil {
		a.foundAtStart = append(a.foundAtStart, damage)
	}
	// What the controller has read of the stream, and its place in it, may be among the lost.
	a.mustReopen = a.serving

	if err := a.record.save(a.dataDir); err != nil {
		return err
	}
	a.marks.change(damage.Stream, forget)
	return nil
}

// ShareFindings brings this controller's findings and the store's into agreement.
func (a *Auditor) ShareFindings(ctx context.Context) error {
	a.sharing.Lock()
	defer a.sharing.Unlock()

	var failure error
	_, err := a.store.Findings(ctx, func(shared *bus.Findings) (changed bool) {
		changed, failure = a.merge(shared)
		return changed
	})
	return errors.Join(err, failure)
}

func (a *Auditor) merge(shared *bus.Findings) (changed bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()

	own, learned := &a.record, false
	switch {
	case shared.Epoch == own.Epoch:
	case shared.Epoch == "" || slices.Contains(own.Past, shared.Epoch):
		// The store's record has gone back in time, so this controller's copy stands.
		*shared = bus.Findings{Epoch: own.Epoch}
		changed = true
	default:
		// Someone has restored a backup or accepted the loss. That does not cover a loss which only this start has
		// found.
		own.Past = append(own.Past, own.Epoch)
		own.Findings = bus.Findings{Epoch: shared.Epoch, Damage: a.foundAtStart}
		a.marks.changeAll(forget)
		learned = true
	}
	a.foundAtStart = nil

	changed = shared.Add(own.Damage...) || changed
	if own.Add(shared.Damage...) || learned {
		err = own.save(a.dataDir)
	}
	return changed, err
}

// Damage returns the losses that no replica can make good, and that nobody has accepted.
func (a *Auditor) Damage() []bus.Damage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.record.Damage)
}

// TakeAcceptance returns who has accepted a loss with AcceptMissingStore, if anyone has, and only once.
func (a *Auditor) TakeAcceptance() (user string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()

	user = a.record.AcceptedBy
	if user == "" {
		return "", nil
	}
	a.record.AcceptedBy = ""
	return user, a.record.save(a.dataDir)
}

// SetAsideCopies returns, for each stream that a cluster has lost, the folder in which a stopped member
// keeps its damaged copy. Those have all that is left of the streams.
func SetAsideCopies(dataDir string) (map[string]string, error) {
	r, err := readRecord(dataDir)

	copies := map[string]string{}
	for _, damage := range r.Damage {
		if aside := setAsideCopy(dataDir, damage); aside != "" {
			copies[damage.Stream] = aside
		}
	}
	return copies, err
}

func setAsideCopy(dataDir string, damage bus.Damage) string {
	if !damage.Emptied {
		return ""
	}
	return storefiles.LastSetAside(filepath.Join(dataDir, asideDir), damage.Stream)
}

// WasUsed reports whether the controller of a data_dir has seen its store acknowledge anything,
// and nobody has accepted the loss of that.
func WasUsed(dataDir string) (bool, error) {
	r, err := readRecord(dataDir)
	if err != nil || r.AcceptedBy != "" {
		return false, err
	}

	m, err := openMarks(filepath.Join(dataDir, checksDir, marksFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer m.file.Close()
	return len(m.lasts()) > 0, nil
}

// AcceptMissingStore lets a stopped controller start without its store. It puts that on record once it runs.
func AcceptMissingStore(dataDir, user string) error {
	r, err := readRecord(dataDir)
	if err != nil {
		return err
	}

	r.AcceptedBy = user
	return r.save(dataDir)
}
