package trees

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const uploadsAtOnce = 16

var errOvertaken = errors.New(
	"another push came between, or an earlier one is still being stored; this one was not published")

// Local returns the trees of a controller's own roots and git remotes.
func Local(settings *config.Controller, log zerolog.Logger) (*gitfs.Trees, error) {
	shared, err := fileserver.ControllerSettings(settings.Opts)
	if err != nil {
		return nil, err
	}
	return gitfs.Open(&settings.Common, gitfs.Options{Settings: shared, Log: log})
}

func (t Tree) snapshots(ctx context.Context) (states, pillar *fileserver.Snapshot, err error) {
	states, err = fileserver.NewClient(t.States, "").Snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	pillar, err = fileserver.NewClient(t.Pillar, "").Snapshot(ctx)
	return states, pillar, err
}

// Pushed is what a push did.
type Pushed struct {
	Version
	Files, Uploaded int
	// Replaced is the version that was published until then, if any.
	Replaced string
}

// PushOptions say who pushes, and what may be pushed.
type PushOptions struct {
	User string
	// Check may refuse next, before anything is stored. served is nil while nothing is published.
	Check func(served, next *Listing) error
}

// Push publishes both trees as one version. Until its last step, which switches
// one record by revision, every controller serves the version before. Of two pushes at once, one fails.
func (p *Published) Push(ctx context.Context, from Tree, options PushOptions) (Pushed, error) {
	states, pillar, err := from.snapshots(ctx)
	if err != nil {
		return Pushed{}, err
	}
	next := &Listing{States: states.Manifest, Pillar: pillar.Manifest}
	pushed := Pushed{Version: Version{ID: next.ID(), User: options.User, Pushed: time.Now().UTC()}}

	stored, err := p.pointer.Get(ctx, pointerKey)
	if err != nil {
		return Pushed{}, err
	}

	var served *Listing
	if stored.Value.serving() {
		pushed.Replaced = stored.Value.Versions[0].ID
		served, err = p.Listing(ctx, pushed.Replaced)
		if err != nil {
			return Pushed{}, fmt.Errorf("version %s: %w", pushed.Replaced, err)
		}
	}
	if err := options.Check(served, next); err != nil {
		return Pushed{}, err
	}

	// Rewriting the record fails any push that is under way, so what was uploaded before this position can be pruned.
	uploaded, err := p.store.Trees.Position(ctx)
	if err != nil {
		return Pushed{}, err
	}
	stored, err = p.putPointer(ctx, stored)
	if err != nil {
		return Pushed{}, err
	}
	present, err := p.pruneObjects(ctx, stored.Value.Versions, uploaded)
	if err != nil {
		return Pushed{}, err
	}

	if err := p.uploadNew(ctx, &pushed, present, states, pillar); err != nil {
		return pushed, err
	}
	if !present[pushed.ID] {
		if err := p.store.Trees.PutAs(ctx, pushed.ID, bytes.NewReader(bus.Encode(next))); err != nil {
			return pushed, err
		}
	}

	pinned, err := OpenPins(p.store).InUse(ctx)
	if err != nil {
		return pushed, err
	}
	retention, err := p.store.Trimmed(ctx)
	if err != nil {
		return pushed, err
	}

	stored.Value.supersede(retention.Uptime)
	stored.Value = pointer{Versions: keep(pushed.Version, stored.Value.Versions, pinned, retention.Uptime)}
	_, err = p.putPointer(ctx, stored)
	return pushed, err
}

// putPointer writes the record, unless it has changed since it was read.
func (p *Published) putPointer(ctx context.Context, record bus.Record[pointer]) (bus.Record[pointer], error) {
	stored, err := p.pointer.Put(ctx, record)
	if bus.CodeOf(err) == bus.Conflict {
		err = errOvertaken
	}
	return stored, err
}

// keep returns the latest version, and after it those of the earlier ones that may still be needed.
func keep(latest Version, earlier []Version, pinned map[string]bool, uptime time.Duration) []Version {
	kept := []Version{latest}
	for i, version := range earlier {
		recent := i < maxUnpinned && uptime-version.Superseded < Grace
		if version.ID != latest.ID && (len(kept) < keptVersions || recent || pinned[version.ID]) {
			kept = append(kept, version)
		}
	}
	return kept
}

// pruneObjects removes, up to a position, what none of the versions needs. It returns the names of what they need.
func (p *Published) pruneObjects(ctx context.Context, versions []Version, through uint64) (map[string]bool, error) {
	present, err := p.objectsOf(ctx, versions)
	if err != nil {
		return nil, err
	}
	return present, p.store.Trees.Prune(ctx, through, func(name string) bool { return present[name] })
}

// objectsOf returns the names of all that some versions need.
func (p *Published) objectsOf(ctx context.Context, versions []Version) (map[string]bool, error) {
	names := map[string]bool{}
	for _, version := range versions {
		both, err := p.Listing(ctx, version.ID)
		if err != nil {
			return nil, fmt.Errorf("version %s: %w", version.ID, err)
		}

		names[version.ID] = true
		for _, file := range append(both.States.AllFiles(), both.Pillar.AllFiles()...) {
			for offset := int64(0); offset < file.Size; offset += bus.ChunkSize {
				names[chunkName(file.Hash, offset)] = true
			}
		}
	}

	return names, nil
}

// uploadNew stores the files that are not present, and counts them in pushed.
func (p *Published) uploadNew(
	ctx context.Context, pushed *Pushed, present map[string]bool, snapshots ...*fileserver.Snapshot,
) error {
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(uploadsAtOnce)
	for _, snapshot := range snapshots {
		for _, file := range snapshot.AllFiles() {
			// A link that is not followed is published as it is, since a state may copy the link itself.
			if file.Refused {
				continue
			}

			pushed.Files++
			if file.Fault == "" && (file.Size == 0 || present[chunkName(file.Hash, 0)]) {
				continue
			}

			present[chunkName(file.Hash, 0)] = true
			pushed.Uploaded++
			uploads.Go(func() error {
				if err := p.upload(ctx, snapshot, file); err != nil {
					return fmt.Errorf("%s: %w", file.Path, err)
				}
				return nil
			})
		}
	}

	return uploads.Wait()
}

// upload stores one file, chunk by chunk.
func (p *Published) upload(ctx context.Context, snapshot *fileserver.Snapshot, file fileserver.File) error {
	if file.Fault != "" {
		return errors.New(file.Fault)
	}

	content, err := snapshot.Open(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()

	for offset := int64(0); offset < file.Size; offset += bus.ChunkSize {
		chunk := io.LimitReader(content, bus.ChunkSize)
		if err := p.store.Trees.PutAs(ctx, chunkName(file.Hash, offset), chunk); err != nil {
			return err
		}
	}

	_, err = io.Copy(io.Discard, content) // the hash is checked at the end
	return err
}

// Withdraw makes each controller serve its own disk again. It returns the version that was being served, if any.
func (p *Published) Withdraw(ctx context.Context) (withdrawn string, err error) {
	retention, err := p.store.Trimmed(ctx)
	if err != nil {
		return "", err
	}

	_, err = p.pointer.Change(ctx, pointerKey, func(current *pointer) bool {
		withdrawn = "" // the edit is repeated after a conflict
		if !current.serving() {
			return false
		}

		current.supersede(retention.Uptime)
		current.Withdrawn = true
		withdrawn = current.Versions[0].ID
		return true
	})
	return withdrawn, err
}
