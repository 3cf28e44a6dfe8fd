package trees

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/fileserver"
)

const (
	// pointerKey is the one record of brine_files. Switching it publishes a version whole.
	pointerKey = "published"
	// keptVersions lets a run finish on its version through a few more pushes.
	keptVersions = 4
	// cacheBytes is how much published content a controller keeps in memory, at least.
	cacheBytes = 32 << 20
)

// Version is one push. Its two manifests are the object of that ID, and each
// ChunkSize of a file is the object named by the file's hash, a dot and a count.
type Version struct {
	ID     string    `json:"id"`
	User   string    `json:"user"`
	Pushed time.Time `json:"pushed"`
	// Superseded is when it was last replaced or withdrawn, or zero while it is served.
	Superseded time.Time `json:"superseded,omitzero"`
}

type pointer struct {
	// Versions are those still stored, the latest first.
	Versions []Version `json:"versions"`
	// Withdrawn says that controllers serve their own disks again.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// supersede notes that the latest version is served no longer.
func (p *pointer) supersede() {
	if len(p.Versions) > 0 && p.Versions[0].Superseded.IsZero() {
		p.Versions[0].Superseded = time.Now().UTC()
	}
}

type manifests struct {
	States *fileserver.Manifest `json:"states"`
	Pillar *fileserver.Manifest `json:"pillar"`
}

// Tree is a version's two sources. Each serves only its own files, so that no
// hash can get pillar out of the state tree.
type Tree struct{ States, Pillar fileserver.Source }

// Published is the versions in a store. It is safe for concurrent use.
type Published struct {
	pointer *bus.Bucket[pointer]
	objects *bus.Blobs

	mu     sync.Mutex
	loaded map[string]Tree
	// recent becomes older when it is full, so chunks in use stay.
	recent, older map[string][]byte
	recentBytes   int
}

// Open makes no request.
func Open(store *bus.Store) *Published {
	return &Published{pointer: bus.OpenBucket[pointer](store, bus.Files), objects: store.Trees, loaded: map[string]Tree{}, recent: map[string][]byte{}}
}

// Versions returns those that are stored, the latest first, and whether the latest is being served.
func (p *Published) Versions(ctx context.Context) (versions []Version, serving bool, err error) {
	stored, err := p.pointer.Get(ctx, pointerKey)
	return stored.Value.Versions, len(stored.Value.Versions) > 0 && !stored.Value.Withdrawn, err
}

// Tree returns a stored version.
func (p *Published) Tree(ctx context.Context, id string) (Tree, error) {
	p.mu.Lock()
	tree, loaded := p.loaded[id]
	p.mu.Unlock()
	if loaded {
		return tree, nil
	}
	both, err := p.manifests(ctx, id)
	if err != nil {
		return Tree{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.loaded) > 2*keptVersions {
		clear(p.loaded)
	}
	p.loaded[id] = Tree{p.source(both.States), p.source(both.Pillar)}
	return p.loaded[id], nil
}

func (p *Published) manifests(ctx context.Context, id string) (manifests, error) {
	data, err := p.objects.Get(ctx, id)
	if err != nil {
		return manifests{}, err
	}
	return bus.Decode[manifests](data)
}

func chunkName(hash string, offset int64) string {
	return hash + "." + strconv.FormatInt(offset/bus.ChunkSize, 10)
}

type source struct {
	*Published
	manifest *fileserver.Manifest
	sizes    map[string]int64
}

func (p *Published) source(manifest *fileserver.Manifest) *source {
	s := &source{p, manifest, map[string]int64{}}
	for _, file := range manifest.AllFiles() {
		s.sizes[file.Hash] = file.Size
	}
	return s
}

func (s *source) Manifest(_ context.Context, held string) (*fileserver.Manifest, error) {
	if held == s.manifest.Version {
		return nil, nil
	}
	return s.manifest, nil
}

func (s *source) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	size, ours := s.sizes[hash]
	if !ours || offset < 0 {
		return nil, fileserver.ErrChanged
	}
	if offset >= size {
		return nil, nil
	}
	chunk, err := s.chunk(ctx, chunkName(hash, offset))
	if err != nil {
		return nil, err
	}
	chunk = chunk[min(int(offset%bus.ChunkSize), len(chunk)):]
	return chunk[:min(limit, len(chunk))], nil
}

func (p *Published) chunk(ctx context.Context, name string) (chunk []byte, err error) {
	p.mu.Lock()
	chunk, cached := p.recent[name]
	if !cached {
		chunk = p.older[name]
	}
	p.mu.Unlock()
	if cached {
		return chunk, nil
	}
	if chunk == nil {
		if chunk, err = p.objects.Get(ctx, name); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recentBytes += len(chunk); p.recentBytes > cacheBytes {
		p.older, p.recent, p.recentBytes = p.recent, map[string][]byte{}, len(chunk)
	}
	p.recent[name] = chunk
	return chunk, nil
}
