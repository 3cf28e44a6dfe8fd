package daemon

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/brinemesh/brine/internal/daemon/config"
	"github.com/brinemesh/brine/internal/host/winacl"
)

// Protect closes brine's own folders to other users. Anyone may read what is in ProgramData and make
// folders there, so it also refuses settings that another user may have put in place.
func Protect(settings *config.Common) error {
	root := config.SystemRoot()
	if within(root, settings.Dir) || within(root, settings.RootDir) {
		if err := MakePrivateDir(root); err != nil {
			return err
		}
	}
	if within(filepath.Dir(root), settings.Dir) {
		if err := winacl.CheckOwner(settings.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return MakePrivateDir(settings.CacheDir)
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
