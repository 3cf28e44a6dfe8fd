package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lang/value"
)

// isOrdinaryUser is false on Windows, where the user id is -1.
func isOrdinaryUser() bool { return os.Geteuid() > 0 }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

// settingsDir also reports whether the user chose the folder.
func settingsDir(flag string) (dir string, chosen bool, err error) {
	dir = cmp.Or(flag, os.Getenv("BRINE_CONFIG_DIR"), os.Getenv("SALT_CONFIG_DIR"))
	if dir != "" {
		dir, err = filepath.Abs(dir)
		return dir, true, err
	}
	if isOrdinaryUser() {
		dir, err = userFolder("XDG_CONFIG_HOME", ".config")
		return dir, false, err
	}

	own, salts := systemSettingsDirs()
	if !holdsSettings(own) && exists(salts) {
		return salts, false, nil
	}
	return own, false, nil
}

// holdsSettings leaves out the cached id, which brine writes unasked and which must not hide Salt's folder.
func holdsSettings(dir string) bool {
	entries, err := os.ReadDir(dir)
	isSetting := func(entry os.DirEntry) bool { return entry.Name() != "minion_id" }
	return os.IsPermission(err) || slices.ContainsFunc(entries, isSetting)
}

func userFolder(variable, underHome string) (string, error) {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "brine"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w, and nor is $%s", err, variable)
	}
	return filepath.Join(home, underHome, "brine"), nil
}

// settlePaths makes every path that was set absolute.
func (c *Common) settlePaths(s *written, fields []field) (err error) {
	c.RootDir, err = filepath.Abs(cmp.Or(c.RootDir, SystemRoot()))
	if err != nil {
		return s.fault("root_dir", "cannot be found: %w", err)
	}

	c.Opts.Set("root_dir", value.Str(c.RootDir))
	if strings.Contains(c.LogFile, "://") {
		s.warn("log_file", "names a syslog address, which brine does not write to; it logs to standard error")
		c.LogFile = ""
	}

	for _, f := range fields {
		path, ok := f.target.(*string)
		if !ok || *path == "" {
			continue
		}

		switch kind := f.tag.Get("as"); {
		case kind == "rooted":
			*path = underRoot(c.RootDir, *path)
		case kind == "file" && !filepath.IsAbs(*path):
			*path = filepath.Join(c.Dir, *path)
		default:
			continue
		}
		c.Opts.Set(f.key, value.Str(*path))
	}

	return nil
}

// underRoot leaves alone a path that is under root already, or names a drive.
func underRoot(root, path string) string {
	path = filepath.Clean(path)
	if filepath.VolumeName(path) != "" || path == root || strings.HasPrefix(path, root+string(filepath.Separator)) {
		return path
	}
	return filepath.Join(root, path)
}

// settleFolders gives the data and cache folders their defaults.
func (c *Common) settleFolders(s *written, roleName, id string) error {
	base := func(key, system, variable, underHome string) (string, error) {
		if s.isSet("root_dir") || !isOrdinaryUser() {
			return filepath.Join(c.RootDir, system), nil
		}
		folder, err := userFolder(variable, underHome)
		if err != nil {
			return "", s.fault(key, "must be set: %w", err)
		}
		return folder, nil
	}

	if c.DataDir == "" {
		folder, err := base("data_dir", "var/lib/brine", "XDG_DATA_HOME", ".local/share")
		if err != nil {
			return err
		}
		c.DataDir = filepath.Join(folder, roleName, id)
		c.Opts.Set("data_dir", value.Str(c.DataDir))
	}
	if c.CacheDir != "" {
		c.CacheDir = filepath.Join(c.CacheDir, "brine")
		return nil
	}

	folder, err := base("cachedir", "var/cache/brine", "XDG_CACHE_HOME", ".cache")
	c.CacheDir = filepath.Join(folder, roleName)
	c.Opts.Set("cachedir", value.Str(c.CacheDir))
	return err
}
