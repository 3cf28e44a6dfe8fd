package config

import (
	"path/filepath"
	"slices"

	"github.com/brinemesh/brine/internal/lang/value"
)

// SaltDaemon describes the daemon of Salt's that the same files would start.
type SaltDaemon struct {
	// Program is salt-master, salt-minion or salt-proxy.
	Program string
	// PidFile is where it writes its process id, whatever brine's own flags and variables say.
	PidFile string
	// OwnPidFile says that the files choose that place, so a daemon with other settings would not write there.
	OwnPidFile bool
}

// SaltsDir returns the folder that Salt reads unless it is told another.
func SaltsDir() string {
	_, salts := systemSettingsDirs()
	return salts
}

// noteSaltDaemon must see the files before any override.
func (c *Common) noteSaltDaemon(s *written, r role) {
	c.Salt = SaltDaemon{Program: "salt-" + r.file, OwnPidFile: s.isSet("pidfile") || s.isSet("root_dir")}

	root, pidFile := SystemRoot(), "/var/run/"+c.Salt.Program+".pid"
	if s.isSet("root_dir") {
		root = value.Text(s.values.At("root_dir"))
	}
	if s.isSet("pidfile") {
		pidFile = value.Text(s.values.At("pidfile"))
	}
	c.Salt.PidFile = underRoot(filepath.Clean(root), pidFile)
}

// SharesWorkWith reports whether the files in another settings folder, such as
// the one that these were copied from, have a daemon start any of the same work by itself.
func (c *Common) SharesWorkWith(dir string) bool {
	main := filepath.Join(dir, filepath.Base(c.files.usual))
	other := &written{values: value.NewDict(), places: map[string]string{}}
	if other.readAll(location{main, main}) != nil {
		return false
	}

	return slices.ContainsFunc([]string{"schedule", "reactor", "engines", "startup_states"}, func(key string) bool {
		return value.Truth(c.Opts.At(key)) && value.Equal(c.Opts.At(key), other.values.At(key))
	})
}
