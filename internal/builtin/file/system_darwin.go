package file

import (
	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/lang/value"
)

func volumeTraits(stat *unix.Statfs_t) (flags, fragment, longestName value.Int) {
	return value.Int(stat.Flags), value.Int(stat.Bsize), unix.NAME_MAX
}
