package trees

import (
	"maps"
	"sync"
)

// These bound what stays in memory. The version that was loaded last stays whatever its size.
const (
	maxLoaded      = 2 * maxUnpinned
	maxLoadedFiles = 500_000
)

// Snapshot is one version of the trees: what it lists, and where to read that.
type Snapshot struct {
	*Listing
	Tree Tree
}

// loaded holds versions in memory, by id. The zero value is ready, and it is safe for concurrent use.
type loaded struct {
	mu   sync.Mutex
	byID map[string]Snapshot
}

func (l *loaded) get(id string) (Snapshot, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	snapshot, held := l.byID[id]
	return snapshot, held
}

// add returns the version of a listing, which may be one that is held already.
func (l *loaded) add(listing *Listing, states, pillar ReadFunc) Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()

	id := listing.ID()
	if snapshot, held := l.byID[id]; held {
		return snapshot
	}

	files := listing.countFiles()
	for _, other := range l.byID {
		files += other.countFiles()
	}
	if l.byID == nil || len(l.byID) >= maxLoaded || files > maxLoadedFiles {
		l.byID = map[string]Snapshot{}
	}

	l.byID[id] = Snapshot{listing, listing.Tree(states, pillar)}
	return l.byID[id]
}

// keepOnly forgets every other version.
func (l *loaded) keepOnly(ids map[string]bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	maps.DeleteFunc(l.byID, func(id string, _ Snapshot) bool { return !ids[id] })
}
