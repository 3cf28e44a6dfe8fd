package httpclient

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/brinemesh/brine/internal/host/retry"
)

// resolverCacheAge is how long Go's resolver goes by what it last read from resolverFiles.
const resolverCacheAge = 5 * time.Second

var (
	resolverFiles = []string{"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"}
	processStart  = time.Now()
)

// awaitResolver waits until a look-up of host heeds what an earlier state has just written to resolverFiles.
// Go offers no way to empty its cache of those.
func awaitResolver(ctx context.Context, host string) error {
	if net.ParseIP(host) != nil {
		return nil
	}

	wait := staleFor(resolverFiles, processStart, time.Now())
	if wait <= 0 {
		return nil
	}
	return retry.Sleep(ctx, wait)
}

// staleFor returns for how much longer a process may hold an old copy of one of the files.
func staleFor(files []string, started, now time.Time) time.Duration {
	var longest time.Duration
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil || info.ModTime().Before(started) || info.ModTime().After(now) {
			continue
		}
		longest = max(longest, resolverCacheAge-now.Sub(info.ModTime()))
	}
	return longest
}
