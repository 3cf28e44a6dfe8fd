package fileserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/lang/value"
)

const (
	// ChunkSize is the most that a Client asks of a Source at once.
	ChunkSize = 512 << 10
	// MaxRead bounds a file that is read whole into memory, such as a template.
	MaxRead = 64 << 20
)

// Client reads a tree from a Source.
type Client struct {
	source Source
	dir    string
	// held is the last manifest that was received, which the Source need not send again.
	held atomic.Pointer[Manifest]
}

// NewClient returns a client that keeps content by hash in dir, which is its
// own. With no dir it keeps nothing, which suits a Source in the same process.
func NewClient(source Source, dir string) *Client { return &Client{source: source, dir: dir} }

// Snapshot is one version of a tree. Nothing in it may be changed.
type Snapshot struct {
	*Manifest
	client *Client

	// small holds short files by hash: a run may read one template hundreds of times.
	small      sync.Map
	smallBytes atomic.Int64
}

// maxSnapshotBytes bounds the content that one Snapshot keeps in memory.
const maxSnapshotBytes = 4 << 20

// Snapshot returns the current version. It costs one round trip.
func (c *Client) Snapshot(ctx context.Context) (*Snapshot, error) {
	held, version := c.held.Load(), ""
	if held != nil {
		version = held.Version
	}

	current, err := c.source.Manifest(ctx, version)
	switch {
	case err != nil:
		return nil, fmt.Errorf("list the file server's files: %w", err)
	case current != nil:
		c.held.Store(current)
		c.prune(current)
	case held == nil:
		return nil, errors.New("the file server sent no list of files")
	default:
		current = held
	}

	return &Snapshot{Manifest: current, client: c}, nil
}

// StateSettings returns the controller's settings that replace the agent's in
// a state run: state_top, renderer, nodegroups and so on. They are the caller's own.
func (s *Snapshot) StateSettings() *value.Dict {
	decoded, _ := value.DecodeJSON([]byte(s.Settings))
	settings, _ := decoded.(*value.Dict)
	return settings.Copy()
}

// NotFoundError reports a path that an environment lacks. It is an fs.ErrNotExist.
type NotFoundError struct{ Path, Env string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("Source file salt://%s not found in saltenv '%s'", e.Path, e.Env)
}

// Is makes it an fs.ErrNotExist.
func (*NotFoundError) Is(target error) bool { return target == fs.ErrNotExist }

// Stat returns a file, a *NotFoundError or a *Gap.
func (s *Snapshot) Stat(env, path string) (File, error) {
	file, ok := s.Env(env).Lookup(path)
	if !ok {
		return file, &NotFoundError{path, env}
	}
	if file.Fault != "" {
		return file, file.gap()
	}
	return file, nil
}

// ReadFile returns the content of a file of up to MaxRead bytes, or a *NotFoundError.
func (s *Snapshot) ReadFile(ctx context.Context, env, path string) ([]byte, error) {
	file, err := s.Stat(env, path)
	if err != nil {
		return nil, err
	}
	if file.Size > MaxRead {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a file that is read whole", path, MaxRead>>20)
	}

	known, _ := s.small.Load(file.Hash)
	if text, ok := known.(string); ok {
		return []byte(text), nil
	}

	content, err := s.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer content.Close()

	buffer := bytes.NewBuffer(make([]byte, 0, file.Size+bytes.MinRead))
	_, err = buffer.ReadFrom(content)
	if err == nil && file.Size <= maxSmallFile && s.smallBytes.Add(file.Size) <= maxSnapshotBytes {
		s.small.Store(file.Hash, buffer.String())
	}
	return buffer.Bytes(), err
}

// Open streams a file's content. If that does not match the hash, the reader
// fails instead of ending, so use nothing before io.EOF.
func (s *Snapshot) Open(ctx context.Context, file File) (io.ReadCloser, error) {
	if file.Fault != "" {
		return nil, file.gap()
	}

	// The hash becomes the name of a file in the cache.
	if sum, err := hex.DecodeString(file.Hash); err != nil || len(sum) != sha256.Size {
		return nil, fmt.Errorf("the file server gave %s a malformed hash", file.Path)
	}

	remote := &download{ctx: ctx, source: s.client.source, file: file, sum: sha256.New()}
	if s.client.dir == "" {
		return io.NopCloser(remote), nil
	}
	return s.client.openCached(file, remote)
}

// download reads content from a Source, and checks it at the end.
type download struct {
	ctx     context.Context
	source  Source
	file    File
	sum     hash.Hash
	offset  int64
	pending []byte
}

func (d *download) Read(p []byte) (int, error) {
	if len(d.pending) == 0 {
		err := d.next()
		if errors.Is(err, ErrChanged) {
			return 0, fmt.Errorf("fetch %s: %w", d.file.Path, err)
		}
		if err != nil {
			return 0, err
		}
	}

	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

// next fetches the next chunk into pending. After the last it returns io.EOF, if the hash is right.
func (d *download) next() error {
	if d.offset >= d.file.Size {
		if hex.EncodeToString(d.sum.Sum(nil)) != d.file.Hash {
			return ErrChanged
		}
		return io.EOF
	}

	chunk, err := d.source.Content(d.ctx, d.file.Hash, d.offset, int(min(ChunkSize, d.file.Size-d.offset)))
	if err != nil {
		return err
	}
	if len(chunk) == 0 {
		return ErrChanged
	}

	d.sum.Write(chunk)
	d.pending = chunk
	d.offset += int64(len(chunk))
	return nil
}

// openCached checks a cached copy on every use, and fetches a damaged one again.
func (c *Client) openCached(file File, remote io.Reader) (io.ReadCloser, error) {
	path := filepath.Join(c.dir, file.Hash)
	if cached, err := os.Open(path); err == nil {
		if sum, _, err := hashOf(cached); err == nil && sum == file.Hash {
			if _, err := cached.Seek(0, io.SeekStart); err == nil {
				return cached, nil
			}
		}
		_ = cached.Close()
	}

	if err := Store(path, remote); err != nil {
		return nil, err
	}
	return os.Open(path)
}

func hashOf(content io.Reader) (sum string, size int64, err error) {
	h := sha256.New()
	size, err = io.Copy(h, content)
	return hex.EncodeToString(h.Sum(nil)), size, err
}

// Content reads straight from the Source, for a reader that checks the content itself.
func (s *Snapshot) Content(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
	return s.client.source.Content(ctx, hash, offset, limit)
}
