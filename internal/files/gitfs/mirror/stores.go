package mirror

import (
	"errors"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

func openStorage(dir string) *filesystem.Storage {
	options := filesystem.Options{LargeObjectThreshold: 4 << 20, MaxOpenDescriptors: 8}
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte), options)
}

// stores holds a repository's objects, and those that it borrows from others.
type stores []*filesystem.Storage

func (s stores) object(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	for _, storage := range s {
		object, err := storage.EncodedObject(kind, hash)
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			return object, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func (s stores) hashesWithPrefix(prefix []byte) ([]plumbing.Hash, error) {
	var all []plumbing.Hash
	for _, storage := range s {
		hashes, err := storage.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, hashes...)
	}
	return all, nil
}

func (s stores) close() {
	for _, storage := range s {
		_ = storage.Close() // it was only read
	}
}
