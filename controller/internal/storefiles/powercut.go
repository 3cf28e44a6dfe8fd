package storefiles

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// syncNewBlocks makes sure that a power cut cannot take from a replica what its mark is about to claim.
// The server syncs only the Raft log at once, and not even a block that it has filled.
func (f *Files) syncNewBlocks(p part, found survey) error {
	if !f.clustered || !p.isStream() {
		return nil
	}

	for index, b := range found.blocks {
		if b.highest <= f.marks.Parts[p].Highest {
			continue
		}

		file, err := os.OpenFile(f.path(p.block(index)), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// dropUnsynced ends a part at its first gap, if the server was running and the gap is past the mark.
//
// Writes reach a disk in any order, so a power cut can leave sound records after a gap. A replica gets them again
// from its Raft log, and elsewhere nobody was told that they are stored. To take that for damage would cost
// a cluster every copy of the stream, when all its machines lose power at once.
func (f *Files) dropUnsynced(p part, found survey) (survey, error) {
	known, marked := f.marks.Parts[p]
	indexes := slices.Sorted(maps.Keys(found.blocks))
	first := slices.IndexFunc(indexes, func(index int) bool { return found.blocks[index].corrupt > 0 })
	if !marked || len(known.Sizes) > 0 || first < 0 {
		return found, nil
	}

	end := found.blocks[indexes[first]].gap
	if end == nil {
		return found, nil
	}
	reached := end.highest
	for _, index := range indexes[:first] {
		reached = max(reached, found.blocks[index].highest)
	}
	if reached < known.Highest {
		return found, nil
	}

	// The gap goes last, so that a start that is interrupted finds it again.
	unsynced := []string{p.file(blocksDir, indexFile)}
	for _, index := range indexes[first+1:] {
		unsynced = append(unsynced, p.block(index))
	}
	for _, name := range unsynced {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	if err := os.Truncate(f.path(p.block(indexes[first])), end.offset); err != nil {
		return found, err
	}
	return f.survey(p, never)
}
