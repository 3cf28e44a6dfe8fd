package fileops

import (
	"path/filepath"
	"syscall"
	"time"
)

// Pruning is what [Prune] did, or would do.
type Pruning struct {
	Deleted []string
	// Failed holds a path and the reason for each folder that stays.
	Failed [][2]string
}

// Prune removes the folder at path if it is empty, and with recurse first the empty folders below it. Unless cutoff is
// zero, folders changed since then stay.
func Prune(path string, recurse bool, cutoff time.Time) Pruning {
	return findEmpty(path, recurse, cutoff, func(p *place) error { return p.folder.rmdir(p.name) })
}

// PlanPrune returns what [Prune] would do. It only reads.
func PlanPrune(path string, recurse bool, cutoff time.Time) Pruning {
	return findEmpty(path, recurse, cutoff, func(*place) error { return nil })
}

// findEmpty calls found, children first, for each folder that holds nothing but folders for which it succeeded.
func findEmpty(path string, recurse bool, cutoff time.Time, found func(*place) error) Pruning {
	var result Pruning
	var visit func(dir string, p *place) bool
	visit = func(dir string, p *place) bool {
		left := 0
		err := p.eachEntry(func(entry *place) error {
			if !recurse || !entry.info.IsDir() || !visit(filepath.Join(dir, entry.name), entry) {
				left++
			}
			return nil
		})

		// The folder's time was read before its entries went, which changes it.
		switch {
		case err != nil:
		case !cutoff.IsZero() && !p.info.ModTime().Before(cutoff):
			return false
		case left > 0:
			err = syscall.ENOTEMPTY
		default:
			err = found(p)
		}
		if err != nil {
			result.Failed = append(result.Failed, [2]string{dir, cause(err).Error()})
			return false
		}

		result.Deleted = append(result.Deleted, dir)
		return true
	}

	err := at(path, keepLink, func(p *place) error {
		visit(path, p)
		return nil
	})
	if err != nil {
		result.Failed = append(result.Failed, [2]string{path, cause(err).Error()})
	}
	return result
}
