package history

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
	bolt "go.etcd.io/bbolt"

	"github.com/brinemesh/brine/internal/host/atomicfile"
)

// rewriteBytes bounds the memory of a rewrite.
const rewriteBytes = 16 << 20

var errIndexDamaged = errors.New("the job index is damaged, and will be rebuilt")

// indexFile is a database that starts anew, empty, whenever it proves damaged.
type indexFile struct {
	path string
	log  zerolog.Logger

	mu sync.RWMutex
	db *bolt.DB
}

func openIndexFile(path string, log zerolog.Logger) (*indexFile, error) {
	f := &indexFile{path: path, log: log}
	err := f.openLocked()
	if err != nil {
		err = f.replaceLocked(err)
	}
	return f, err
}

// recoverFromDamage runs a use of bbolt, which meets a damaged page with a panic or a memory fault.
func recoverFromDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errIndexDamaged, cause)
		}
	}()
	return use()
}

func (f *indexFile) openLocked() error {
	return recoverFromDamage(func() error {
		db, err := bolt.Open(f.path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType})
		if err == nil {
			f.db = db
		}
		return err
	})
}

func (f *indexFile) replaceLocked(cause error) error {
	if err := os.Remove(f.path); err != nil {
		return errors.Join(cause, err)
	}
	f.log.Warn().Err(cause).Str("file", f.path).Msg("the job index cannot be used, and is made anew from the history")
	return f.openLocked()
}

func (f *indexFile) use(transact func(*bolt.DB) error) error {
	f.mu.RLock()
	db := f.db
	err := recoverFromDamage(func() error { return transact(db) })
	f.mu.RUnlock()
	if !errors.Is(err, errIndexDamaged) {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()

	// Another caller may have replaced it already.
	if f.db != db {
		return err
	}

	// A panic may have left one of its locks held, so nothing waits for it to close.
	go func() { _ = db.Close() }()
	return errors.Join(err, f.replaceLocked(err))
}

// rewrite replaces the file by one that has only its present contents. bbolt leaves what
// was deleted in its free pages, and a job's arguments must not outlive the job.
func (f *indexFile) rewrite() error {
	draft := f.path + ".new"
	defer os.Remove(draft)
	_ = os.Remove(draft) // a crash may have left one

	err := f.use(func(db *bolt.DB) error {
		fresh, err := bolt.Open(draft, 0o600, &bolt.Options{NoSync: true})
		if err != nil {
			return err
		}
		defer fresh.Close()

		if err := bolt.Compact(fresh, db, rewriteBytes); err != nil {
			return err
		}
		return fresh.Sync()
	})
	if err != nil {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	return errors.Join(f.db.Close(), atomicfile.Rename(draft, f.path), f.openLocked())
}

func (f *indexFile) View(read func(*bolt.Tx) error) error {
	return f.use(func(db *bolt.DB) error { return db.View(read) })
}

func (f *indexFile) Update(write func(*bolt.Tx) error) error {
	return f.use(func(db *bolt.DB) error { return db.Update(write) })
}

func (f *indexFile) Close() error { return f.use((*bolt.DB).Close) }
