package trees

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/config"
	"github.com/brinemesh/brine/internal/fileserver"
	"github.com/brinemesh/brine/internal/gitfs"
)

const (
	uploadsAtOnce = 16
	// orphanAge spares the uploads of a push that is still under way.
	orphanAge = time.Hour
)

// Local returns the trees of a controller's own roots and git remotes.
func Local(settings *config.Controller, log zerolog.Logger) (*gitfs.Trees, error) {
	shared, err := fileserver.ControllerSettings(settings.Opts)
	if err != nil {
		return nil, err
	}
	return gitfs.Open(&settings.Common, gitfs.Options{Settings: shared, Log: log})
}

func versionID(states, pillar *fileserver.Manifest) string {
	sum := sha256.Sum256([]byte(states.Version + " " + pillar.Version))
	return hex.EncodeToString(sum[:8])
}

func (t Tree) snapshots(ctx context.Context) (states, pillar *fileserver.Snapshot, err error) {
	if states, err = fileserver.NewClient(t.States, "").Snapshot(ctx); err == nil {
		pillar, err = fileserver.NewClient(t.Pillar, "").Snapshot(ctx)
	}
	return states, pillar, err
}

// ID returns the id that the trees would be published under now.
func (t Tree) ID(ctx context.Context) (string, error) {
	states, pillar, err := t.snapshots(ctx)
	if err != nil {
		return "", err
	}
	return versionID(states.Manifest, pillar.Manifest), nil
}

// Pushed is what a push did.
type Pushed struct {
	Version
	Files, Uploaded int
}

// Push publishes both trees as one version. Until its last step, which switches
// one record by revision, every controller serves the version before.
func (p *Published) Push(ctx context.Context, from Tree, user string) (Pushed, error) {
	states, pillar, err := from.snapshots(ctx)
	if err != nil {
		return Pushed{}, err
	}
	stored, err := p.pointer.Get(ctx, pointerKey)
	if err != nil {
		return Pushed{}, err
	}
	present, err := p.objectsOf(ctx, stored.Value.Versions)
	if err != nil {
		return Pushed{}, err
	}
	if err := p.objects.Prune(ctx, time.Now().Add(-orphanAge), func(name string) bool { return present[name] }); err != nil {
		return Pushed{}, err
	}
	pushed := Pushed{Version: Version{ID: versionID(states.Manifest, pillar.Manifest), User: user, Pushed: time.Now().UTC()}}
	if err := p.uploadNew(ctx, &pushed, present, states, pillar); err != nil {
		return pushed, err
	}
	if !present[pushed.ID] {
		if err := p.objects.PutAs(ctx, pushed.ID, bytes.NewReader(bus.Encode(manifests{states.Manifest, pillar.Manifest}))); err != nil {
			return pushed, err
		}
	}
	stored.Value.supersede()
	others := slices.DeleteFunc(stored.Value.Versions, func(v Version) bool { return v.ID == pushed.ID })
	stored.Value = pointer{Versions: append([]Version{pushed.Version}, others[:min(len(others), keptVersions-1)]...)}
	if _, err = p.pointer.Put(ctx, stored); bus.CodeOf(err) == bus.Conflict {
		err = errors.New("someone else pushed meanwhile, and this push was not published")
	}
	return pushed, err
}

// objectsOf returns the names of all that some versions need.
func (p *Published) objectsOf(ctx context.Context, versions []Version) (map[string]bool, error) {
	names := map[string]bool{}
	for _, version := range versions {
		both, err := p.manifests(ctx, version.ID)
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

func (p *Published) uploadNew(ctx context.Context, pushed *Pushed, present map[string]bool, snapshots ...*fileserver.Snapshot) error {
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
		if err := p.objects.PutAs(ctx, chunkName(file.Hash, offset), io.LimitReader(content, bus.ChunkSize)); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, content) // the hash is checked at the end
	return err
}

// Withdraw makes each controller serve its own disk again.
func (p *Published) Withdraw(ctx context.Context) error {
	_, err := p.pointer.Change(ctx, pointerKey, func(current *pointer) bool {
		current.Withdrawn = true
		current.supersede()
		return len(current.Versions) > 0
	})
	return err
}
