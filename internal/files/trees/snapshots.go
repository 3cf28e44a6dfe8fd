package trees

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/host/atomicfile"
	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	// A snapshot copies files of up to maxCopiedFile, the smallest first, until it has maxCopied.
	maxCopiedFile = 64 << 20
	maxCopied     = 512 << 20
	// reservedBytes is what the copies leave free on their disk, which is also the store's.
	reservedBytes = 256 << 20
	// pinningTime is how long a version that was just handed out may still lack its pin.
	pinningTime = time.Minute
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
	loaded              loaded

	// writing is held while the folder changes.
	writing sync.Mutex
	// lastStored is the last version that was stored.
	lastStored string
	// verified holds the hashes of the copies that this process has written or checked.
	verified map[string]bool
}

// NewSnapshots returns the snapshots of live that are kept in dir. It does not touch the disk.
func NewSnapshots(dir string, live Tree, log zerolog.Logger) *Snapshots {
	return &Snapshots{
		live: live, listings: filepath.Join(dir, "versions"), contents: filepath.Join(dir, "content"), log: log,
		fileLimit: maxCopiedFile, allLimit: maxCopied, verified: map[string]bool{},
	}
}

// Peek is Take without the copies, for a reader that wants only the listing. It lasts until the next Prune.
func (s *Snapshots) Peek(ctx context.Context) (Snapshot, error) {
	listing, err := s.live.List(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	return s.remember(listing), nil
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

// store writes a listing, and copies its files. A failure is only logged, since the trees themselves can be read.
func (s *Snapshots) store(ctx context.Context, listing *Listing) {
	s.writing.Lock()
	defer s.writing.Unlock()

	// A listing's time of modification is when it was last handed out.
	id, now := listing.ID(), time.Now()
	path := filepath.Join(s.listings, id)
	if id == s.lastStored && os.Chtimes(path, now, now) == nil {
		return
	}

	s.lastStored = id
	err := os.MkdirAll(s.listings, 0o700)
	if err == nil {
		err = atomicfile.Write(path, bus.Encode(listing), 0o600)
	}
	if err == nil {
		err = s.copyFiles(ctx, listing)
	}
	if err != nil {
		s.log.Warn().Err(err).Str("version", id).
			Msg("the trees cannot be copied, so a job fails if they change under it")
	}
}

// copyFiles copies as many files as the limits allow.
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

	// The smallest go first, so that the limits leave out as few as they can.
	slices.SortFunc(files, func(a, b wanted) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Hash, b.Hash))
	})
	files = slices.CompactFunc(files, func(a, b wanted) bool { return a.Hash == b.Hash })

	var total int64
	available := bytesAvailable(s.listings)
	for _, file := range files {
		total += file.Size
		if file.Size > s.fileLimit || total > s.allLimit {
			break
		}
		if file.Size == 0 || s.verified[file.Hash] {
			continue
		}

		available -= file.Size
		if available < 0 {
			return errors.New("the disk is nearly full")
		}

		err := s.copyFile(ctx, file.File, file.from)
		if errors.Is(err, fileserver.ErrChanged) {
			s.lastStored = "" // it was edited since the scan, and the edit may yet be undone
			continue
		}
		if err != nil {
			return err
		}
		s.verified[file.Hash] = true
	}
	return nil
}

// bytesAvailable returns how many bytes may be copied into a folder.
func bytesAvailable(dir string) int64 {
	usage, err := disk.Usage(dir)
	if err != nil || usage.Total == 0 {
		return maxCopied
	}
	return int64(usage.Free - min(reservedBytes, usage.Free/2))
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

// remember holds a version in memory.
func (s *Snapshots) remember(listing *Listing) Snapshot {
	return s.loaded.add(listing, s.reader(s.live.States), s.reader(s.live.Pillar))
}

// reader reads from the copies, and from live where there is no intact one.
func (s *Snapshots) reader(live fileserver.Source) ReadFunc {
	return func(ctx context.Context, hash string, offset int64, limit int) ([]byte, error) {
		if chunk, intact := s.readCopy(hash, offset, limit); intact {
			return chunk, nil
		}
		return live.Content(ctx, hash, offset, limit)
	}
}

// readCopy checks a file that is read whole. The damage of a longer one is found by whoever puts it together.
func (s *Snapshots) readCopy(hash string, offset int64, limit int) (chunk []byte, intact bool) {
	file, err := os.Open(filepath.Join(s.contents, hash))
	if err != nil {
		return nil, false
	}
	defer file.Close()

	chunk = make([]byte, limit)
	if _, err := file.ReadAt(chunk, offset); err != nil {
		return nil, false
	}

	info, err := file.Stat()
	return chunk, err == nil && (info.Size() > int64(limit) || hashOf(chunk) == hash)
}

// Open returns a version that has been taken, or false if it is missing or damaged.
func (s *Snapshots) Open(id string) (Snapshot, bool) {
	if snapshot, held := s.loaded.get(id); held || !IsVersion(id) {
		return snapshot, held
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
// With keepLatest that one stays, since the next snapshot shares most of its files.
func (s *Snapshots) Prune(pinned map[string]bool, keepLatest bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()

	stored, err := s.stored()
	if err != nil {
		return err
	}

	kept := map[string]bool{}
	for i, info := range stored {
		id, idle := info.Name(), time.Since(info.ModTime())
		isLatest := i == 0 && keepLatest
		inGrace := i < maxUnpinned && idle < Grace
		if isLatest || pinned[id] || idle < pinningTime || inGrace {
			kept[id] = true
		} else if err := os.Remove(filepath.Join(s.listings, id)); err != nil {
			return err
		}
	}

	// A version that could not be written is still served from memory.
	inUse := maps.Clone(kept)
	maps.Copy(inUse, pinned)
	s.loaded.keepOnly(inUse)

	if len(kept) == len(stored) {
		return nil
	}
	return s.removeUnusedLocked(kept)
}

// removeUnusedLocked removes the copies that none of the kept versions lists.
func (s *Snapshots) removeUnusedLocked(kept map[string]bool) error {
	used := map[string]bool{}
	for id := range kept {
		snapshot, found := s.Open(id)
		if !found {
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
			delete(s.verified, entry.Name())
			err = errors.Join(err, os.Remove(filepath.Join(s.contents, entry.Name())))
		}
	}
	return err
}
