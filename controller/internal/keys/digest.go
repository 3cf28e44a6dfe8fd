package keys

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/brinemesh/brine/internal/protocol/admin"
)

// Digest returns a short digest of an id's accepted key, or 0 if it has none.
func (k *Keys) Digest(id string) uint64 {
	known := k.lookup(id)
	if known.State != admin.Accepted {
		return 0
	}

	sum := sha256.Sum256([]byte(known.Key))
	return binary.BigEndian.Uint64(sum[:]) | 1
}
