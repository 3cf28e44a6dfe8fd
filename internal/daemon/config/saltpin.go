package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/lang/value"
)

// SaltPin says how Salt pins its master on this machine. It is empty if Salt does not.
func (a *Agent) SaltPin() string {
	if value.Truth(a.Opts.At("master_finger")) {
		return "master_finger pins a Salt master's key"
	}

	for _, dir := range a.saltKeyDirs {
		for _, name := range []string{"minion_master.pub", "syndic_master.pub"} {
			path := filepath.Join(dir, name)
			_, err := os.Stat(path)
			if err == nil {
				return path + " pins a Salt master's key"
			}
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				return "a Salt master's key may be pinned (" + err.Error() + ")"
			}
		}
	}
	return ""
}

// findSaltKeyDirs returns where Salt's daemon for a settings file may keep its keys.
func (c *Common) findSaltKeyDirs(s *written, file string) []string {
	if s.isSet("pki_dir") {
		return []string{underRoot(c.RootDir, value.Text(s.values.At("pki_dir")))}
	}

	// The default differs between Salt's own packages, Debian's, and those for other systems.
	return []string{
		underRoot(c.RootDir, filepath.Join("/etc/salt/pki", file)),
		underRoot(c.RootDir, filepath.Join("/var/lib/salt/pki", file)),
		filepath.Join(c.Dir, "pki", file),
	}
}

// syndicKeyDirs returns where Salt's syndic may keep its keys, which is where the minion file says.
func syndicKeyDirs(site *Controller) []string {
	var minion agentFile
	s, err := load(Source{Dir: site.Dir}, agentRole, &minion, &minion.Common)
	if err != nil || !s.isSet("pki_dir") && !s.isSet("root_dir") {
		return site.findSaltKeyDirs(&written{values: value.NewDict()}, agentRole.file)
	}
	return minion.findSaltKeyDirs(s, agentRole.file)
}

// withProxyID adds the folder within each that Salt gives one proxy.
func withProxyID(dirs []string, id string) (all []string) {
	for _, dir := range dirs {
		all = append(all, filepath.Join(dir, id), dir)
	}
	return all
}
