package file

import (
	"golang.org/x/sys/unix"

	"github.com/brinemesh/brine/internal/lang/value"
)

func volumeTraits(stat *unix.Statfs_t) (flags, fragment, longestName value.Int) {
	const valid = 0x20 // says only that the kernel filled in the flags
	return value.Int(stat.Flags &^ valid), value.Int(stat.Frsize), value.Int(stat.Namelen)
}
