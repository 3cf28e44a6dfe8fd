package beacon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/brinemesh/brine/internal/daemon"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
)

const lockPoll = 5 * time.Millisecond

// changesPath names the file through which `brine call` reaches the daemon. It
// holds the beacons that differ from the settings, with None for one that was deleted.
func (e *Engine) changesPath() string { return filepath.Join(e.Dir, "beacons.cbor") }

func (e *Engine) forgetChanges() error {
	if err := os.Remove(e.changesPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (e *Engine) readChanges() (*value.Dict, error) {
	data, err := os.ReadFile(e.changesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	changes, err := value.DecodeCBORDict(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it to go back to the settings: %w", e.changesPath(), err)
	}
	return changes, nil
}

func (e *Engine) withChanges(changes *value.Dict) *value.Dict {
	own := e.Configured.Copy().Update(changes)
	for name, config := range changes.All() {
		if value.IsNone(config) {
			own.Delete(name)
		}
	}
	return value.Clone(own)
}

// Own implements function.Beacons.
func (e *Engine) Own() (*value.Dict, error) {
	changes, err := e.readChanges()
	return e.withChanges(changes), err
}

// Edit implements function.Beacons.
func (e *Engine) Edit(ctx context.Context, edit func(own *value.Dict) error) error {
	if err := daemon.MakePrivateDir(e.Dir); err != nil {
		return err
	}
	lock := flock.New(e.changesPath() + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock the table of beacons: %w", err)
	}
	defer lock.Close()
	// The changes are amended, not made anew: this process may have read other settings than the daemon did.
	changes, err := e.readChanges()
	if err != nil {
		return err
	}
	before, after := e.withChanges(changes), e.withChanges(changes)
	if err := edit(after); err != nil {
		return err
	}
	for name := range before.Copy().Update(after).All() {
		old, had := before.Lookup(name)
		if config, has := after.Lookup(name); had != has || !value.Equal(old, config) {
			_ = changes.Put(name, config) // it is a key already
		}
	}
	data, err := value.EncodeCBOR(changes)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(e.changesPath(), data, 0o600); err != nil {
		return err
	}
	e.Sync()
	return nil
}
