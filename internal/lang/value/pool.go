package value

import "slices"

const (
	// A Pool remembers pooledKeys keys, and the latest pooledValues values under each.
	pooledKeys   = 1024
	pooledValues = 4

	// maxPooled is the size of the largest entry that a Pool remembers, in bytes of CBOR. It keeps a pool from
	// holding on to large values that nothing else does.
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

// share returns an earlier entry that is the same as e, or else remembers and returns e.
func (p *Pool) share(e entry) entry {
	encoded, err := EncodeCBOR(Tuple{e.key, e.value})
	if err != nil || len(encoded) > maxPooled {
		return e
	}

	latest, known := p.latest[e.hash]
	i := slices.IndexFunc(latest, func(old pooled) bool { return old.encoded == string(encoded) })
	if i >= 0 {
		return latest[i].entry
	}

	// A full pool starts again: the keys that are common soon come back.
	full := !known && len(p.latest) == pooledKeys
	if p.latest == nil || full {
		p.latest = map[hashKey][]pooled{}
	}

	kept := latest[:min(len(latest), pooledValues-1)]
	p.latest[e.hash] = slices.Insert(kept, 0, pooled{e, string(encoded)})
	return e
}
