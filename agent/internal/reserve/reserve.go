// Package reserve keeps some disk space in a file, and gives it up a step at a
// time when the disk is full, so that an operator can still run the job that frees it.
package reserve

import (
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"syscall"
)

const step = 64 << 10

// Reserve is safe for concurrent use. A nil one holds nothing.
type Reserve struct {
	mu   sync.Mutex
	path string
	size int64
}

// New returns a reserve of size bytes at path. Refill makes the file.
func New(path string, size int64) *Reserve { return &Reserve{path: path, size: size} }

// Refill takes back as much of the reserve as the disk has room for.
func (r *Reserve) Refill() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if info, err := os.Stat(r.path); err == nil && info.Size() >= r.size {
		return nil
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	for held := info.Size(); held < r.size; held += step {
		if _, err := file.Write(filler(min(step, r.size-held))); err != nil {
			return err
		}
	}
	return nil
}

// filler is noise, since a file system that compresses would keep no room for zeros.
func filler(size int64) []byte {
	noise := make([]byte, size)
	_, _ = rand.Read(noise) // never fails
	return noise
}

// Write calls write, and again with more room for as long as it fails on a full disk.
// A write of more than an eighth of the reserve gets none of it.
func (r *Reserve) Write(size int, write func() error) error {
	for {
		err := write()
		if r == nil || !isFull(err) || int64(size) > r.size/8 || !r.release() {
			return err
		}
	}
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (r *Reserve) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	info, err := os.Stat(r.path)
	return err == nil && info.Size() > 0 && os.Truncate(r.path, max(info.Size()-step, 0)) == nil
}
