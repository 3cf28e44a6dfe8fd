package storefiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/brinemesh/brine/internal/host/atomicfile"
)

// Repair makes the store fit to open after a Check, and must be called even if that found no fault.
// It returns the folder that now has the damaged files, if there were any. Nothing is deleted.
//
// A lone server keeps every record that is sound. A cluster's member gives up its copy, and gets another as it joins.
func (f *Files) Repair(faults []Fault) (aside string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	aside = filepath.Join(f.asideDir, time.Now().UTC().Format("20060102T150405.000Z"))
	if f.clustered {
		err = f.discardReplicas(faults, aside)
	} else {
		err = f.salvage(faults, aside)
	}
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(aside); err != nil {
		aside = "" // the files were missing, not damaged
	}

	// The marks start over, since a server that starts drops the end of its streams, to apply it again from the Raft
	// logs.
	f.marks = marks{Parts: map[part]mark{}}
	return aside, f.saveLocked()
}

// SetAside counts the folders of damaged files that an operator has yet to remove.
func (f *Files) SetAside() int {
	folders, _ := os.ReadDir(f.asideDir)
	return len(folders)
}

// LastSetAside returns the newest folder under asideDir that has a replica's whole copy of a stream, or an empty
// text. It is laid out like a store.
func LastSetAside(asideDir, stream string) string {
	folders, _ := os.ReadDir(asideDir) // in the order of their times
	for _, folder := range slices.Backward(folders) {
		aside := filepath.Join(asideDir, folder.Name())
		if blocks, _ := os.ReadDir(filepath.Join(aside, streamPart(stream).file(blocksDir))); len(blocks) > 0 {
			return aside
		}
	}
	return ""
}

// move puts a file or folder of the store, if it exists, in the same place under aside.
func (f *Files) move(name, aside string) error {
	if _, err := os.Lstat(f.path(name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	to := filepath.Join(aside, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.Rename(f.path(name), to); err != nil {
		return err
	}
	return atomicfile.SyncDir(filepath.Dir(f.path(name)))
}

// discardReplicas sets aside whatever is damaged, and empties its Raft log.
// A server with an empty log gets no vote from one that has data, and its own vote counts only when every server has
// voted. So the best copy wins, even if it is the last.
func (f *Files) discardReplicas(faults []Fault, aside string) error {
	// Without the cluster's records, the server would take an empty log for that of a new stream, and vote freely.
	// With nothing at all, it joins only a majority that has its stores.
	if len(faults) > 1 && slices.ContainsFunc(faults, func(fault Fault) bool { return fault.part == metaGroup }) {
		return f.move("jetstream", aside)
	}

	parts, err := f.parts()
	if err != nil {
		return err
	}
	for _, fault := range faults {
		for _, p := range parts {
			stream := f.streamOf(p)
			mayReplicate := fault.part.isStream() && p != metaGroup && (stream == fault.Stream || stream == "")
			if p.isStream() || p != fault.part && !mayReplicate {
				continue
			}
			if err := f.emptyRaftLog(p, aside); err != nil {
				return err
			}
		}

		// A stream whose log alone is damaged stays: it holds only what a majority has agreed on.
		if fault.part.isStream() {
			if err := f.move(fault.part.file(), aside); err != nil {
				return err
			}
		}
	}
	return nil
}

// emptyRaftLog leaves the server its term and vote, so that it cannot vote twice, and the size of its group.
func (f *Files) emptyRaftLog(p part, aside string) error {
	names, err := f.list(p.file())
	if err != nil {
		return err
	}

	for _, name := range names {
		if slices.Contains([]string{"tav.idx", "peers.idx", "meta.inf", "meta.sum"}, name) {
			continue
		}
		if err := f.move(p.file(name), aside); err != nil {
			return err
		}
	}
	return nil
}

// salvage keeps the sound records of each damaged part, and sets the original files aside.
func (f *Files) salvage(faults []Fault, aside string) error {
	for _, fault := range faults {
		p, found := fault.part, f.surveys[fault.part]
		// The index describes the blocks as they were.
		if err := f.move(p.file(blocksDir, indexFile), aside); err != nil {
			return err
		}

		for index, b := range found.blocks {
			if b.corrupt == 0 {
				continue
			}
			if err := f.keepSoundRecords(p, index, aside); err != nil {
				return err
			}
		}

		// Readers remember their place by sequence, so one that was lost must not be given out again.
		if found.highest < fault.reached {
			index := found.lastBlock() + 1
			record := tombstoneRecord(fault.reached, time.Now().UnixNano(), blockChecksummer(p.name(), index))
			if err := write(f.path(p.block(index)), record); err != nil {
				return err
			}
		}
	}

	return nil
}

func (f *Files) keepSoundRecords(p part, index int, aside string) error {
	data, err := f.read(p.block(index))
	if err != nil {
		return err
	}
	if err := write(filepath.Join(aside, p.block(index)), data); err != nil {
		return err
	}

	var sound []byte
	readBlock(data, blockChecksummer(p.name(), index), func(record []byte) { sound = append(sound, record...) })
	return write(f.path(p.block(index)), sound)
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}
