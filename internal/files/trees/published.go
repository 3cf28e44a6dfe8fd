package trees

import (
	"context"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// pointerKey is the one record of brine_files. Switching it publishes a version whole.
	pointerKey = "published"
	// keptVersions is how many stay whatever their age, so that a push back to one uploads nothing.
	keptVersions = 4
)

// Version is one push. Its two manifests are the object of that ID, and each
// ChunkSize of a file is the object named by the file's hash, a dot and a count.
type Version struct {
	ID     string    `json:"id"`
	User   string    `json:"user"`
	Pushed time.Time `json:"pushed"`
	// Superseded is the mesh's uptime when it was last replaced or withdrawn, so that no wrong clock ages it.
	Superseded time.Duration `json:"superseded_at,omitempty"`
}

// pointer is the record that says which version is published.
type pointer struct {
	// Versions are those still stored, the latest first.
	Versions []Version `json:"versions"`
	// Withdrawn says that controllers serve their own disks again.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

func (p *pointer) serving() bool { return len(p.Versions) > 0 && !p.Withdrawn }

// supersede notes that the latest version is served no longer.
func (p *pointer) supersede(uptime time.Duration) {
	if p.serving() {
		p.Versions[0].Superseded = uptime
	}
}

// Published is the versions in a store. It is safe for concurrent use.
type Published struct {
	store   *bus.Store
	pointer *bus.Bucket[pointer]
	chunks  Chunks
	loaded  loaded
}

// Open returns the versions in a store. It makes no request.
func Open(store *bus.Store) *Published {
	return &Published{store: store, pointer: bus.OpenBucket[pointer](store, bus.Files)}
}

// Versions returns those that are stored, the latest first, and whether the latest is being served.
func (p *Published) Versions(ctx context.Context) (versions []Version, serving bool, err error) {
	stored, err := p.pointer.Get(ctx, pointerKey)
	return stored.Value.Versions, stored.Value.serving(), err
}

// Tree returns a stored version.
func (p *Published) Tree(ctx context.Context, id string) (Tree, error) {
	if snapshot, held := p.loaded.get(id); held {
		return snapshot.Tree, nil
	}

	listing, err := p.Listing(ctx, id)
	if err != nil {
		return Tree{}, err
	}

	read := p.chunks.Through(func(ctx context.Context, hash string, start int64) ([]byte, error) {
		return ThroughOutage(ctx, func() ([]byte, error) { return p.store.Trees.Get(ctx, chunkName(hash, start)) })
	})
	return p.loaded.add(listing, read, read).Tree, nil
}

// Listing returns the manifests of a stored version.
func (p *Published) Listing(ctx context.Context, id string) (*Listing, error) {
	data, err := p.store.Trees.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return DecodeListing(data, id)
}
