package gitfs

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/files/gitfs/mirror"
)

// catchUpEvery bounds how often a request for unknown content makes the remotes be fetched.
const catchUpEvery = 10 * time.Second

// source is the fileserver.Source of roots and remotes together.
type source struct {
	roots   *fileserver.Server
	remotes []*remote
	// build makes a manifest of the roots' and the remotes' versions.
	build func(roots *fileserver.Manifest, from *lister) *fileserver.Manifest

	// building is held from the choice of versions to the manifest of them, so that none goes back in time.
	building sync.Mutex
	inputs   []string
	manifest *fileserver.Manifest

	mu sync.Mutex
	// served holds, by hash, what a manifest has named. The mirrors have more, such as what lies outside a root.
	served   map[string]servedFile
	caughtUp time.Time
}

type servedFile struct {
	from *mirror.Mirror
	// superseded is zero while the current manifest has the file.
	superseded time.Time
}

// lister lists remotes' trees for one manifest.
type lister struct {
	remotes []*remote
	// versions lacks the remotes that have never been fetched.
	versions map[*remote]*mirror.Version
	served   map[string]servedFile
}

// list returns what a view shows of a remote's tree, and notes its files as served.
func (l *lister) list(r *remote, tree string, view mirror.View) fileserver.Environment {
	env := l.versions[r].List(tree, view)
	for _, file := range env.Files {
		l.served[file.Hash] = servedFile{from: r.mirror}
	}
	return env
}

// Manifest implements fileserver.Source.
func (s *source) Manifest(ctx context.Context, held string) (*fileserver.Manifest, error) {
	// All first fetches start before any is waited for.
	for _, r := range s.remotes {
		r.begin(ctx)
	}

	for _, r := range s.remotes {
		if err := r.await(ctx); err != nil {
			return nil, err
		}
		// Any path of any environment may be the remote's. A pillar remote has an annex to carry its fault.
		if r.kind == ForStates && r.held() == nil {
			return nil, r.neverFetched()
		}
	}

	roots, err := s.roots.Manifest(ctx, "")
	if err != nil {
		return nil, err
	}

	s.building.Lock()
	defer s.building.Unlock()

	from := &lister{remotes: s.remotes, versions: map[*remote]*mirror.Version{}, served: map[string]servedFile{}}
	inputs := []string{roots.Version}
	for _, r := range s.remotes {
		if version := r.held(); version != nil {
			from.versions[r] = version
			inputs = append(inputs, r.mirror.Dir, version.Digest)
		}
	}

	// The manifest is built again only if something that it is made of has changed.
	if !slices.Equal(inputs, s.inputs) {
		s.inputs, s.manifest = inputs, s.build(roots, from)
		s.manifest.Seal()
		s.serve(from.served)
	}
	if s.manifest.Version == held {
		return nil, nil
	}
	return s.manifest, nil
}

func (f servedFile) expired() bool {
	return !f.superseded.IsZero() && time.Since(f.superseded) > mirror.KeepSuperseded
}

// serve makes current the files that can be read, with the superseded ones that have not expired.
func (s *source) serve(current map[string]servedFile) {
	s.mu.Lock()
	defer s.mu.Unlock()

	maps.DeleteFunc(s.served, func(_ string, file servedFile) bool { return file.expired() })
	for hash, file := range s.served {
		if file.superseded.IsZero() {
			file.superseded = time.Now()
		}
		if _, kept := current[hash]; !kept {
			current[hash] = file
		}
	}
	s.served = current
}

// Content implements fileserver.Source.
func (s *source) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	if chunk, err := s.read(hash, offset, limit); !errors.Is(err, fileserver.ErrChanged) {
		return chunk, err
	}
	if chunk, err := s.roots.Content(ctx, hash, offset, limit); !errors.Is(err, fileserver.ErrChanged) {
		return chunk, err
	}

	// The client's manifest may be from another controller, which may have fetched first.
	if chunk, err := s.rebuildAndRead(ctx, hash, offset, limit); !errors.Is(err, fileserver.ErrChanged) {
		return chunk, err
	}
	s.catchUp(ctx)
	return s.rebuildAndRead(ctx, hash, offset, limit)
}

// rebuildAndRead is read, after the manifest has taken in the remotes' latest versions.
func (s *source) rebuildAndRead(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	if _, err := s.Manifest(ctx, ""); err != nil {
		return nil, err
	}
	return s.read(hash, offset, limit)
}

// catchUp fetches the remotes that are in working order. If that was done just now, it only waits for those fetches.
func (s *source) catchUp(ctx context.Context) {
	s.mu.Lock()
	due := time.Since(s.caughtUp) > catchUpEvery
	if due {
		s.caughtUp = time.Now()
	}
	s.mu.Unlock()

	var fetches sync.WaitGroup
	for _, r := range s.remotes {
		if r.problem.Load() != nil {
			continue
		}
		if due {
			fetches.Go(func() { r.update(ctx, false) })
		} else {
			fetches.Go(func() { r.awaitUpdate(ctx) })
		}
	}
	fetches.Wait()
}

// read returns part of a file that a remote serves, or fileserver.ErrChanged.
func (s *source) read(hash string, offset int64, limit int) ([]byte, error) {
	s.mu.Lock()
	served, known := s.served[hash]
	s.mu.Unlock()
	if !known || served.expired() || offset < 0 || limit <= 0 {
		return nil, fileserver.ErrChanged
	}

	file, err := os.Open(served.from.ContentPath(hash))
	if err != nil {
		return nil, fileserver.ErrChanged
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, int64(min(limit, fileserver.ChunkSize))))
}
