package value

import "slices"

// A Pool remembers this many keys, and this many of the latest values under each.
const (
	pooledKeys   = 1024
	pooledValues = 4
	// maxPooled keeps a pool from holding on to large values that nothing else does.
	maxPooled = 4 << 10
)

// Pool lets many maps that are much alike, and are only read, share their
// memory. The zero Pool is ready for use, by one goroutine at a time.
type Pool struct{ latest map[hashKey][]pooled }

type pooled struct {
	entry
	// encoded tells apart what Python takes as equal, such as 1 and True.
	encoded string
}

// Share returns a copy of d that shares its entries with the maps before it where it can.
func (p *Pool) Share(d *Dict) *Dict {
	if d == nil {
		return nil
	}
	// The copy has no index, which would take more than all the rest.
	shared := &Dict{entries: make([]entry, len(d.entries))}
	for i, e := range d.entries {
		shared.entries[i] = p.share(e)
	}
	return shared
}

func (p *Pool) share(e entry) entry {
	encoded, err := EncodeCBOR(Tuple{e.key, e.value})
	if err != nil || len(encoded) > maxPooled {
		return e
	}
	latest, known := p.latest[e.hash]
	if i := slices.IndexFunc(latest, func(old pooled) bool { return old.encoded == string(encoded) }); i >= 0 {
		return latest[i].entry
	}
	if p.latest == nil || !known && len(p.latest) == pooledKeys {
		p.latest = map[hashKey][]pooled{}
	}
	p.latest[e.hash] = slices.Insert(latest[:min(len(latest), pooledValues-1)], 0, pooled{e, string(encoded)})
	return e
}
