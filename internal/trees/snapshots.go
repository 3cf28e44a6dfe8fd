package trees

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/brinemesh/brine/bus"
	"github.com/brinemesh/brine/internal/atomicfile"
	"github.com/brinemesh/brine/internal/fileserver"
)

const (
	// A snapshot copies files of up to maxCopiedFile, the smallest first, until it has maxCopied.
	maxCopiedFile = 64 << 20
	maxCopied     = 512 << 20
	// pinningTime is how long a version that was just handed out may still lack its pin.
	pinningTime = time.Minute
	// maxLoaded bounds the versions whose manifests stay in memory.
	maxLoaded = 2 * maxUnpinned
)

// Snapshots keeps versions of a controller's own trees in a private folder, so that
// a job can go on with its version after an edit, and after a restart.
//
// A file that is too large, or that could not be copied, is read from the trees
// themselves. Its readers fail with fileserver.ErrChanged once it is no longer there.
// Snapshots is safe for concurrent use.
type Snapshots struct {
	live                Tree
	listings, contents  string
	log                 zerolog.Logger
	fileLimit, allLimit int64

	// writing is held while the folder changes.
	writing sync.Mutex
	// whole is the last version that was stored, and sound the copies that this process has written or checked.
	whole string
	sound map[string]bool

	mu     sync.Mutex
	loaded map[string]Snapshot
}

// Snapshot is one version of a controller's own trees.
type Snapshot struct {
	*Listing
	Tree Tree
}

// NewSnapshots touches nothing yet.
func NewSnapshots(dir string, live Tree, log zerolog.Logger) *Snapshots {
	return &Snapshots{
		live: live, listings: filepath.Join(dir, "versions"), contents: filepath.Join(dir, "content"), log: log,
		fileLimit: maxCopiedFile, allLimit: maxCopied, sound: map[string]bool{}, loaded: map[string]Snapshot{},
	}
}

// Take keeps the trees as they are now. Trees that have not changed cost one scan.
func (s *Snapshots) Take(ctx context.Context) (Snapshot, error) {
	listing, err := s.live.List(ctx)
	if err != nil {
		return Snapshot{}, err
	}

	// The copying is not in vain if the caller gives up: the next one finds it done.
	stored := make(chan struct{})
	go func() {
		defer close(stored)
		s.store(context.WithoutCancel(ctx), listing)
	}()
	select {
	case <-stored:
		return s.remember(listing), nil
	case <-ctx.Done():
		return Snapshot{}, context.Cause(ctx)
	}
}

func (s *Snapshots) store(ctx context.Context, listing *Listing) {
	s.writing.Lock()
	defer s.writing.Unlock()

	// A listing's time of modification is when it was last handed out.
	id, now := listing.ID(), time.Now()
	path := filepath.Join(s.listings, id)
	if id == s.whole && os.Chtimes(path, now, now) == nil {
		return
	}

	s.whole = id
	err := os.MkdirAll(s.listings, 0o700)
	if err == nil {
		err = atomicfile.Write(path, bus.Encode(listing), 0o600)
	}
	if err == nil {
		err = s.copyFiles(ctx, listing)
	}
	if err != nil {
		s.log.Warn().Err(err).Str("version", id).Msg("the trees cannot be copied, so a job fails if they change under it")
	}
}

func (s *Snapshots) copyFiles(ctx context.Context, listing *Listing) error {
	type wanted struct {
		fileserver.File
		from fileserver.Source
	}
	var files []wanted
	for _, file := range listing.Pillar.AllFiles() {
		files = append(files, wanted{file, s.live.Pillar})
	}
	for _, file := range listing.States.AllFiles() {
		files = append(files, wanted{file, s.live.States})
	}
	slices.SortFunc(files, func(a, b wanted) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Hash, b.Hash)) })
	files = slices.CompactFunc(files, func(a, b wanted) bool { return a.Hash == b.Hash })

	var total int64
	for _, file := range files {
		total += file.Size
		if file.Size > s.fileLimit || total > s.allLimit {
			break
		}
		if file.Size == 0 || s.sound[file.Hash] {
			continue
		}

		err := s.copyFile(ctx, file.File, file.from)
		if errors.Is(err, fileserver.ErrChanged) {
			s.whole = "" // it was edited since the scan, and the edit may yet be undone
			continue
		}
		if err != nil {
			return err
		}
		s.sound[file.Hash] = true
	}
	return nil
}

