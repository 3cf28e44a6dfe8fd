package fileops

import (
	"syscall"
	"time"
)

func timesOf(stat *syscall.Stat_t) (accessed, changed time.Time) {
	return time.Unix(stat.Atimespec.Unix()), time.Unix(stat.Ctimespec.Unix())
}
