//go:build unix

package config

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// SystemRoot is the default root_dir.
func SystemRoot() string { return "/" }

func systemSettingsDirs() (own, salts string) { return "/etc/brine", "/etc/salt" }

// checkTrusted fails for a file that another user could have planted, or may change.
// A link counts as well as its target, since whoever makes it chooses the file.
func checkTrusted(path string) error {
	for _, stat := range []func(string) (fs.FileInfo, error){os.Lstat, os.Stat} {
		info, err := stat(path)
		if err != nil {
			return err
		}

		system, ok := info.Sys().(*syscall.Stat_t)
		if !ok || system.Uid != 0 && int(system.Uid) != os.Geteuid() {
			return fmt.Errorf("%s belongs neither to root nor to the user who runs this, so it is not trusted; "+
				"check what it holds and change its owner, or run this without it", path)
		}
		if info.Mode().IsRegular() && info.Mode()&0o002 != 0 {
			return fmt.Errorf("any user may change %s, so it is not trusted; check what it holds, and run chmod o-w on it", path)
		}
	}

	return nil
}
