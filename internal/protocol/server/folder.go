package server

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/internal/protocol/bus"
)

func streamsDir(storeDir string) string {
	return filepath.Join(storeDir, "jetstream", bus.AccountStore, "streams")
}

// HasStreams reports whether a server has stored anything in a folder.
func HasStreams(storeDir string) bool {
	streams, _ := os.ReadDir(streamsDir(storeDir))
	return len(streams) > 0
}

// CopyMessages copies a stopped server's messages into a new store, without the streams' settings or any Raft log.
// A stream that is in elsewhere comes from the store that this names.
func CopyMessages(fromStoreDir, toStoreDir string, elsewhere map[string]string) error {
	streams, err := os.ReadDir(streamsDir(fromStoreDir))
	if err != nil {
		return err
	}

	for _, stream := range streams {
		from := filepath.Join(streamsDir(cmp.Or(elsewhere[stream.Name()], fromStoreDir)), stream.Name(), "msgs")
		err := os.CopyFS(filepath.Join(streamsDir(toStoreDir), stream.Name(), "msgs"), os.DirFS(from))
		// The check of the copy tells what is missing.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
