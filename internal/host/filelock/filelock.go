// Package filelock makes a machine's jobs take turns, whichever processes they run in. A lock ends with its holder's
// process, so a killed job frees it.
package filelock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const pollInterval = 5 * time.Millisecond

// Hold waits for the lock of a name, or for the context to end. Only the agent's user should be able to open dir, since
// whoever can open a lock can keep it.
func Hold(ctx context.Context, dir, name string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}

	lock := flock.New(filepath.Join(dir, name+".lock"))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		if cause := context.Cause(ctx); cause != nil {
			return nil, cause
		}
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return func() { _ = lock.Close() }, nil
}
