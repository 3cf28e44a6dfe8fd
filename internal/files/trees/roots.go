package trees

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/files/fileserver"
	"github.com/brinemesh/brine/internal/lang/value"
)

// Folders returns those that a setting such as file_roots lists, for all its environments.
func Folders(roots *value.Dict) (folders []string) {
	for _, listed := range roots.All() {
		folders = append(folders, value.Texts(listed)...)
	}
	return folders
}

// AnyFileIn reports whether the folders of a setting such as file_roots may hold a file. It stops at the first.
func AnyFileIn(roots *value.Dict) bool {
	return slices.ContainsFunc(Folders(roots), func(folder string) bool {
		if !strings.Contains(folder, fileserver.AnyEnv) {
			return mayHoldFile(folder)
		}

		matches, err := filepath.Glob(strings.ReplaceAll(folder, fileserver.AnyEnv, "*"))
		return err != nil || slices.ContainsFunc(matches, mayHoldFile)
	})
}

// mayHoldFile reads no more entries than it must, since it runs at each renewal of a lease.
func mayHoldFile(path string) bool {
	folder, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer folder.Close()

	for {
		entries, err := folder.ReadDir(1)
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
		if !entries[0].IsDir() || mayHoldFile(filepath.Join(path, entries[0].Name())) {
			return true
		}
	}
}
