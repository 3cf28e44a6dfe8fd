package trees

import (
	"context"
	"strconv"
	"sync"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

// cacheBytes is how much content Chunks keeps in memory, at least.
const cacheBytes = 32 << 20

// Chunks keeps content that has come across the bus, in pieces of bus.ChunkSize.
// The zero value is ready, and it is safe for concurrent use.
type Chunks struct {
	mu sync.Mutex
	// recent becomes older when it is full, so chunks in use stay.
	recent, older map[string][]byte
	recentBytes   int
}

func chunkName(hash string, offset int64) string {
	return hash + "." + strconv.FormatInt(offset/bus.ChunkSize, 10)
}

// Through reads from memory, and else calls fetch for the whole chunk that begins at start.
func (c *Chunks) Through(fetch func(ctx context.Context, hash string, start int64) ([]byte, error)) ReadFunc {
	return func(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
		name, within := chunkName(hash, offset), offset%bus.ChunkSize

		chunk := c.get(name)
		if chunk == nil {
			var err error
			chunk, err = fetch(ctx, hash, offset-within)
			if err != nil {
				return nil, err
			}
		}
		c.put(name, chunk)

		chunk = chunk[min(int(within), len(chunk)):]
		return chunk[:min(limit, len(chunk))], nil
	}
}

func (c *Chunks) get(name string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()

	if chunk := c.recent[name]; chunk != nil {
		return chunk
	}
	return c.older[name]
}

func (c *Chunks) put(name string, chunk []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.recent[name] != nil {
		return
	}

	c.recentBytes += len(chunk)
	if c.recent == nil || c.recentBytes > cacheBytes {
		c.older, c.recent, c.recentBytes = c.recent, map[string][]byte{}, len(chunk)
	}
	c.recent[name] = chunk
}
