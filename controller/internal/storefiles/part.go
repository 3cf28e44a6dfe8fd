package storefiles

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

const (
	streamsDir = "jetstream/" + bus.AccountStore + "/streams"
	groupsDir  = "jetstream/" + bus.AccountSystem + "/_js_"
	// metaGroup is the Raft group that records which streams the cluster has.
	metaGroup part = groupsDir + "/_meta_"

	blocksDir    = "msgs"
	snapshotsDir = "snapshots"
	indexFile    = "index.db"
)

// part is a folder of blocks, named from the top of the store: the messages of a stream, or the log of a Raft group.
type part string

func streamPart(stream string) part { return part(path.Join(streamsDir, stream)) }

func (p part) name() string   { return path.Base(string(p)) }
func (p part) isStream() bool { return path.Dir(string(p)) == streamsDir }

func (p part) file(names ...string) string {
	return filepath.Join(append([]string{string(p)}, names...)...)
}

func (p part) block(index int) string { return p.file(blocksDir, strconv.Itoa(index)+".blk") }

// block is one file as it was last read.
type block struct {
	content
	size          int64
	changed, read time.Time
}

// survey is the state of a part's files.
type survey struct {
	blocks  map[int]block
	highest uint64
	size    uint64
	// hasSnapshot is for a Raft group.
	hasSnapshot bool
	// damage is what the files show to be wrong all by themselves, if anything.
	damage string
}

func (s survey) lastBlock() int { return slices.Max(append(slices.Collect(maps.Keys(s.blocks)), 0)) }

func (f *Files) path(name string) string { return filepath.Join(f.storeDir, name) }

// list returns the names in a folder of the store, and none if the folder is missing.
func (f *Files) list(dir string) (names []string, err error) {
	entries, err := os.ReadDir(f.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// parts returns those on the disk, and those that should be.
func (f *Files) parts() ([]part, error) {
	parts := slices.Collect(maps.Keys(f.marks.Parts))
	for _, dir := range []string{streamsDir, groupsDir} {
		names, err := f.list(dir)
		if err != nil {
			return nil, err
		}

		for _, name := range names {
			// The server gives a dot to a stream that it is deleting.
			if bus.Token(name) == name {
				parts = append(parts, part(path.Join(dir, name)))
			}
		}
	}

	// The marks of a cluster's member also go with a copy of its streams alone.
	parts = slices.DeleteFunc(parts, func(p part) bool { return !f.clustered && !p.isStream() })
	slices.Sort(parts)
	return slices.Compact(parts), nil
}

// streamOf returns the stream that a part holds or replicates, or an empty text.
func (f *Files) streamOf(p part) string {
	if p.isStream() {
		return p.name()
	}

	var group struct {
		Metadata struct{ Stream string }
	}
	data, _ := os.ReadFile(f.path(p.file("meta.inf")))
	_ = json.Unmarshal(data, &group) // it stays unknown
	return group.Metadata.Stream
}

// survey reads the blocks that have changed since the last time, and those for which again is true.
func (f *Files) survey(p part, again func(block) bool) (survey, error) {
	names, err := f.list(p.file(blocksDir))
	if err != nil {
		return survey{}, err
	}

	found := survey{blocks: map[int]block{}}
	for _, name := range names {
		number, isBlock := strings.CutSuffix(name, ".blk")
		index, err := strconv.Atoi(number)
		if !isBlock || err != nil {
			continue
		}

		b, err := f.readIfDue(p, index, again)
		if errors.Is(err, fs.ErrNotExist) {
			continue // the server has just removed it
		}
		if err != nil {
			return survey{}, err
		}
		found.blocks[index] = b
		found.highest = max(found.highest, b.highest)
		found.size += uint64(b.size)
	}

	last := found.lastBlock()
	for index, b := range found.blocks {
		if b.corrupt > 0 && (!b.torn || index != last) {
			found.damage = fmt.Sprintf("%d bytes of %s are corrupt or cut short", b.corrupt, p.block(index))
		}
	}
	f.surveys[p] = found

	if p.isStream() {
		return found, nil
	}
	err = f.surveySnapshots(p, &found)
	return found, err
}

func (f *Files) readIfDue(p part, index int, again func(block) bool) (block, error) {
	info, err := os.Stat(f.path(p.block(index)))
	if err != nil {
		return block{}, err
	}
	known, isKnown := f.surveys[p].blocks[index]
	if isKnown && known.size == info.Size() && known.changed.Equal(info.ModTime()) && !again(known) {
		return known, nil
	}

	data, err := f.read(p.block(index))
	if err != nil {
		return block{}, err
	}
	found := readBlock(data, blockChecksummer(p.name(), index), nil)
	return block{content: found, size: int64(len(data)), changed: info.ModTime(), read: time.Now()}, nil
}

// read returns a file's bytes, which are good until the next call.
func (f *Files) read(name string) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	f.buffer.Reset()
	_, err = f.buffer.ReadFrom(file)
	return f.buffer.Bytes(), err
}

func (f *Files) surveySnapshots(p part, found *survey) error {
	names, err := f.list(p.file(snapshotsDir))
	if err != nil {
		return err
	}

	for _, name := range names {
		if !strings.HasPrefix(name, "snap.") || strings.HasSuffix(name, ".tmp") {
			continue
		}
		found.hasSnapshot = true

		data, err := f.read(p.file(snapshotsDir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist): // a newer one has just taken its place
		case err != nil:
			return err
		case !soundSnapshot(p.name(), data):
			found.damage = p.file(snapshotsDir, name) + " is corrupt or cut short"
		}
	}
	return nil
}
