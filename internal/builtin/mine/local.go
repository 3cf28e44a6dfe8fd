package mine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/lang/value"
	"github.com/brinemesh/brine/internal/sls/topfile"
	"github.com/brinemesh/brine/targeting"
)

const lockRetry = 10 * time.Millisecond

// Local is the function.Mine of a masterless agent: a file in its cache folder,
// with its own entries and nobody else to keep them from.
type Local struct{ Env *function.Env }

func (l Local) path() string { return filepath.Join(l.Env.CacheDir, "mine", l.Env.ID+".cbor") }

func (l Local) read() (*value.Dict, error) {
	data, err := os.ReadFile(l.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	entries, err := value.DecodeCBORDict(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, and mine.flush replaces it: %w", l.path(), err)
	}
	return entries, nil
}

// edit changes the entries under a lock. With fromEmpty it does not read the file, which may be damaged.
func (l Local) edit(ctx context.Context, fromEmpty bool, change func(entries *value.Dict)) (err error) {
	if err := os.MkdirAll(filepath.Dir(l.path()), 0o700); err != nil {
		return err
	}

	lock := flock.New(l.path() + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()

	entries := value.NewDict()
	if !fromEmpty {
		entries, err = l.read()
		if err != nil {
			return err
		}
	}

	change(entries)
	data, err := value.EncodeCBOR(entries)
	if err != nil {
		return err
	}
	return atomicfile.Write(l.path(), data, 0o600)
}

// Put implements function.Mine.
func (l Local) Put(ctx context.Context, entries map[string]function.MineEntry, replace bool) error {
	return l.edit(ctx, replace, func(held *value.Dict) {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			held.Set(name, entries[name].Data)
		}
	})
}

// Delete implements function.Mine.
func (l Local) Delete(ctx context.Context, name string) error {
	return l.edit(ctx, false, func(held *value.Dict) { held.Delete(value.Str(name)) })
}

// Get implements function.Mine.
func (l Local) Get(ctx context.Context, target targeting.Target, names []string) (*value.Dict, error) {
	selected, err := l.selectedBy(ctx, target)
	if err != nil {
		return nil, err
	}
	if !selected {
		return value.NewDict(), nil
	}

	held, err := l.read()
	if err != nil {
		return nil, err
	}

	for _, name := range held.Keys() {
		if !slices.Contains(names, value.Text(name)) {
			held.Delete(name)
		}
	}
	return value.NewDict().Set(l.Env.ID, held), nil
}

func (l Local) selectedBy(ctx context.Context, target targeting.Target) (bool, error) {
	self := topfile.Subject{ID: l.Env.ID, Grains: l.Env.Grains.All(), Nodegroups: l.Env.Settings.Nodegroups}
	matcher, err := targeting.Parse(target, topfile.Nodegroups(self.Nodegroups))
	if err != nil {
		return false, err
	}

	if matcher.UsesPillar() {
		self.Pillar, err = l.Env.Pillar.Current(ctx)
		if err != nil {
			return false, err
		}
	}
	return self.Matches(target)
}
