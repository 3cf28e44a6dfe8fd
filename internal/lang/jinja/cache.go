package jinja

import (
	"sync"

	"github.com/brinemesh/brine/internal/lang/jinja/syntax"
)

// cacheBytes bounds the source text in each of a cache's two generations.
const cacheBytes = 4 << 20

// cache keeps recent parses, and is safe for concurrent use. When the young generation fills, it becomes the old one
// and the old one is dropped. A hit in the old one moves the entry back.
type cache struct {
	mu         sync.Mutex
	young, old map[cacheKey]*cacheEntry
	size       int // of the young generation
}

type cacheKey struct {
	source  string
	options syntax.Options
}

// A cacheEntry is parsed once, however many renders ask for it at the same time.
type cacheEntry struct {
	once sync.Once
	file *syntax.File
	err  error
}

func (c *cache) get(key cacheKey) (*syntax.File, error) {
	// The parse runs outside the lock, so that a long one holds up no other template.
	e := c.entry(key)
	e.once.Do(func() { e.file, e.err = syntax.Parse(key.source, key.options) })
	return e.file, e.err
}

// entry finds or adds the entry for key. A source that is too large gets one that is not kept.
func (c *cache) entry(key cacheKey) *cacheEntry {
	const overhead = 256 // so that tiny sources count too
	size := len(key.source) + overhead
	if size > cacheBytes {
		return &cacheEntry{}
	}

	c.mu.Lock()
	defer c.mu.Unlock()

	if e := c.young[key]; e != nil {
		return e
	}

	e := c.old[key]
	if e == nil {
		e = &cacheEntry{}
	}

	c.size += size
	if c.young == nil || c.size > cacheBytes {
		c.old = c.young
		c.young = map[cacheKey]*cacheEntry{}
		c.size = size
	}

	c.young[key] = e
	return e
}
