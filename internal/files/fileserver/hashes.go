package fileserver

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// realPath is where a file really is: a root, and a path within it that has no links.
type realPath struct{ Root, Path string }

// open opens a regular file, and cannot be led out of the root or made to wait.
func (p realPath) open() (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()

	file, err := root.OpenFile(p.Path, os.O_RDONLY|openWithoutWaiting, 0)
	if err != nil {
		return nil, nil, err
	}

	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// stamp is what changes when a file is written or replaced. Times are Unix nanoseconds.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// timeResolution is the coarsest step in which file systems count time. Within it,
// a second write can leave a stamp as it was.
const timeResolution = 2 * time.Second

// hashed is a file's hash, and the stamp that it had then.
type hashed struct {
	Stamp stamp
	Hash  string
	// Settled is false if the file was so new that the stamp proves nothing.
	Settled bool
}

// hash reads a file. It keeps the content of a small one in memory.
func (s *Server) hash(at realPath) (hashed, error) {
	began := time.Now()
	file, info, err := at.open()
	if err != nil {
		return hashed{}, err
	}
	defer file.Close()

	h := hashed{Stamp: stampOf(info)}
	h.Settled = began.Sub(time.Unix(0, h.Stamp.Changed)).Abs() > timeResolution

	if info.Size() > maxSmallFile {
		h.Hash, h.Stamp.Size, err = hashOf(io.LimitReader(file, info.Size()))
		return h, err
	}

	content := make([]byte, info.Size())
	n, err := file.ReadAt(content, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return hashed{}, err
	}

	sum := sha256.Sum256(content[:n])
	h.Hash, h.Stamp.Size = hex.EncodeToString(sum[:]), int64(n)
	s.small.put(h.Hash, content[:n])
	return h, nil
}

// indexEntry is one item of the file that Options.Index names.
type indexEntry struct {
	At     realPath
	Hashed hashed
}

func indexPath(cacheDir string) string {
	if cacheDir == "" {
		return ""
	}
	return filepath.Join(cacheDir, "file-hashes.json")
}

// readIndex returns nothing for an index that is missing or damaged, which costs only time.
func readIndex(path string) map[realPath]hashed {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}

	var entries []indexEntry
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil
	}

	hashes := make(map[realPath]hashed, len(entries))
	for _, entry := range entries {
		hashes[entry.At] = entry.Hashed
	}
	return hashes
}

// writeIndex stores the hashes of large files. A small one is cheap to hash again.
func writeIndex(path string, hashes map[realPath]hashed) {
	var entries []indexEntry
	for at, h := range hashes {
		if h.Settled && h.Stamp.Size > maxSmallFile {
			entries = append(entries, indexEntry{at, h})
		}
	}

	if text, err := json.Marshal(entries); err == nil {
		_ = Store(path, bytes.NewReader(text)) // without it, the next run hashes again
	}
}

// UnixMode returns a mode's permissions as chmod takes them.
func UnixMode(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for i, flag := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&flag != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

// withoutPath keeps the server's own paths out of the errors that clients see.
func withoutPath(err error) error {
	if detailed, ok := errors.AsType[*fs.PathError](err); ok {
		return detailed.Err
	}
	return err
}
