//go:build unix

package config

import (
	"io/fs"
	"syscall"

	"github.com/brinemesh/brine/internal/lang/value"
)

// isOpenToOthers lets root hand a file to a daemon that is not root through its group, as container platforms do.
func isOpenToOthers(info fs.FileInfo, s *written) bool {
	system, _ := info.Sys().(*syscall.Stat_t)
	unprivileged := isOrdinaryUser() || s.isSet("user") && s.values.At("user") != value.Str("root")
	if unprivileged && system != nil && system.Uid == 0 {
		return info.Mode()&0o026 != 0
	}
	return info.Mode()&0o066 != 0
}