// copyFile checks a copy that is there already, since none is synced to the disk.
func (s *Snapshots) copyFile(ctx context.Context, file fileserver.File, from fileserver.Source) error {
	path := filepath.Join(s.contents, file.Hash)
	if kept, err := os.ReadFile(path); err == nil && hashOf(kept) == file.Hash {
		return nil
	}

	content := make([]byte, 0, file.Size)
	for int64(len(content)) < file.Size {
		chunk, err := from.Content(ctx, file.Hash, int64(len(content)), fileserver.ChunkSize)
		if err != nil {
			return err
		}
		if len(chunk) == 0 {
			break
		}
		content = append(content, chunk...)
	}
	if hashOf(content) != file.Hash {
		return fileserver.ErrChanged
	}
	return fileserver.Store(path, bytes.NewReader(content))
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func (s *Snapshots) remember(listing *Listing) Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()

	id := listing.ID()
	if snapshot, loaded := s.loaded[id]; loaded {
		return snapshot
	}
	if len(s.loaded) >= maxLoaded {
		clear(s.loaded)
	}
	s.loaded[id] = Snapshot{listing, listing.Tree(s.reader(s.live.States), s.reader(s.live.Pillar))}
	return s.loaded[id]
}

func (s *Snapshots) reader(live fileserver.Source) ReadFunc {
	return func(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
		file, err := os.Open(filepath.Join(s.contents, hash))
		if err != nil {
			return live.Content(ctx, hash, offset, limit)
		}
		defer file.Close()

		chunk := make([]byte, limit)
		if _, err := io.ReadFull(io.NewSectionReader(file, offset, int64(limit)), chunk); err != nil {
			return live.Content(ctx, hash, offset, limit)
		}
		return chunk, nil
	}
}

// Open returns a version that has been taken, or false if there is none, or none that is sound.
func (s *Snapshots) Open(id string) (Snapshot, bool) {
	s.mu.Lock()
	snapshot, loaded := s.loaded[id]
	s.mu.Unlock()
	if loaded || !IsVersion(id) {
		return snapshot, loaded
	}

	data, err := os.ReadFile(filepath.Join(s.listings, id))
	if err != nil {
		return Snapshot{}, false
	}
	listing, err := DecodeListing(data, id)
	if err != nil {
		s.log.Warn().Err(err).Str("version", id).Msg("a snapshot of the trees is damaged")
		return Snapshot{}, false
	}
	return s.remember(listing), true
}

// DecodeListing reads an encoded Listing, and checks that it is the version asked for.
func DecodeListing(data []byte, id string) (*Listing, error) {
	listing, err := bus.Decode[Listing](data)
	if err != nil {
		return nil, err
	}
	if listing.States == nil || listing.Pillar == nil || listing.ID() != id {
		return nil, errors.New("its list of files is not that of this version")
	}
	return &listing, nil
}

// stored returns the listings on disk, the one last handed out first.
func (s *Snapshots) stored() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.listings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	var found []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && IsVersion(entry.Name()) {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return found, err
}

// IDs returns the versions that are kept, the one last handed out first.
func (s *Snapshots) IDs() ([]string, error) {
	stored, err := s.stored()
	ids := make([]string, len(stored))
	for i, info := range stored {
		ids[i] = info.Name()
	}
	return ids, err
}

// Prune removes the versions that neither a pin nor an agent's own run can need.
// The latest stays, since the next snapshot shares most of its files.
func (s *Snapshots) Prune(pinned map[string]bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()

	stored, err := s.stored()
	if err != nil {
		return err
	}

	var kept []string
	for i, info := range stored {
		id, idle := info.Name(), time.Since(info.ModTime())
		if i == 0 || pinned[id] || idle < pinningTime || i < maxUnpinned && idle < Grace {
			kept = append(kept, id)
			continue
		}

		if err := os.Remove(filepath.Join(s.listings, id)); err != nil {
			return err
		}
		s.mu.Lock()
		delete(s.loaded, id)
		s.mu.Unlock()
	}
	if len(kept) == len(stored) {
		return nil
	}
	return s.removeUnusedLocked(kept)
}

func (s *Snapshots) removeUnusedLocked(kept []string) error {
	used := map[string]bool{}
	for _, id := range kept {
		snapshot, sound := s.Open(id)
		if !sound {
			continue
		}
		for _, file := range append(snapshot.States.AllFiles(), snapshot.Pillar.AllFiles()...) {
			used[file.Hash] = true
		}
	}

	entries, err := os.ReadDir(s.contents)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !used[entry.Name()] {
			delete(s.sound, entry.Name())
			err = errors.Join(err, os.Remove(filepath.Join(s.contents, entry.Name())))
		}
	}
	return err
}
